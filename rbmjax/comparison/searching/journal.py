"""What a search has tried and decided. That is all that it needs to go on."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from rbmjax.comparison.searching.space import Settings
from rbmjax.comparison.trials import Trial
from rbmjax.likelihood.effort import Effort


@dataclasses.dataclass(frozen=True)
class Candidate:
    """Settings that a search tried. Scores are in nats per row, and are means over the folds.

    Args:
        settings: The fields of `Spec` that the search set.
        status: "finished" or "diverged".
        valid_log_likelihood, train_log_likelihood: None if it diverged.
        log_z_error: The standard error that log Z adds to both.
        reliable: Whether every log Z passed its checks. If not, it cannot be chosen.
        train_seconds: For one fold.
    """

    settings: Settings
    status: str
    valid_log_likelihood: float | None = None
    train_log_likelihood: float | None = None
    log_z_error: float = 0.0
    reliable: bool = False
    train_seconds: float = 0.0

    @classmethod
    def of(cls, settings: Settings, trials: Sequence[Trial]) -> Self:
        if any(trial.status != "finished" for trial in trials):
            return cls(settings, "diverged")
        figures = np.array([[trial.score, trial.train_score, trial.train_seconds] for trial in trials])
        valid, train, seconds = figures.mean(0).tolist()
        error = math.hypot(*(trial.error for trial in trials)) / len(trials)
        return cls(settings, "finished", valid, train, error, all(trial.reliable for trial in trials), seconds)

    @property
    def merit(self) -> float:
        """Its validation score, or -inf if it cannot be chosen."""
        return self.valid_log_likelihood if self.reliable and self.valid_log_likelihood is not None else -math.inf


@dataclasses.dataclass
class Journal:
    """`spent` counts the seconds of this `budget` that are gone, and `length` the updates of its first round.

    `leader` is the best candidate so far. `finals` are the settings of the final model, then those to fall back on.
    `effort` is that of their log Z.
    """

    budget: float
    spent: float = 0.0
    length: int = 0
    candidates: list[Candidate] = dataclasses.field(default_factory=list)
    leader: Candidate | None = None
    finals: list[Settings] = dataclasses.field(default_factory=list)
    effort: Effort | None = None

    def for_budget(self, seconds: float) -> "Journal":
        """A larger budget starts afresh, from what has been learned."""
        if seconds <= self.budget:
            return self
        return Journal(seconds, candidates=self.candidates, leader=self.leader)
