"""What a ranking is made from: one trial for each entry and seed, and how each entry did over its seeds."""

import dataclasses
from typing import Generic, Self

import numpy as np
from typing_extensions import TypeVar

from rbmjax.comparison.statistics import interval


@dataclasses.dataclass(frozen=True, kw_only=True)
class Trial:
    """`status` is finished, diverged or unfinished. `score` is a log-likelihood, and None unless it finished."""

    seed: int
    status: str
    score: float | None = None
    # The same of the training rows, and the standard error that log Z adds to both.
    train_score: float | None = None
    error: float = 0.0
    reliable: bool = False
    # How many nats an unreliable log Z may have flattered the score.
    doubt: float = 0.0
    # The effort of that estimate.
    max_steps: float = 0
    warnings: tuple[str, ...] = ()
    lr: float | None = None
    updates: int = 0
    train_seconds: float = 0.0
    sweeps: float = 0.0
    work: float | None = None
    device: str = ""
    # What its sampler ran: "native", "partly native" or "jax".
    code: str = "jax"
    # Whether its seconds are an equal share of those of several seeds.
    shared_a_vmap: bool = False


AnyTrial = TypeVar("AnyTrial", bound=Trial, default=Trial, covariant=True)


@dataclasses.dataclass(frozen=True)
class Contestant(Generic[AnyTrial]):
    label: str
    trials: list[AnyTrial]
    # Seeds that were planned, and that have no trial.
    absent: int = 0

    @property
    def finished(self) -> list[AnyTrial]:
        return [trial for trial in self.trials if trial.status == "finished"]

    @property
    def planned(self) -> int:
        return len(self.trials) + self.absent


@dataclasses.dataclass(frozen=True)
class Group(Generic[AnyTrial]):
    """Contestants with the same rows and model size, which are ranked together.

    `baseline` is the score of independent columns, if it is known.
    """

    title: str
    split: str
    contestants: list[Contestant[AnyTrial]]
    baseline: float | None = None

    @staticmethod
    def title_for(hidden: object, data: str, split: str) -> str:
        return f"{hidden} hidden units on {data}" + (", validation rows" if split == "valid" else "")


@dataclasses.dataclass(frozen=True)
class Standing(Generic[AnyTrial]):
    """With a diverged seed there is no mean: an average of the survivors would flatter the entry."""

    label: str
    scores: dict[int, float]
    mean: float | None
    low: float | None
    high: float | None
    diverged: int
    unreliable: int
    unfinished: int
    # Seeds that scored below independent columns.
    collapsed: int
    # Whether it diverged, or its mean lies below independent columns.
    failed: bool
    contestant: Contestant[AnyTrial] = dataclasses.field(repr=False)

    @classmethod
    def of(cls, contestant: Contestant[AnyTrial], baseline: float | None) -> Self:
        scores = {trial.seed: trial.score for trial in contestant.trials if trial.score is not None}
        diverged = sum(trial.status == "diverged" for trial in contestant.trials)
        mean, low, high = interval([] if diverged else list(scores.values()))
        floor = -np.inf if baseline is None else baseline
        return cls(
            *(contestant.label, scores, mean, low, high, diverged),
            unreliable=sum(not trial.reliable for trial in contestant.finished),
            unfinished=contestant.planned - len(scores) - diverged,
            collapsed=sum(score < floor for score in scores.values()),
            failed=bool(diverged) or (mean is not None and mean < floor),
            contestant=contestant,
        )

    @property
    def worst(self) -> float | None:
        return None if self.diverged else min(self.scores.values(), default=None)

    @property
    def code(self) -> str:
        return " and ".join(sorted({trial.code for trial in self.contestant.trials}))

    @property
    def warned(self) -> list[AnyTrial]:
        """The trials with a warning, the lowest score first."""
        trials = (trial for trial in self.contestant.trials if trial.warnings)
        return sorted(trials, key=lambda trial: trial.score or 0)

    @property
    def median_trial(self) -> AnyTrial | None:
        """The middle seed, which stands for the entry so that nothing is cherry-picked."""
        trials = sorted(self.contestant.finished, key=lambda trial: trial.score or 0)
        return trials[(len(trials) - 1) // 2] if trials else None

    @property
    def flaws(self) -> list[str]:
        counts = {
            "diverged": self.diverged,
            "below independent columns": self.collapsed,
            "with unreliable log Z": self.unreliable,
            "unfinished": self.unfinished,
            "warned": len(self.warned),
        }
        return [f"{count} of {self.contestant.planned} seeds {flaw}" for flaw, count in counts.items() if count]

    def average(self, key: str) -> float | None:
        values = [value for trial in self.contestant.finished if (value := getattr(trial, key)) is not None]
        return float(np.mean(values)) if values else None
