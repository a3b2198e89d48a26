"""Checking arrays of 0/1 rows, and walking through them in bounded memory."""

from collections.abc import Callable, Iterator

import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax.errors import InputError

_BLOCK_CELLS = 2**22


def row_blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    size = max(1, _BLOCK_CELLS // max(1, rows.shape[1]))
    return (rows[start : start + size] for start in range(0, len(rows), size))


def binary_rows(data: ArrayLike, width: int | None = None) -> np.ndarray:
    """`data` as a uint8 matrix of zeros and ones, or an error that says why it is not one."""
    rows = np.asarray(data)
    if rows.ndim < 2 or rows.size == 0 or rows.dtype.kind not in "biuf":
        raise InputError(f"Data must be a numeric array of shape (rows, columns), not {rows.dtype} {rows.shape}.")
    rows = rows.reshape(len(rows), -1)
    if width is not None and rows.shape[1] != width:
        raise InputError(f"The data has {rows.shape[1]} columns, but the model has {width} visible units.")
    if not all(((block == 0) | (block == 1)).all() for block in row_blocks(rows)):
        raise InputError(
            f"Data must hold only 0 and 1, but its values run from {rows.min():g} to {rows.max():g}. "
            "rbmjax.data.from_array converts other codings and grey values."
        )
    return rows.astype(np.uint8, copy=False)


def column_means(rows: np.ndarray) -> np.ndarray:
    return (rows.sum(0, dtype=np.uint32) / len(rows)).astype(np.float32)


def mean_over_rows(per_row: Callable[[np.ndarray], Array], rows: np.ndarray) -> float:
    """The mean of a per-row figure, summed in float64 so that the blocks' size cannot show."""
    return float(sum(np.asarray(per_row(block), np.float64).sum() for block in row_blocks(rows)) / len(rows))


def checked_marginals(marginals: ArrayLike, width: int) -> np.ndarray:
    means = np.asarray(marginals)
    if means.shape != (width,) or means.dtype.kind not in "biuf" or not ((means >= 0) & (means <= 1)).all():
        raise InputError(f"``marginals`` must be {width} probabilities, one per visible unit.")
    return means.astype(np.float32)


def empty_rows(count: int, width: int) -> np.ndarray:
    """An uninitialized uint8 matrix on a 64-byte boundary, which JAX's CPU backend uses without a copy."""
    buffer = np.empty(count * width + 64, np.uint8)
    start = -buffer.ctypes.data % 64
    return buffer[start : start + count * width].reshape(count, width)


def unpack_rows(packed: np.ndarray, width: int) -> np.ndarray:
    """The inverse of `np.packbits(rows, axis=1)`."""
    rows, size = empty_rows(len(packed), width), max(1, _BLOCK_CELLS // width)
    for start in range(0, len(packed), size):
        rows[start : start + size] = np.unpackbits(packed[start : start + size], axis=1, count=width)
    return rows
