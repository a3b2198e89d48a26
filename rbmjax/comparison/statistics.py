"""Intervals over seeds, and paired tests corrected for their number."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

LEVEL = 0.05
Scores = Mapping[int, float]


@dataclasses.dataclass(frozen=True)
class Difference:
    """first - second over the seeds that both have. All intervals of a study hold together at 95%."""

    seeds: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None

    @property
    def is_significant(self) -> bool:
        return self.p_value is not None and self.p_value < LEVEL


def interval(
    values: Sequence[float] | np.ndarray, level: float = LEVEL
) -> tuple[float | None, float | None, float | None]:
    """The mean and its Student's t interval. One value has no interval."""
    if len(values) < 2:
        return (float(values[0]) if len(values) else None), None, None
    mean, reach = np.mean(values), stats.t.isf(level / 2, len(values) - 1) * stats.sem(values)
    return float(mean), float(mean - reach), float(mean + reach)


def paired_differences(pairs: Sequence[tuple[Scores, Scores]]) -> list[Difference]:
    """Two-sided paired t-tests. p-values are adjusted by Holm's method, and intervals by Bonferroni's."""
    samples = [np.array([first[seed] - second[seed] for seed in first if seed in second]) for first, second in pairs]
    raw = {index: _p_value(sample) for index, sample in enumerate(samples) if len(sample) > 1}
    adjusted, running = {}, 0.0
    for rank, index in enumerate(sorted(raw, key=raw.__getitem__)):
        adjusted[index] = running = min(1.0, max(running, (len(raw) - rank) * raw[index]))
    return [
        Difference(len(sample), *interval(sample, LEVEL / max(len(raw), 1)), adjusted.get(index))
        for index, sample in enumerate(samples)
    ]


def _p_value(differences: np.ndarray) -> float:
    if np.ptp(differences) == 0:
        return float(differences[0] == 0)
    return float(stats.ttest_1samp(differences, 0).pvalue)
