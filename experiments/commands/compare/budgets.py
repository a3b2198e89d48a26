"""Giving each entry its number of updates, and training again those that missed a budget of seconds."""

import tempfile
from pathlib import Path

from experiments.commands.compare.study import Jobs, Study
from experiments.outputs.console import say
from experiments.outputs.summary import read_summary
from experiments.reporting.decisions import MISTIMED, Decisions
from experiments.runs.plan import Plan
from experiments.settings.keys import keys_under
from rbmjax.comparison.budget import corrected_updates, seconds_per_update, updates_within


def first_updates(study: Study) -> dict[str, int]:
    budget, plans = study.settings.budget, study.plans
    if budget.seconds:
        loops = {key: plan.compile() for key, plan in plans.items()}
        allowed, unit, costs = (
            budget.seconds,
            "seconds",
            seconds_per_update(loops, budget.seconds, study.settings.progress),
        )
    elif budget.sweeps:
        allowed, unit, costs = budget.sweeps, "sweeps", {key: plan.sweeps_per_update() for key, plan in plans.items()}
    else:
        return {key: plan.settings.updates for key, plan in plans.items()}
    with keys_under("budget"):
        return updates_within(allowed, unit, costs)


def finished_seconds(plans: list[Plan]) -> list[float]:
    summaries = [read_summary(plan.settings.folder) for plan in plans]
    return [summary["train_seconds"] for summary in summaries if summary.get("status") == "finished"]


def retime(study: Study, jobs: Jobs, decisions: Decisions) -> bool:
    """Give new updates to the entries that missed the budget, and set their runs aside. No score is consulted."""
    before = dict(decisions.updates)
    for key, used in before.items():
        plans = [plan for entry, plan in jobs if entry.key == key]
        if len(seconds := finished_seconds(plans)) < len(plans):  # An entry with a diverged seed stands.
            continue
        if (updates := corrected_updates(study.settings.budget.seconds or 0, used, seconds)) != used:
            say(f"{key} missed its budget, and trains again with {updates:,} updates in place of {used:,}.")
            (study.folder / MISTIMED).mkdir(exist_ok=True)
            aside = Path(tempfile.mkdtemp(prefix=f"{used}-updates-", dir=study.folder / MISTIMED))
            for run in (plan.settings.folder for plan in plans):
                run.rename(aside / run.name)
                del decisions.runs[run.name]
            decisions.updates[key] = updates
            decisions.write(study.folder)
    return decisions.updates != before
