"""How one entry did over its seeds."""

import dataclasses
from typing import Generic, Self

import numpy as np

from rbmjax.comparison.statistics import interval
from rbmjax.comparison.trials import AnyTrial, Contestant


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
