"""A study whose runs are folders, and whose every decision is saved as it is made."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path

from experiments.commands.compare.entries import Entry, commands_to_repeat
from experiments.commands.compare.jobs import run_here
from experiments.commands.compare.study import Study
from experiments.outputs.console import say
from experiments.outputs.summary import strict
from experiments.reporting.decisions import MISTIMED, Decisions
from experiments.reporting.found_runs import Run, read_run
from experiments.runs.plan import Plan
from experiments.settings.keys import with_keys
from rbmjax.comparison.procedure import Heat
from rbmjax.comparison.trials import Trial
from rbmjax.comparison.tuning import cautious_score
from rbmjax.errors import InputError, Message
from rbmjax.likelihood.baseline import independent_log_likelihood


class FolderArena:
    """The library's `Arena`, on disk."""

    def __init__(self, study: Study, decisions: Decisions) -> None:
        self._study, self._decisions = study, decisions
        # The final runs that this command has asked for, by entry and seed.
        self.plans: dict[tuple[str, int], Plan] = {}

    def heats(self) -> list[Heat]:
        entries = self._study.entries
        split = "test" if entries[0].settings.eval.test else "valid"
        baseline = independent_log_likelihood(self._study.data, split)
        return [
            Heat("", split, baseline, {entry.key: entry.label for entry in entries if entry.settings.hidden == hidden})
            for hidden in dict.fromkeys(entry.settings.hidden for entry in entries)
        ]

    def untuned_rates(self) -> dict[str, float]:
        return {key: entry.settings.lr for key, entry in self._entries().items() if key not in self._decisions.tuning}

    def try_rates(self, rates: dict[str, list[float]]) -> dict[str, list[Run]]:
        entries = self._entries()
        searches = {key: self._study.tuning_plans(entries[key], own) for key, own in rates.items()}
        # Entries take turns here too, since these runs also time them.
        turns = [job for turn in zip(*searches.values(), strict=True) for job in zip(searches, turn, strict=True)]
        self._study.execute([(f"Tuning {key}, lr {plan.settings.lr:g}", plan) for key, plan in turns])
        for _, plan in turns:
            if not ended_runs([plan]):
                raise InputError(
                    f"The tuning run {plan.settings.folder} did not finish. The same command tries it again."
                )
        return {key: ended_runs(plans) for key, plans in searches.items()}

    def adopt(self, key: str, best: Trial, tried: Sequence[Trial], warning: Message | None, updates: int) -> None:
        records = [
            {"lr": trial.lr, "valid_log_likelihood": trial.score, "reliable": trial.reliable, "doubt": trial.doubt}
            | {"status": trial.status, "cautious_score": cautious_score(trial)}
            for trial in tried
        ]
        note = warning and with_keys(warning, "compare")
        self._decisions.tuning[key] = {"lr": best.lr, "trials": strict(records), "warning": note}
        self._decisions.updates[key] = updates
        self._decisions.write(self._study.folder)

    def train(self, seeds: dict[str, Sequence[int]]) -> dict[str, list[Run]]:
        study, decisions, entries = self._study, self._decisions, self._entries()
        new = [(key, seed) for key, own in seeds.items() for seed in own if (key, seed) not in self.plans]
        if study.settings.budget.seconds:  # Entries take turns, so that a slow spell of the machine falls on all alike.
            new.sort(key=lambda job: job[1])
        if new:
            self.plans |= {(key, seed): study.final_plan(entries[key], seed) for key, seed in new}
            decisions.runs |= {self.plans[job].settings.folder.name: entries[job[0]].label for job in new}
            decisions.command, decisions.exact_command = commands_to_repeat(study.settings, list(entries.values()))
            decisions.write(study.folder)
            study.execute([(key, self.plans[key, seed]) for key, seed in new])
        return {key: ended_runs([self.plans[key, seed] for seed in own]) for key, own in seeds.items()}

    def restart(self, key: str, updates: int) -> None:
        folder, used = self._study.folder, self._decisions.updates[key]
        say(f"{key} missed its budget, and trains again with {updates:,} updates in place of {used:,}.")
        (folder / MISTIMED).mkdir(exist_ok=True)
        aside = Path(tempfile.mkdtemp(prefix=f"{used}-updates-", dir=folder / MISTIMED))
        for job in [job for job in self.plans if job[0] == key]:
            run = self.plans.pop(job).settings.folder
            run.rename(aside / run.name)
            del self._decisions.runs[run.name]
        self._decisions.updates[key] = updates
        self._decisions.write(folder)

    def rescore(self, key: str, seed: int, max_steps: int) -> bool:
        plan = self.plans[key, seed]
        if read_run(plan.settings.folder).settings.ais.max_steps >= max_steps:
            return False
        settings = plan.settings.changed(ais=plan.settings.ais.model_copy(update={"max_steps": max_steps}))
        run_here([(f"{key}, a longer estimate", dataclasses.replace(plan, settings=settings))], True, False)
        return True

    def _entries(self) -> dict[str, Entry]:
        return {entry.key: entry for entry in self._study.decided(self._decisions)}


def ended_runs(plans: Sequence[Plan]) -> list[Run]:
    """Those that finished or diverged. The report says what is wrong with the others."""
    runs = []
    for plan in plans:
        with contextlib.suppress(InputError, OSError):
            runs.append(read_run(plan.settings.folder))
    return [run for run in runs if run.status != "unfinished"]
