"""The library's `Store`, as run folders. Every decision is saved as it is made."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from experiments.commands.compare.jobs import run_here, run_through_launcher
from experiments.commands.compare.settings import StudySettings
from experiments.outputs.console import say
from experiments.outputs.study import MISTIMED, StudyRecord
from experiments.outputs.summary import read_summary
from experiments.reporting.found_runs import Run, read_run
from experiments.runs.folder import RunFolder
from experiments.runs.plan import Plan
from experiments.settings.keys import with_keys
from experiments.settings.run import RunSettings, recipe_of
from rbmjax.comparison.stores import Decisions, Job
from rbmjax.errors import InputError


@dataclasses.dataclass
class Folders:
    """`base` has the settings that all runs share, and `exact_command` words the decisions for the record."""

    settings: StudySettings
    base: RunSettings
    folder: Path
    record: StudyRecord
    launcher: list[str]
    exact_command: Callable[[Decisions], str]

    def run(self, jobs: Sequence[Job]) -> list[Run | None]:
        plans = [self._plan(job) for job in jobs]
        final = {
            plan.settings.folder.name: job.label for job, plan in zip(jobs, plans, strict=True) if not job.is_tuning
        }
        self._write(runs=self.record.runs | final)
        titles = [f"Tuning {job.key}, lr {job.training.spec.lr:g}" if job.is_tuning else job.key for job in jobs]
        if self.launcher and jobs:
            run_through_launcher(plans, self.launcher)
        else:
            run_here(list(zip(titles, plans, strict=True)), bool(self.settings.rules.seconds), self.settings.progress)
        return [_ended(plan) for plan in plans]

    def rescore(self, job: Job, trial: Run, max_steps: int) -> Run:
        plan = self._plan(job)
        longer = plan.settings.changed(ais=plan.settings.ais.changed(max_steps=max_steps))
        run_here([(f"{job.key}, a longer estimate", dataclasses.replace(plan, settings=longer))], True, False)
        return read_run(trial.folder)

    def set_aside(self, jobs: Sequence[Job], updates: int) -> None:
        used = jobs[0].training.spec.updates
        say(f"{jobs[0].key} missed its budget, and trains again with {updates:,} updates in place of {used:,}.")
        (self.folder / MISTIMED).mkdir(exist_ok=True)
        aside = Path(tempfile.mkdtemp(prefix=f"{used}-updates-", dir=self.folder / MISTIMED))
        for run in (self._plan(job).settings.folder for job in jobs):
            run.rename(aside / run.name)
            del self.record.runs[run.name]

    def keep(self, decisions: Decisions) -> None:
        tuning = {
            key: dataclasses.replace(tuned, warning=tuned.warning and with_keys(tuned.warning, "compare"))
            for key, tuned in decisions.tuning.items()
        }
        self._write(updates=decisions.updates, tuning=tuning, exact_command=self.exact_command(decisions))

    def _write(self, **changes: object) -> None:
        self.record = self.record.changed(**changes)
        self.record.write(self.folder)

    def _plan(self, job: Job) -> Plan:
        run, spec, rules = self.base.changed(spec=job.training.spec), job.training.spec, self.settings.rules
        if job.is_tuning:
            # The best model can only be picked from a curve.
            curve = {} if spec.keep == "best" else {"likelihood": "never", "every": spec.updates}
            is_own_split = job.training.data.fingerprint != self.record.fingerprints["data"]
            data = run.data | ({"valid_fraction": rules.tuning_fraction} if is_own_split else {})
            run = run.changed(data=data, eval=run.eval.changed(test=False, **curve), figures=False, snapshots=0)
        else:
            every = run.eval.every or -(-spec.updates // self.settings.curve_points)
            test = "final" if rules.tune and run.eval.test else run.eval.test
            run = run.changed(eval=run.eval.changed(every=every, test=test))
        return Plan.of(run.changed(out=str(self._place(run, job))), job.training)

    def _place(self, run: RunSettings, job: Job) -> Path:
        """The folder that holds this training, whatever its name, or else a new one. Paths have no say in it."""
        parent, recipe = self.folder / ("tuning" if job.is_tuning else "runs"), recipe_of(run.spec)
        name = run.named([recipe, run.spec.seed, start := job.training.fingerprints["init_fingerprint"]])
        for path in () if (parent / name).exists() else parent.glob(f"{name.rpartition('-')[0]}-*"):
            with contextlib.suppress(InputError, OSError):
                found = recipe_of(RunFolder(path).read_config().spec), read_summary(path).get("init_fingerprint")
                if found == (recipe, start):
                    return path
        return parent / name


def _ended(plan: Plan) -> Run | None:
    """The run, if it finished or diverged. The report says what is wrong with the others."""
    with contextlib.suppress(InputError, OSError):
        if (run := read_run(plan.settings.folder)).status != "unfinished":
            return run
    return None
