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
    """The best learning rate among finished candidates. An unreliable log Z counts only if all are unreliable."""
    trials: list[dict[str, Any]] = []
    for plan in plans:
        summary = read_summary(plan.settings.folder)
        if summary.get("status") not in ("finished", "diverged"):
            raise InputError(f"The tuning run {plan.settings.folder} did not finish. The same command tries it again.")
        trials.append(
            {"lr": plan.settings.lr} | {key: summary.get(key) for key in ("valid_log_likelihood", "reliable")}
        )
    finished = [trial for trial in trials if trial["valid_log_likelihood"] is not None]
    if not finished:
        return {
            "lr": trials[0]["lr"],
            "trials": trials,
            "warning": "every learning rate diverged. Lower tuning.factors",
        }
    best = max(finished, key=lambda trial: (trial["reliable"], trial["valid_log_likelihood"]))
    warnings = []
    if best in (trials[0], trials[-1]):
        warnings.append(f"the best lr, {best['lr']:g}, is at the edge of the range. Widen tuning.factors")
    if any(
        not trial["reliable"] and trial["valid_log_likelihood"] >= best["valid_log_likelihood"] for trial in finished
    ):
        warnings.append("the highest validation score had an unreliable log Z. Raise ais.max_steps")
    return {"lr": best["lr"], "trials": trials, "warning": "; ".join(warnings) or None}
