"""Training a study's models as ordinary runs, which resume and are shared between its figures."""

import dataclasses
import json
import os
from collections.abc import Hashable, Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import TypeVar

import joblib
import numpy as np

import rbmjax
from experiments.outputs.console import say
from experiments.outputs.runtime import enable_compilation_cache, usable_cores
from experiments.runs.execution import execute
from experiments.runs.folder import RunFolder
from experiments.runs.plan import Plan, make_plan
from experiments.runs.together import train_group, trains_together
from experiments.settings.composing import command_values
from experiments.settings.configs import Json
from experiments.settings.run import RunSettings
from rbmjax._core.progress import progress_bar
from rbmjax._core.sharding import is_on_cpu
from rbmjax.errors import InputError

Label = TypeVar("Label", bound=Hashable)
# The study is one W&B run, with its own figures and progress bar.
_QUIET = {"wandb.mode": "disabled", "figures": False, "progress": False, "eval.rows": 10_000}
# A reproduction relies on no default that a published method lacks.
_AS_PUBLISHED = {"sampler": "pcd", "step_limit": 0, "l1_squared": 0}
# A run always ends with a log Z. Where a study never reads it, it should cost nothing.
UNSCORED = {"ais.chains": 8, "ais.max_steps": 1, "eval.likelihood": "never"}
# Each worker holds its own JAX and its own copy of the data, in about 1 GB.
_MOST_WORKERS = 4


@dataclasses.dataclass(frozen=True)
class Trained:
    plan: Plan
    summary: Json

    def model(self, update: int | None = None) -> rbmjax.RBM:
        folder = RunFolder(self.plan.settings.folder)
        is_last = update in (None, self.plan.settings.spec.updates)
        return rbmjax.load_model(folder.model if is_last else folder.snapshot(update or 0)).rbm


def likelihood_curves(runs: list[Trained]) -> tuple[np.ndarray, np.ndarray]:
    """The updates of the evaluations, and the test log-likelihood as (seeds, evaluations)."""
    files = [RunFolder(run.plan.settings.folder).metrics for run in runs]
    rows = [[json.loads(line) for line in file.read_text().splitlines()] for file in files]
    scores = [[row["test_log_likelihood"] for row in own] for own in rows]
    return np.array([row["update"] for row in rows[0]]), np.array(scores)


class Runner:
    def __init__(self, folder: Path, progress: bool, workers: int | None) -> None:
        self._folder, self.progress, self.asked_workers = folder, progress, workers
        self._workers = workers or (min(len(usable_cores()), _MOST_WORKERS) if is_on_cpu() else 1)
        self._data: dict[str, rbmjax.data.Dataset] = {}
        # Runs that an earlier call had begun or finished.
        self.reused = 0

    def train(self, jobs: dict[Label, tuple[Json, int]]) -> dict[Label, list[Trained]]:
        """Each job is the keys of `run` and a number of seeds. All are checked before any trains."""
        plans = {label: self._plans(keys, seeds) for label, (keys, seeds) in jobs.items()}
        everything = [plan for own in plans.values() for plan in own]
        self.reused += sum(plan.settings.folder.exists() for plan in everything)
        if self.reused:
            say(f"Resuming: {self.reused} of {len(everything)} runs were begun before.")
        with progress_bar("Runs", self.progress, total=len(everything), unit="run", smoothing=0, leave=True) as bar:
            for count in self._finish(list(plans.values())):
                bar.update(count)
        return {label: [Trained(plan, execute(plan, quiet=True)) for plan in own] for label, own in plans.items()}

    def _finish(self, jobs: list[list[Plan]]) -> Iterator[int]:
        groups = [group for own in jobs for group in ([own] if trains_together(own) else [[plan] for plan in own])]
        groups = [group for group in groups if not all(RunFolder(plan.settings.folder).is_finished() for plan in group)]
        yield sum(map(len, jobs)) - sum(map(len, groups))
        if (workers := min(self._workers, len(groups))) > 1:
            # The longest first, so that no worker is left alone with one at the end.
            groups.sort(
                key=lambda group: -sum(plan.settings.spec.updates * plan.training.cost("sweeps") for plan in group)
            )
            yield from _train_side_by_side(groups, workers)
        else:
            yield from map(train_group, groups)

    def _plans(self, keys: Json, seeds: int) -> list[Plan]:
        settings, plans = RunSettings.parse(command_values("config", _QUIET | _AS_PUBLISHED | keys)), []
        for seed in range(seeds):
            source = json.dumps(settings.data)
            plan = make_plan(settings.changed(spec=settings.spec.changed(seed=seed)), self._data.get(source))
            run, self._data[source] = plan.settings, plan.data
            # Curves and snapshots cannot be added to a finished run, so they are part of its name.
            name = run.named([run.identity(), run.snapshots, run.eval.model_dump()])
            plans.append(dataclasses.replace(plan, settings=run.changed(out=str(self._folder / name))))
        plans[0].training.check_sampler()
        return plans


def _train_side_by_side(groups: list[list[Plan]], workers: int) -> Iterator[int]:
    """A process for each core, since a small model cannot keep two busy. Yields the size of each group as it ends."""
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
