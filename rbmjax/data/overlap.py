"""Test rows that are training rows too, and so flatter a model that memorises."""

import numpy as np

from rbmjax._core.rows import column_means, row_blocks

_LEAST_SHARE, _LEAST_ROWS = 0.02, 3


def unexplained_overlap(train: np.ndarray, test: np.ndarray) -> float | None:
    """The share of test rows that occur in training, if it is over twice what independent columns would give."""
    known = {row.tobytes() for block in row_blocks(train) for row in np.packbits(block, axis=1)}
    repeats = sum(row.tobytes() in known for block in row_blocks(test) for row in np.packbits(block, axis=1))
    if repeats < max(_LEAST_ROWS, _LEAST_SHARE * len(test)):
        return None
    means = np.clip(column_means(train).astype(float), 1e-9, 1 - 1e-9)
    chances = (np.exp(block @ np.log(means / (1 - means)) + np.log1p(-means).sum()) for block in row_blocks(test))
    expected = sum(-np.expm1(-len(train) * chance).sum() for chance in chances)
    return repeats / len(test) if repeats > 2 * expected + 3 * np.sqrt(expected) else None
