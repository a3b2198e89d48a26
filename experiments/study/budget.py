"""Turning a budget into each entry's number of updates."""

import contextlib
import os
import platform
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import jax
import platformdirs
from tqdm.auto import tqdm

from experiments.console import say
from experiments.job.plan import Plan
from experiments.study.settings import Budget
from rbmjax.errors import InputError

_TOLERANCE = 0.15
_ROUNDS = 9
_MAX_ROUND_SECONDS = 0.3


@contextlib.contextmanager
def device_to_ourselves() -> Iterator[None]:
    """Keeps this user's other timed studies off the device. Other programs are beyond our control."""
    name = f"{platform.node()}-{jax.default_backend()}{os.environ.get('CUDA_VISIBLE_DEVICES', '')}.lock"
    folder = Path(os.environ.get("RBMJAX_LOCKS") or platformdirs.user_cache_path("rbmjax") / "locks")
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / name.replace("/", "_"))
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        say("Another timed study is using this device. Waiting for it to end.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def updates_within(budget: Budget, plans: dict[str, Plan], progress: bool) -> dict[str, int]:
    if budget.seconds:
        costs, allowed, setting = _seconds_per_update(plans, budget.seconds, progress), budget.seconds, "seconds"
    elif budget.sweeps:
        costs, allowed, setting = (
            {key: plan.sweeps_per_update() for key, plan in plans.items()},
            budget.sweeps,
            "sweeps",
        )
    else:
        return {key: plan.settings.updates for key, plan in plans.items()}
    for key, cost in costs.items():
        if cost > allowed:
            raise InputError(
                f"budget.{setting}={allowed:g} is too small: one update of {key} costs {cost:.3g} {setting}."
            )
        if allowed / cost >= 2**31:
            raise InputError(f"budget.{setting}={allowed:g} would take {key} past the limit of 2³¹ updates.")
    return {key: int(allowed / cost) for key, cost in costs.items()}


def updates_from_runs(budget: float, runs: list[dict[str, Any]]) -> int | None:
    """From the summaries of full-length runs, which show an entry's real pace better than a calibration does."""
    paces = [run["train_seconds"] / run["updates"] for run in runs if run.get("status") == "finished"]
    return max(1, int(budget / statistics.median(paces))) if paces else None


def corrected_updates(budget: float, runs: list[dict[str, Any]]) -> int | None:
    """Better updates for an entry whose seeds missed the budget on average. An entry with a diverged seed stands."""
    if any(run.get("status") != "finished" for run in runs):
        return None
    share, used = statistics.mean(run["train_seconds"] for run in runs) / budget, runs[0]["updates"]
    updates = max(1, round(used / share))
    return updates if abs(share - 1) > _TOLERANCE and updates != used else None


def _seconds_per_update(plans: dict[str, Plan], budget: float, progress: bool) -> dict[str, float]:
    """The median of several short timings, taken in turn so that a slow spell of the machine falls on all alike."""
    seconds = min(_MAX_ROUND_SECONDS, budget / 4)
    timings: dict[str, list[float]] = {key: [] for key in plans}
    with tqdm(total=len(plans) * (_ROUNDS + 1), desc="Calibrating", disable=not progress, leave=False) as bar:
        loops = {}
        for key, plan in plans.items():
            loops[key] = plan.compile()
            loops[key].time_updates(1)
            timings[key].append(loops[key].time_updates(3))
            bar.update()
        for _ in range(_ROUNDS):
            for key, loop in loops.items():
                timings[key].append(loop.time_updates(max(1, round(seconds / timings[key][-1]))))
                bar.update()
    return {key: statistics.median(times[1:]) for key, times in timings.items()}
