"""Choosing a learning rate from validation scores."""

import math
from collections.abc import Sequence

from rbmjax.comparison.trials import Trial
from rbmjax.errors import Message

DEFAULT_FACTORS = (0.3, 1, 3, 10, 30)
# No final run uses this seed.
TUNING_SEED = 2**32 - 1


def learning_rates(lr: float, factors: Sequence[float]) -> list[float]:
    return [float(f"{lr * factor:.3g}") for factor in sorted(set(factors))]


def doubt_about(gap: float | None, error: float | None) -> float:
    """How far an unreliable log Z may be off, from the `gap` between its two directions and its standard `error`."""
    return abs(gap or 0) + 2 * (error or 0)


def cautious_score(trial: Trial) -> float:
    # Ruling unreliable trials out would be unfair: the best models are often the hardest to score.
    return -math.inf if trial.score is None else trial.score - (0 if trial.reliable else trial.doubt)


def best_trial(trials: Sequence[Trial]) -> tuple[Trial, Message | None]:
    """The choice, and any warning about it. Trials are in the order of their rates."""
    best, warnings = max(trials, key=cautious_score), []
    if best.score is None:
        return best, Message("every learning rate diverged. Lower ``factors``")
    if best is trials[0] or best is trials[-1]:
        warnings.append(f"the best lr, {best.lr:g}, is at the edge of the range. Widen ``factors``")
    if not best.reliable:
        warnings.append("the best validation score had an unreliable log Z. Raise ``max_steps``")
    return best, Message("; ".join(warnings)) if warnings else None
