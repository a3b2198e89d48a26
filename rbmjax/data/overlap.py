"""Test rows that are training rows too, and so flatter a model that memorises."""

from collections.abc import Iterator

import numpy as np

from rbmjax._core.rows import row_blocks
from rbmjax.units.base import Units
from rbmjax.units.two_valued import TwoValued

_LEAST_SHARE, _LEAST_ROWS = 0.02, 3


def unexplained_overlap(train: np.ndarray, test: np.ndarray, units: Units) -> float | None:
    """The share of test rows that occur in training, if it is over twice what independent columns would give."""

    def keys(rows: np.ndarray) -> Iterator[bytes]:
        blocks = (np.packbits(x > 0, axis=1) if isinstance(units, TwoValued) else x for x in row_blocks(rows))
        return (row.tobytes() for block in blocks for row in block)

    known = set(keys(train))
    repeats = sum(key in known for key in keys(test))
    if repeats < max(_LEAST_ROWS, _LEAST_SHARE * len(test)):
        return None
    expected = _expected_repeats(train, test, units) if units.is_discrete else 0
    return repeats / len(test) if repeats > 2 * expected + 3 * np.sqrt(expected) else None


def _expected_repeats(train: np.ndarray, test: np.ndarray, units: Units) -> float:
    biases = units.field_for(units.feature_means(train))
    log_z, field = float(units.log_partition(biases)), np.asarray(biases, np.float64)
    chances = (np.exp(units.features(block) @ field - log_z) for block in row_blocks(test, len(field)))
    return sum(-np.expm1(-len(train) * chance).sum() for chance in chances)
