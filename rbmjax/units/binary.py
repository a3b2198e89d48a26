"""Units that are 0 or 1."""

from typing import Any

import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax._core.numerics import sum_softplus
from rbmjax._core.rows import binary_rows, column_means
from rbmjax.units.sparse import Sparse
from rbmjax.units.two_valued import TwoValued


class Binary(TwoValued, Sparse):
    """It must never gain a leaf: checkpoints number the optimizer's leaves, which mirror the model's."""

    name, gap = "binary", 1

    def from_bits(self, bits: Any) -> Any:
        return bits

    def bits(self, x: Any) -> Any:
        return x

    def log_partition(self, field: Array) -> Array:
        return sum_softplus(field)

    def rows(self, states: Any) -> Any:
        return states.astype(np.uint8)

    def feature_means(self, rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return (
            column_means(rows) if weights is None and rows.dtype.kind != "f" else super().feature_means(rows, weights)
        )

    def checked_complete_rows(self, data: ArrayLike, size: int | None = None) -> np.ndarray:
        return binary_rows(data, size)
