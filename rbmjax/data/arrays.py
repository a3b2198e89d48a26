"""Your own data, from an array."""

import contextlib

import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.rows import numeric_array, unpack_rows
from rbmjax.data.bits import packed_bits
from rbmjax.data.greyscale import Threshold, greyscale_of
from rbmjax.data.readers.arrays import sliceable_table
from rbmjax.data.readers.table import ReadOptions


def from_array(
    array: ArrayLike, *, binarize: str | float | None = None, threshold: Threshold = None, seed: int = 0
) -> np.ndarray:
    """An `array`, sparse matrix or DataFrame as uint8 rows. `binarize`, `threshold` and `seed`: see `from_file`."""
    table = sliceable_table("The array", _sliceable(array), ReadOptions())
    columns = list(range(table.width))
    return unpack_rows(
        packed_bits(table, columns, greyscale_of(table, columns, binarize, threshold), seed, is_training=True),
        table.width,
    )


def _sliceable(array: ArrayLike) -> object:
    """Beyond what the gate takes, the readers understand words such as yes and no, and named fields."""
    if hasattr(array, "tocsr"):
        return array
    with contextlib.suppress(ValueError):
        if isinstance(array, list | tuple | np.ndarray) and np.asarray(array).dtype.kind in "USV":
            return np.asanyarray(array)
    return numeric_array(array)
