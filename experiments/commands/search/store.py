"""A search's folder: its journal, and its final trainings as ordinary runs."""

import contextlib
import dataclasses
import shutil
from collections.abc import Sequence
from pathlib import Path

from experiments.outputs.console import say
from experiments.outputs.folder import Output
from experiments.reporting.found_runs import Run, read_run
from experiments.runs.execution import execute
from experiments.runs.folder import RunFolder
from experiments.runs.plan import Plan
from experiments.settings.run import RunSettings, recipe_of
from rbmjax.comparison.stores import Job
from rbmjax.errors import DivergedError

_CURVE_POINTS = 5


@dataclasses.dataclass(frozen=True)
class FinalRuns:
    """`base` has the settings that they share."""

    base: RunSettings
    folder: Path

    def run(self, jobs: Sequence[Job]) -> list[Run]:
        return [self._trained(job) for job in jobs]

    def _trained(self, job: Job) -> Run:
        spec, watch = job.training.spec, self.base.eval
        if spec.keep == "last":
            watch = watch.changed(every=watch.every or -(-spec.updates // _CURVE_POINTS))
        assert job.effort is not None
        open_keys = {"seconds", "error"} - self.base.ais.model_fields_set
        ais = self.base.ais.changed(**{key: getattr(job.effort, key) for key in open_keys})
        # The search is one W&B run.
        run = self.base.changed(spec=spec, eval=watch, ais=ais, wandb=self.base.wandb.changed(mode="disabled"))
        place = self.folder / "runs" / run.named(recipe_of(spec))
        if not RunFolder(place).is_finished():
            say(f"Training the final model on {len(job.training.data.train):,} rows, for {spec.updates:,} updates.")
        with contextlib.suppress(DivergedError):
            execute(Plan.of(run.changed(out=str(place)), job.training), quiet=True)
        return read_run(place)


def hand_over(run: Run, output: Output) -> None:
    """Copy to the top what lets the search's folder stand for this run, as `model=`."""
    source, top = RunFolder(run.folder), RunFolder(output.folder)
    output.save_model(lambda path: shutil.copyfile(source.model, path))
    top.write_config(run.settings)
    top.write_metrics(run.metrics)
    if source.figures.is_dir():
        shutil.copytree(source.figures, top.figures, dirs_exist_ok=True)
