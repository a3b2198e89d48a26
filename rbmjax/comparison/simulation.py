"""Studies on made-up scores, which show how often the verdict is wrong."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from rbmjax.comparison.procedure import Heat, Rules, conduct
from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.trials import Trial

BASELINE = -100.0


@dataclasses.dataclass(frozen=True)
class _GivenScores:
    """As much of an `Arena` as a study without tuning or a budget asks for."""

    scores: np.ndarray

    def heats(self) -> list[Heat]:
        return [Heat("", "test", BASELINE, {str(entry): str(entry) for entry in range(len(self.scores))})]

    def train(self, seeds: dict[str, Sequence[int]]) -> dict[str, list[Trial]]:
        return {
            key: [Trial(seed=seed, status="finished", score=self.scores[int(key), seed], reliable=True) for seed in own]
            for key, own in seeds.items()
        }


def study_of(scores: np.ndarray, is_sequential: bool, margin: float | None = None) -> Ranking:
    """`scores` is (entries, seeds). Entries are labelled by their number, and independent columns score -100."""
    return conduct(_GivenScores(scores), Rules(range(scores.shape[1]), is_sequential, margin=margin))[0]  # type: ignore[arg-type]
