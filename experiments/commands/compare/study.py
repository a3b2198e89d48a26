"""A study's checked entries, its folder, and the runs in it."""

import dataclasses
import functools
from pathlib import Path

from experiments.commands.compare.entries import Entry, expand_entries
from experiments.commands.compare.jobs import launcher_overrides, run_here, run_through_launcher
from experiments.commands.compare.settings import StudySettings
from experiments.outputs.console import say
from experiments.outputs.folder import Output
from experiments.outputs.runtime import device_name
from experiments.reporting.decisions import Decisions
from experiments.runs.plan import Plan, make_plan
from experiments.settings.base import short_hash
from experiments.settings.configs import flattened
from experiments.settings.keys import keys_under
from experiments.settings.run import RunSettings
from rbmjax.comparison.budget import seconds_per_update
from rbmjax.comparison.tuning import TUNING_SEED
from rbmjax.data import Dataset
from rbmjax.errors import InputError


class Study:
    """Planning refuses whatever one entry cannot run, before any other has trained."""

    def __init__(self, settings: StudySettings) -> None:
        self.settings, self._launcher = settings, launcher_overrides(settings)
        entries = expand_entries(settings)
        first = make_plan(entries[0].settings)
        # `keep=best` may have held rows out, which every entry's settings must then say.
        self.data, entries = first.data, [entry.changed(data=first.settings.data) for entry in entries]
        self.plans, self.entries, recipes = dict[str, Plan](), list[Entry](), {}
        for entry in entries:
            plan = make_plan(entry.settings, self.data)
            plan.check_sampler()
            hidden, asked = plan.settings.hidden, entry.settings.hidden
            if hidden != asked and (settings.invocation.sets("hidden") or "hidden" in entry.own):
                raise InputError(f"init_from has {hidden} hidden units, not {asked}. Leave hidden out.")
            self.entries.append(entry := dataclasses.replace(entry, settings=plan.settings))
            self.plans[entry.key] = plan
            recipes[entry.key] = plan.settings.recipe() | {"init_from": plan.fingerprints["init_fingerprint"]}
        shared = settings.model_dump(include={"budget", "tune"} | ({"tuning"} if settings.tune else set()))
        if settings.budget.work is None:  # Studies from before that key keep their names.
            del shared["budget"]["work"]
        self.identity = dict(flattened(shared | recipes | {"data": self.data.fingerprint}))
        self.device = device_name(plan.device_count)
        self.output = Output("compare", settings, short_hash(self.identity))
        self.folder = self.output.folder

    def began_without_limit(self) -> bool:
        """Whether this command already has a study from before Adam had a step limit of its own."""
        unlimited = {key: value for key, value in self.identity.items() if not key.endswith(".step_limit")}
        if unlimited == self.identity or self.settings.invocation.sets("step_limit"):
            return False
        stored = Decisions.read(Output("compare", self.settings, short_hash(unlimited)).folder)
        return stored is not None and stored.identity == unlimited

    def stored_decisions(self) -> Decisions | None:
        """More seeds may be added to a study; nothing else may change."""
        if (stored := Decisions.read(self.folder)) is None:
            return None
        old, new = stored.identity, self.identity
        if changed := [key for key in old | new if old.get(key) != new.get(key)]:
            found = "; ".join(f"{key} was {old.get(key)}, now {new.get(key)}" for key in changed[:3])
            raise InputError(f"{self.folder} holds another study: {found}. Choose another out=.")
        if self.settings.budget.seconds and stored.device != self.device:
            raise InputError(
                f"{self.folder} was timed on {stored.device}, and cannot go on on {self.device}. Choose another out=."
            )
        say(f"Resuming the study in {self.folder}. Finished runs are kept.")
        return stored

    def decided(self, decisions: Decisions) -> list[Entry]:
        """The entries, with the updates and learning rates chosen so far."""
        return [
            entry.changed(
                updates=decisions.updates[entry.key],
                lr=decisions.tuning.get(entry.key, {}).get("lr", entry.settings.lr),
            )
            for entry in self.entries
        ]

    def final_plan(self, entry: Entry, seed: int) -> Plan:
        run = entry.settings
        every = run.eval.every or -(-run.updates // self.settings.curve_points)
        test = "final" if self.settings.tune and run.eval.test else run.eval.test
        run = run.changed(seed=seed, eval=run.eval.model_copy(update={"every": every, "test": test}))
        return make_plan(self.placed(run, "runs"), self.data)

    def tuning_plans(self, entry: Entry, rates: list[float]) -> list[Plan]:
        """Runs at the entry's full budget that never read the test rows."""
        run = entry.settings
        held_out = {"valid_fraction": self.settings.tuning.valid_fraction} if self.data.valid is None else {}
        # The best model can only be picked from a curve.
        curve = {} if run.keep == "best" else {"likelihood": "never", "every": run.updates}
        evaluation = run.eval.model_copy(update={"test": False} | curve)
        run = run.changed(data=run.data | held_out, eval=evaluation, seed=TUNING_SEED, figures=False, snapshots=0)
        return [make_plan(self.placed(run.changed(lr=lr), "tuning"), self._tuning_data) for lr in rates]

    @functools.cached_property
    def _tuning_data(self) -> Dataset:
        has_validation = self.data.valid is not None
        return self.data if has_validation else self.data.with_validation(self.settings.tuning.valid_fraction)

    def first_updates(self) -> dict[str, int]:
        if (budget := self.settings.rules.budget) is None:
            return {key: plan.settings.updates for key, plan in self.plans.items()}
        if budget.unit == "seconds":
            loops = {key: plan.compile() for key, plan in self.plans.items()}
            costs = seconds_per_update(loops, budget.amount, self.settings.progress)
        else:
            cost = Plan.work_per_update if budget.unit == "work" else Plan.sweeps_per_update
            costs = {key: cost(plan) for key, plan in self.plans.items()}
        with keys_under("budget"):
            return budget.updates(costs)

    def placed(self, run: RunSettings, subfolder: str) -> RunSettings:
        tracking = run.wandb.model_copy(update={"group": run.wandb.group or self.output.name})
        # Named without paths, so that a study still finds its runs after its data has moved.
        name = run.named([run.recipe(), run.seed, run.init_from and Path(run.init_from).name])
        return run.changed(out=str(self.folder / subfolder / name), wandb=tracking)

    def execute(self, jobs: list[tuple[str, Plan]]) -> None:
        if self._launcher and jobs:
            run_through_launcher(jobs, self._launcher)
        else:
            run_here(jobs, self.settings.budget.seconds is not None, self.settings.progress)
