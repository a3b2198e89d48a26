"""Intervals over seeds, paired tests, and the claims that are judged by them."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import stdtr, stdtrit

LEVEL = 0.05
# The seeds that every entry gets, when further ones go to the contenders.
FIRST_LOOK = 5
Scores = Mapping[int, float]


@dataclasses.dataclass(frozen=True)
class Difference:
    """first - second over the `seeds` that both have, with an interval and a two-sided p-value."""

    seeds: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None

    @property
    def is_positive(self) -> bool:
        return self.low is not None and self.low > 0

    def is_within(self, margin: float) -> bool:
        return self.low is not None and self.high is not None and -margin < self.low and self.high < margin


def interval(
    values: Sequence[float] | np.ndarray, level: float = LEVEL
) -> tuple[float | None, float | None, float | None]:
    """The mean and its Student's t interval. One value has no interval."""
    if len(values) < 2:
        return (float(values[0]) if len(values) else None), None, None
    mean, reach = np.mean(values), critical_t(len(values), level) * _standard_error(values)
    return float(mean), float(mean - reach), float(mean + reach)


@functools.cache
def critical_t(seeds: int, level: float) -> float:
    return float(stdtrit(seeds - 1, 1 - level / 2))


def level_at(seeds: int, is_sequential: bool) -> float:
    """The error that a test on this many seeds may make.

    A sequential study looks at 5, 10, 20, ... seeds, and once more at its cap. These shares sum to at most 5%
    wherever the cap lies.
    """
    return LEVEL * min(1, FIRST_LOOK / 2 / max(seeds, 1)) if is_sequential else LEVEL


def paired(first: Scores, second: Scores) -> np.ndarray:
    return np.array([first[seed] - second[seed] for seed in first if seed in second])


def difference(sample: np.ndarray, level: float) -> Difference:
    """A paired t-test, with no correction."""
    return Difference(len(sample), *interval(sample, level), _p_value(sample) if len(sample) > 1 else None)


def joint_differences(samples: Sequence[np.ndarray], is_sequential: bool = False) -> list[Difference]:
    """Tests that hold all together: p-values are adjusted by Holm's method, and intervals by Bonferroni's."""
    levels = [level_at(len(sample), is_sequential) for sample in samples]
    raw = {index: _p_value(sample) * LEVEL / levels[index] for index, sample in enumerate(samples) if len(sample) > 1}
    adjusted, running = {}, 0.0
    for rank, index in enumerate(sorted(raw, key=raw.__getitem__)):
        adjusted[index] = running = min(1.0, max(running, (len(raw) - rank) * raw[index]))
    return [
        Difference(len(sample), *interval(sample, levels[index] / max(len(raw), 1)), adjusted.get(index))
        for index, sample in enumerate(samples)
    ]


def _standard_error(values: Sequence[float] | np.ndarray) -> float:
    return float(np.std(values, ddof=1)) / math.sqrt(len(values))


def _p_value(sample: np.ndarray) -> float:
    if np.ptp(sample) == 0:
        return float(sample[0] == 0)
    return float(2 * stdtr(len(sample) - 1, -abs(sample.mean()) / _standard_error(sample)))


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
