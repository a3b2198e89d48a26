"""Units that are -1 or 1."""

from typing import Any

import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax._core.numerics import sum_softplus
from rbmjax._core.rows import row_matrix
from rbmjax.errors import InputError
from rbmjax.units.two_valued import TwoValued


class Spin(TwoValued):
    name, gap, span = "spin", 2, (-1, 1)

    def log_partition(self, field: Array) -> Array:
        return sum_softplus(2 * field) - field.sum(-1)

    def rows(self, states: Any) -> Any:
        return states.astype(np.int8)

    def checked_complete_rows(self, data: ArrayLike, size: int | None = None) -> np.ndarray:
        """Rows of bits are taken too, with 0 for -1."""
        rows = row_matrix(data, size)
        if not any(np.isin(rows, (off, 1)).all() for off in (-1, 0)):
            odd = np.argwhere(~np.isin(rows, (-1, 1)))[0]
            raise InputError(f"Spins must be -1 or 1, but the cell {odd.tolist()} is {rows[tuple(odd)]:g}.")
        return self.from_bits((rows > 0).astype(np.int8))
