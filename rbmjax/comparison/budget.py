"""Turning a budget into each entry's number of updates."""

import statistics
from collections.abc import Sequence

from tqdm.auto import tqdm

from rbmjax.errors import InputError
from rbmjax.training.loop import TrainingLoop

_TOLERANCE = 0.15
_ROUNDS = 9
_MAX_ROUND_SECONDS = 0.3


def updates_within(allowed: float, unit: str, costs: dict[str, float]) -> dict[str, int]:
    """`costs` are those of one update of each entry, in `unit`."""
    for key, cost in costs.items():
        if cost > allowed:
            raise InputError(f"``{unit}={allowed:g}`` is too small: one update of {key} costs {cost:.3g} {unit}.")
        if allowed / cost >= 2**31:
            raise InputError(f"``{unit}={allowed:g}`` would take {key} past the limit of 2³¹ updates.")
    return {key: int(allowed / cost) for key, cost in costs.items()}


def updates_at_pace(budget: float, updates: int, seconds: Sequence[float]) -> int:
    """From the `seconds` of full-length runs, which show an entry's real pace better than a calibration does."""
    return max(1, int(budget * updates / statistics.median(seconds))) if seconds else updates


def corrected_updates(budget: float, updates: int, seconds: Sequence[float]) -> int:
    """Better updates for an entry whose seeds missed the budget on average."""
    share = statistics.mean(seconds) / budget
    return max(1, round(updates / share)) if abs(share - 1) > _TOLERANCE else updates


def seconds_per_update(loops: dict[str, TrainingLoop], budget: float, progress: bool) -> dict[str, float]:
    """The median of several short timings, taken in turn so that a slow spell of the machine falls on all alike."""
    seconds = min(_MAX_ROUND_SECONDS, budget / 4)
    timings = {key: [loop.time_updates(1), loop.time_updates(3)] for key, loop in loops.items()}
    for _ in tqdm(range(_ROUNDS), desc="Calibrating", disable=not progress, leave=False):
        for key, loop in loops.items():
            timings[key].append(loop.time_updates(max(1, round(seconds / timings[key][-1]))))
    return {key: statistics.median(times[2:]) for key, times in timings.items()}
