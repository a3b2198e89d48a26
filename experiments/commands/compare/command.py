"""The `compare` command: plan, tune, train, report."""

import contextlib
import dataclasses

from experiments.commands.compare.budgets import first_updates, retime
from experiments.commands.compare.entries import commands_to_repeat
from experiments.commands.compare.jobs import run_here
from experiments.commands.compare.settings import StudySettings
from experiments.commands.compare.study import Jobs, Study
from experiments.commands.compare.tuning import tune
from experiments.outputs.console import say
from experiments.outputs.locking import device_to_ourselves
from experiments.outputs.summary import read_summary
from experiments.outputs.tracking import track_results
from experiments.reporting.build import REPORT_FILES, build_report
from experiments.reporting.decisions import Decisions
from experiments.reporting.found_runs import find_runs, group_runs
from experiments.settings.configs import Json
from rbmjax.comparison.ranking import rank
from rbmjax.errors import InputError


def main(values: Json) -> Json:
    study = Study(settings := StudySettings.parse(values))
    if study.began_without_limit():
        study = Study(settings := settings.model_copy(update={"run": settings.run | {"step_limit": 0}}))
    is_timed, budget = settings.budget.seconds is not None, settings.budget.describe()
    with study.output.claimed(*REPORT_FILES) as folder, device_to_ourselves() if is_timed else contextlib.nullcontext():
        decisions = study.stored_decisions() or Decisions(study.identity, budget, study.device, first_updates(study))
        decisions.write(folder)
        size = f"{len(settings.seeds)} seed(s), {budget}"
        say(f"Comparing {len(study.entries)} entries on {study.data.description}: {size}.")
        if settings.tune:
            tune(study, decisions)
        # A finished study keeps its updates, also when it gets more seeds.
        may_retime = is_timed and read_summary(folder).get("status") != "finished"
        jobs = _train(study, decisions)
        for _ in range(settings.retimings if may_retime else 0):
            if not retime(study, jobs, decisions):
                break
            jobs = _train(study, decisions)
        while again := _doubted_leaders(study, jobs, decisions):
            run_here(
                [(f"{entry.key} leads; a longer estimate", plan) for entry, plan in again], True, settings.progress
            )

        report = build_report(folder, folder, settings.mixing_steps)
        ended = [read_summary(plan.settings.folder).get("status") in ("finished", "diverged") for _, plan in jobs]
        summary = study.output.finish(report.summary | {"status": "finished" if all(ended) else "incomplete"})
        track_results(study.entries[0].settings.wandb, folder, summary, report.figures, {"ranking": summary["ranking"]})
        if not all(ended):
            raise InputError(
                f"{ended.count(False)} of {len(ended)} runs did not finish. The same command tries them again."
            )
        return summary


def _train(study: Study, decisions: Decisions) -> Jobs:
    settings, entries = study.settings, study.decided(decisions)
    jobs = [(entry, study.final_plan(entry, seed)) for entry in entries for seed in settings.seeds]
    if settings.budget.seconds:  # Entries take turns, so that a slow spell of the machine falls on all alike.
        jobs.sort(key=lambda job: job[1].settings.seed)
    decisions.runs |= {plan.settings.folder.name: entry.label for entry, plan in jobs}
    decisions.command, decisions.exact_command = commands_to_repeat(settings, entries)
    decisions.write(study.folder)
    study.execute([(entry.key, plan) for entry, plan in jobs])
    return jobs


def _doubted_leaders(study: Study, jobs: Jobs, decisions: Decisions) -> Jobs:
    """More effort is spent only where it can change the verdict: on a leader whose log Z is unreliable."""
    steps, rankings = (
        study.settings.leader_ais_steps,
        rank(group_runs(find_runs(study.folder, decisions)[0], decisions)),
    )
    leading = [run for ranking in rankings for run in ranking.standings[0].contestant.finished]
    doubted = {run.folder for run in leading if not run.reliable and run.settings.ais.max_steps < steps}
    again = []
    for entry, plan in jobs:
        if plan.settings.folder in doubted:
            ais = plan.settings.ais.model_copy(update={"max_steps": steps})
            again.append((entry, dataclasses.replace(plan, settings=plan.settings.changed(ais=ais))))
    return again
