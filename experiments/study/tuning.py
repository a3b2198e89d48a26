"""The same search over the learning rate for every entry, on validation rows."""

from typing import Any

from experiments.job.plan import Plan
from experiments.records import read_summary
from experiments.settings.run import RunSettings
from experiments.study.settings import StudySettings
from rbmjax.errors import InputError


def candidates(study: StudySettings, settings: RunSettings, has_validation: bool) -> list[RunSettings]:
    """Runs at the entry's full budget that never read the test rows. Their seed is none of the final ones."""
    data = settings.data if has_validation else settings.data | {"valid_fraction": study.tuning.valid_fraction}
    evaluation = settings.eval.model_copy(update={"test": False, "likelihood": "never", "every": settings.updates})
    shared = {"data": data, "eval": evaluation, "seed": 2**32 - 1, "figures": False, "snapshots": 0}
    return [
        settings.changed(lr=float(f"{settings.lr * factor:.3g}"), **shared)
        for factor in sorted(set(study.tuning.factors))
    ]


def choose(plans: list[Plan]) -> dict[str, Any]:
    """The learning rate with the best validation score."""
    trials = [_trial(plan.settings.lr, read_summary(plan.settings.folder)) for plan in plans]
    for plan, trial in zip(plans, trials, strict=True):
        if trial["status"] not in ("finished", "diverged"):
            raise InputError(f"The tuning run {plan.settings.folder} did not finish. The same command tries it again.")
    finished = [trial for trial in trials if trial["status"] == "finished"]
    if not finished:
        return {
            "lr": trials[0]["lr"],
            "trials": trials,
            "warning": "every learning rate diverged. Lower tuning.factors",
        }
    best = max(finished, key=lambda trial: trial["cautious_score"])
    warnings = []
    if best in (trials[0], trials[-1]):
        warnings.append(f"the best lr, {best['lr']:g}, is at the edge of the range. Widen tuning.factors")
    if not best["reliable"]:
        warnings.append("the best validation score had an unreliable log Z. Raise ais.max_steps")
    return {"lr": best["lr"], "trials": trials, "warning": "; ".join(warnings) or None}


def _trial(lr: float, summary: dict[str, Any]) -> dict[str, Any]:
    """An unreliable log Z tends to flatter, so its score is marked down by the gap and two errors.

    Ruling such candidates out would be unfair: the best models are often the hardest for AIS.
    """
    trial = {"lr": lr} | {key: summary.get(key) for key in ("status", "valid_log_likelihood", "reliable")}
    if trial["status"] == "finished":
        doubt = 0 if summary["reliable"] else abs(summary.get("ais", {}).get("gap", 0)) + 2 * summary["log_z_error"]
        trial["cautious_score"] = summary["valid_log_likelihood"] - doubt
    return trial
