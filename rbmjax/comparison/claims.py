"""Judging a claim from paired differences over seeds."""

import dataclasses

import numpy as np

from rbmjax.comparison.statistics import interval


@dataclasses.dataclass(frozen=True)
class Judgement:
    claim: str
    test: str
    seeds: int
    mean: float
    low: float
    high: float
    verdict: str


def judged(claim: str, test: str, differences: np.ndarray, refuted: str = "fails") -> Judgement:
    """`differences` are (comparisons, seeds), and the claim says that each comparison is positive.

    It holds if every 95% interval lies above 0, and fails if one lies at or below 0. The weakest is reported.
    """
    spans = [np.array(interval(row), float) for row in np.atleast_2d(differences)]
    refuting = [span for span in spans if span[2] <= 0]
    mean, low, high = min(refuting or spans, key=lambda span: span[1]).tolist()
    verdict = refuted if refuting else "holds" if low > 0 else "undecided"
    return Judgement(claim, test, np.shape(differences)[-1], mean, low, high, verdict)


def fall_from_peak(curves: np.ndarray) -> np.ndarray:
    """Each seed's score at the peak minus its last one. The other seeds say where the peak is.

    A curve's own maximum would be above its end by noise alone.
    """
    peaks = (curves.sum(0) - curves).argmax(1)
    return curves[np.arange(len(curves)), peaks] - curves[:, -1]
