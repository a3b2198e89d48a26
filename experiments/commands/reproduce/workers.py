"""Training groups of runs side by side, in one process per core. A small model cannot keep two cores busy."""

import os
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path

import jax
import joblib

from experiments.outputs.runtime import enable_compilation_cache, usable_cores
from experiments.runs.plan import Plan, make_plan
from experiments.runs.together import train_group
from experiments.settings.run import RunSettings
from rbmjax.errors import InputError

# Each worker holds its own JAX and its own copy of the data, in about 1 GB.
_MOST_BY_DEFAULT = 4


def default_workers() -> int:
    return min(len(usable_cores()), _MOST_BY_DEFAULT) if jax.default_backend() == "cpu" else 1


def train_side_by_side(groups: list[list[Plan]], workers: int) -> Iterator[int]:
    """Yields the size of each group as it ends. The results are in the run folders."""
    jobs = (joblib.delayed(_train)([plan.settings for plan in group], Path.cwd()) for group in groups)
    try:
        yield from joblib.Parallel(workers, batch_size=1, return_as="generator_unordered")(jobs)
    except BrokenExecutor:
        raise InputError("A worker died, perhaps for want of memory. Repeat the command with workers=1.") from None


def _train(runs: list[RunSettings], folder: Path) -> int:
    os.chdir(folder)  # joblib reuses workers, which may have started elsewhere.
    enable_compilation_cache()
    first = make_plan(runs[0])
    return train_group([first, *(make_plan(run, first.data) for run in runs[1:])])
