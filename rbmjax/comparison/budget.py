"""Turning a budget into each entry's number of updates."""

import dataclasses
import statistics
from collections.abc import Sequence

import numpy as np

from rbmjax._core.progress import progress_bar
from rbmjax.comparison.trials import Trial
from rbmjax.errors import InputError
from rbmjax.training.loop import TrainingLoop

# For the budgets whose use is known only afterwards: what a trial records, and how far its mean may miss.
_MEASURED = {"seconds": ("train_seconds", 0.15), "work": ("work", 0.05)}
_DESCRIPTIONS = {"seconds": "{:g} s of training", "sweeps": "{:,.0f} Gibbs sweeps", "work": "{:,.0f} sweeps' work"}
_ROUNDS = 9
_MAX_ROUND_SECONDS = 0.3


@dataclasses.dataclass(frozen=True)
class Budget:
    """What each run may spend. `unit` is seconds, work or sweeps."""

    unit: str
    amount: float

    def __str__(self) -> str:
        return _DESCRIPTIONS[self.unit].format(self.amount) + " per run"

    def updates(self, costs: dict[str, float]) -> dict[str, int]:
        """`costs` are those of one update of each entry."""
        setting = f"``{self.unit}={self.amount:g}``"
        for key, cost in costs.items():
            if cost > self.amount:
                raise InputError(f"{setting} is too small: one update of {key} costs {cost:.3g} {self.unit}.")
            if self.amount / cost >= 2**31:
                raise InputError(f"{setting} would take {key} past the limit of 2³¹ updates.")
        return {key: int(self.amount / cost) for key, cost in costs.items()}

    def updates_at_pace(self, updates: int, trials: Sequence[Trial]) -> int:
        """From full-length `trials`, which show an entry's real pace better than a calibration does."""
        spent = self._spent(trials)
        if not spent or (self.unit == "work" and not self.missed_by(trials)):
            return updates
        return max(1, int(self.amount * updates / statistics.median(spent)))

    def missed_by(self, trials: Sequence[Trial]) -> float | None:
        """The share of the budget that seeds used on average, if it is too far from 1. A diverged seed ends that."""
        if len(spent := self._spent(trials)) < max(len(trials), 1):
            return None
        share = statistics.mean(spent) / self.amount
        return share if abs(share - 1) > _MEASURED[self.unit][1] else None

    def corrected(self, shares: dict[int, float]) -> int:
        """Better updates, from the `shares` of the budget that earlier numbers of them used, the latest last."""
        updates, share = list(shares.items())[-1]
        # An update's work can grow as the model sharpens, so two misses on either side say more than the last one.
        if self.unit == "work" and min(shares.values()) < 1 < max(shares.values()):
            used, tried = np.log(sorted((share, updates) for updates, share in shares.items())).T
            return round(float(np.exp(np.interp(0, used, tried))))
        return max(1, round(updates / share))

    def _spent(self, trials: Sequence[Trial]) -> list[float]:
        if self.unit not in _MEASURED:
            return []
        return [getattr(trial, _MEASURED[self.unit][0]) for trial in trials if trial.status == "finished"]


def seconds_per_update(loops: dict[str, TrainingLoop], budget: float, progress: bool) -> dict[str, float]:
    """The median of several short timings, taken in turn so that a slow spell of the machine falls on all alike."""
    seconds = min(_MAX_ROUND_SECONDS, budget / 4)
    timings = {key: [loop.time_updates(1), loop.time_updates(3)] for key, loop in loops.items()}
    for _ in progress_bar("Calibrating", progress, range(_ROUNDS)):
        for key, loop in loops.items():
            timings[key].append(loop.time_updates(max(1, round(seconds / timings[key][-1]))))
    return {key: statistics.median(times[2:]) for key, times in timings.items()}
