"""Choosing a learning rate from validation scores."""

import dataclasses

from rbmjax.errors import Message


@dataclasses.dataclass(frozen=True)
class Candidate:
    """One tuning run. `doubt` is how many nats an unreliable log Z may have flattered it."""

    lr: float
    valid_log_likelihood: float | None
    reliable: bool | None = None
    doubt: float = 0.0

    @property
    def cautious_score(self) -> float:
        # Ruling unreliable candidates out would be unfair: the best models are often the hardest to score.
        if self.valid_log_likelihood is None:
            return -float("inf")
        return self.valid_log_likelihood - (0 if self.reliable else self.doubt)


def learning_rates(lr: float, factors: list[float]) -> list[float]:
    return [float(f"{lr * factor:.3g}") for factor in sorted(set(factors))]


def best_candidate(candidates: list[Candidate]) -> tuple[Candidate, Message | None]:
    """The choice, and any warning about it. Candidates are in the order of their rates."""
    best, warnings = max(candidates, key=lambda candidate: candidate.cautious_score), []
    if best.valid_log_likelihood is None:
        return best, Message("every learning rate diverged. Lower ``factors``")
    if best in (candidates[0], candidates[-1]):
        warnings.append(f"the best lr, {best.lr:g}, is at the edge of the range. Widen ``factors``")
    if not best.reliable:
        warnings.append("the best validation score had an unreliable log Z. Raise ``max_steps``")
    return best, Message("; ".join(warnings)) if warnings else None
