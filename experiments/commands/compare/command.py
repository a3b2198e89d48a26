"""The `compare` command: the library's study, kept in folders, and its report."""

import contextlib
import dataclasses

import rbmjax
from experiments.commands.compare.arena import FolderArena, ended_runs
from experiments.commands.compare.settings import StudySettings
from experiments.commands.compare.study import Study
from experiments.outputs.console import say
from experiments.outputs.locking import device_to_ourselves
from experiments.outputs.summary import read_summary
from experiments.outputs.tracking import track_results
from experiments.reporting.build import REPORT_FILES, build_report
from experiments.reporting.decisions import Decisions
from experiments.runs.backends import continued_backend
from experiments.settings.configs import Json
from rbmjax.comparison.procedure import Rules, conduct, fair_backend
from rbmjax.comparison.statistics import FIRST_LOOK
from rbmjax.errors import InputError


def main(values: Json) -> Json:
    study = Study(settings := StudySettings.parse(values))
    if study.began_without_limit():
        study = Study(settings := settings.model_copy(update={"run": settings.run | {"step_limit": 0}}))
    is_timed, budget = settings.budget.seconds is not None, str(settings.rules.budget or "given numbers of updates")
    with study.output.claimed(*REPORT_FILES) as folder, device_to_ourselves() if is_timed else contextlib.nullcontext():
        decisions = _decisions(study, budget)
        decisions.margin, decisions.is_sequential = settings.margin, decisions.is_sequential or settings.is_sequential
        decisions.write(folder)
        seeds = f"{FIRST_LOOK} to " * settings.is_sequential + f"{len(settings.seeds)} seed(s)"
        say(f"Comparing {len(study.entries)} entries on {study.data.description}: {seeds}, {budget}.")
        arena = FolderArena(study, decisions)
        conduct(arena, _rules(study, decisions))

        report = build_report(folder, folder, settings.mixing_steps, data=study.data)
        unended = len(arena.plans) - len(ended_runs(list(arena.plans.values())))
        summary = study.output.finish(report.summary | {"status": "incomplete" if unended else "finished"})
        track_results(study.entries[0].settings.wandb, folder, summary, report.figures, {"ranking": summary["ranking"]})
        if unended:
            raise InputError(f"{unended} of {len(arena.plans)} runs did not finish. The same command tries them again.")
        return summary


def _decisions(study: Study, budget: str) -> Decisions:
    stored, asked = study.stored_decisions(), str(study.entries[0].settings.backend)
    if not stored and (fair := fair_backend(asked, (plan.trainer.sampler for plan in study.plans.values()))) != asked:
        say("An entry has code of your own, so all entries run on JAX. backend=native overrides that.")
        asked = fair
    chosen = continued_backend(asked, stored.backend if stored else None, study.folder)
    if stored and study.settings.budget.seconds and chosen != stored.backend:
        raise InputError(f"{study.folder} was timed on another backend. Choose another out=.")
    study.entries = [entry.changed(backend=chosen) for entry in study.entries]
    with rbmjax.backend(chosen):
        return stored or Decisions(study.identity, budget, study.device, study.first_updates(), backend=chosen)


def _rules(study: Study, decisions: Decisions) -> Rules:
    """A study that has finished, or has gone past its first seeds, keeps its updates."""
    rules = study.settings.rules
    first_runs = len(study.entries) * (FIRST_LOOK if rules.is_sequential else len(rules.seeds))
    is_settled = read_summary(study.folder).get("status") == "finished" or len(decisions.runs) > first_runs
    return dataclasses.replace(rules, retimings=0) if is_settled else rules
