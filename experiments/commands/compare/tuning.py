"""The same search over the learning rate for every entry, on validation rows."""

from experiments.commands.compare.budgets import finished_seconds
from experiments.commands.compare.settings import StudySettings
from experiments.commands.compare.study import Study
from experiments.outputs.summary import read_summary, strict
from experiments.reporting.decisions import Decisions
from experiments.runs.plan import Plan, make_plan
from experiments.settings.configs import Json
from experiments.settings.keys import with_keys
from experiments.settings.run import RunSettings
from rbmjax.comparison.budget import updates_at_pace
from rbmjax.comparison.tuning import Candidate, best_candidate, learning_rates
from rbmjax.errors import InputError


def tune(study: Study, decisions: Decisions) -> None:
    """Choose the learning rate of each entry that has none yet."""
    settings, has_validation = study.settings, study.data.valid is not None
    data = study.data if has_validation else study.data.with_validation(settings.tuning.valid_fraction)
    searches = {
        entry.key: [
            make_plan(study.placed(run, "tuning"), data)
            for run in _candidates(settings, entry.settings, has_validation)
        ]
        for entry in study.decided(decisions)
        if entry.key not in decisions.tuning
    }
    # Entries take turns here too, since these runs also time them.
    turns = [
        (key, plan) for turn in zip(*searches.values(), strict=True) for key, plan in zip(searches, turn, strict=True)
    ]
    study.execute([(f"Tuning {key}, lr {plan.settings.lr:g}", plan) for key, plan in turns])
    for key, plans in searches.items():
        decisions.tuning[key] = _choice(plans)
        if seconds := settings.budget.seconds:
            decisions.updates[key] = updates_at_pace(seconds, decisions.updates[key], finished_seconds(plans))
    decisions.write(study.folder)


def _candidates(study: StudySettings, settings: RunSettings, has_validation: bool) -> list[RunSettings]:
    """Runs at the entry's full budget that never read the test rows. Their seed is none of the final ones."""
    data = settings.data if has_validation else settings.data | {"valid_fraction": study.tuning.valid_fraction}
    # The best model can only be picked from a curve.
    curve = {} if settings.keep == "best" else {"likelihood": "never", "every": settings.updates}
    evaluation = settings.eval.model_copy(update={"test": False} | curve)
    shared = {"data": data, "eval": evaluation, "seed": 2**32 - 1, "figures": False, "snapshots": 0}
    return [settings.changed(lr=lr, **shared) for lr in learning_rates(settings.lr, study.tuning.factors)]


def _choice(plans: list[Plan]) -> Json:
    """What study.json keeps of an entry's search."""
    candidates, trials = [], []
    for plan in plans:
        summary = read_summary(plan.settings.folder)
        if summary.get("status") not in ("finished", "diverged"):
            raise InputError(f"The tuning run {plan.settings.folder} did not finish. The same command tries it again.")
        gap = summary["proposal"]["bridge_gap"] if "proposal" in summary else summary.get("ais", {}).get("gap")
        doubt = abs(gap or 0) + 2 * (summary.get("log_z_error") or 0)
        found = Candidate(plan.settings.lr, summary.get("valid_log_likelihood"), summary.get("reliable"), doubt)
        candidates.append(found)
        trials.append(strict(vars(found) | {"status": summary["status"], "cautious_score": found.cautious_score}))
    best, warning = best_candidate(candidates)
    return {"lr": best.lr, "trials": trials, "warning": warning and with_keys(warning, "compare")}
