"""Turning a budget into each entry's number of updates."""

import contextlib
import dataclasses
import os
import platform
import statistics
from collections.abc import Iterator
from pathlib import Path

import filelock
import jax
import platformdirs
from tqdm.auto import tqdm

from experiments.console import say
from experiments.job.plan import Plan
from experiments.study.settings import Budget
from rbmjax.errors import InputError
from rbmjax.loop import TrainingLoop

_ROUNDS = 12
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


def _seconds_per_update(plans: dict[str, Plan], budget: float, progress: bool) -> dict[str, float]:
    """The mean of several short timings, taken in turn so that a slow spell of the machine falls on all alike."""
    seconds = min(_MAX_ROUND_SECONDS, budget / 4)
    timings: dict[str, list[float]] = {key: [] for key in plans}
    with tqdm(total=len(plans) * (_ROUNDS + 1), desc="Calibrating", disable=not progress, leave=False) as bar:
        loops = {}
        for key, plan in plans.items():
            # A tiny learning rate cannot diverge. The price is that an untrained model is timed.
            optimizer = plan.trainer.optimizer.replace(lr=1e-9)
            loops[key] = dataclasses.replace(plan, trainer=plan.trainer.replace(optimizer=optimizer)).compile()
            _time_updates(loops[key], 1)
            timings[key].append(_time_updates(loops[key], 3))
            bar.update()
        for _ in range(_ROUNDS):
            for key, loop in loops.items():
                timings[key].append(_time_updates(loop, max(1, round(seconds / timings[key][-1]))))
                bar.update()
    return {key: statistics.mean(times[1:]) for key, times in timings.items()}


def _time_updates(loop: TrainingLoop, count: int) -> float:
    before = loop.train_seconds
    list(loop.chunks_until(loop.update + count))
    return (loop.train_seconds - before) / count
