"""Choosing a learning rate from validation scores."""

import dataclasses
import math
from collections.abc import Sequence

from rbmjax.comparison.trials import Trial
from rbmjax.errors import Message

# No final run uses this seed.
TUNING_SEED = 2**32 - 1
_WIDENING = 3


@dataclasses.dataclass(frozen=True)
class Tried:
    lr: float | None
    valid_log_likelihood: float | None
    reliable: bool
    doubt: float = 0.0
    status: str = "finished"


@dataclasses.dataclass(frozen=True)
class Tuned:
    """The rate that was chosen for an entry, those that were tried, and any doubt about the choice."""

    lr: float | None
    trials: list[Tried]
    warning: str | None


def learning_rates(lr: float, factors: Sequence[float]) -> list[float]:
    return [float(f"{lr * factor:.3g}") for factor in sorted(set(factors))]


def doubt_about(gap: float | None, error: float | None) -> float:
    """How far an unreliable log Z may be off, from the `gap` between its two directions and its standard `error`."""
    return abs(gap or 0) + 2 * (error or 0)


def cautious_score(trial: Trial) -> float:
    # Ruling unreliable trials out would be unfair: the best models are often the hardest to score.
    return -math.inf if trial.score is None else trial.score - (0 if trial.reliable else trial.doubt)


def rate_past_the_edge(trials: Sequence[Trial]) -> float | None:
    """The next rate to try, if the best of `trials` is the first or the last. They are in the order of their rates."""
    best = max(trials, key=cautious_score)
    if best is not trials[0] and best is not trials[-1]:
        return None
    return learning_rates(best.lr or 0, [1 / _WIDENING if best is trials[0] else _WIDENING])[0]


def tuned_from(trials: Sequence[Trial]) -> Tuned:
    best, warning = best_trial(trials)
    return Tuned(
        best.lr, [Tried(trial.lr, trial.score, trial.reliable, trial.doubt, trial.status) for trial in trials], warning
    )


def best_trial(trials: Sequence[Trial]) -> tuple[Trial, Message | None]:
    """The choice, and any warning about it. Trials are in the order of their rates."""
    best, warnings = max(trials, key=cautious_score), []
    if best.score is None:
        return best, Message("every learning rate diverged. Lower ``factors``")
    if best is trials[0] or best is trials[-1]:
        warnings.append(f"the best lr, {best.lr:g}, is at the edge of the range. Raise ``widenings``")
    if not best.reliable:
        warnings.append("the best validation score had an unreliable log Z. Raise ``max_steps``")
    return best, Message("; ".join(warnings)) if warnings else None
