"""Checking arrays of rows, marking their missing cells, and walking through them in bounded memory."""

import os
from collections.abc import Callable, Iterator

import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax.errors import InputError

_BLOCK_CELLS = 2**22
_ROUNDING = 1e-6


def row_blocks(rows: np.ndarray, width: int | None = None) -> Iterator[np.ndarray]:
    size = max(1, _BLOCK_CELLS // max(1, width or rows.shape[1]))
    return (rows[start : start + size] for start in range(0, len(rows), size))


def with_gaps(rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`rows` as float32, with NaN in each cell that is not `known`. Complete rows keep their type."""
    return rows if known.all() else np.where(known, rows, np.float32(np.nan)).astype(np.float32, copy=False)


def known_cells(rows: np.ndarray) -> np.ndarray:
    return ~np.isnan(np.asarray(rows)) if rows.dtype.kind == "f" else np.broadcast_to(True, rows.shape)


def has_gaps(rows: np.ndarray) -> bool:
    return rows.dtype.kind == "f" and bool(np.isnan(np.asarray(rows)).any())


def complete(rows: np.ndarray) -> np.ndarray:
    """`rows`, for a use that has no meaning for a missing cell."""
    if has_gaps(rows):
        raise InputError(
            f"This needs complete rows, but the cell {np.argwhere(~known_cells(rows))[0].tolist()} is missing (NaN). "
            "`rbmjax.log_probability` scores such rows, and `rbmjax.inpaint` fills them in."
        )
    return rows


def known_weights(rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """For each column, the number of rows that know it, or the sum of their `weights`."""
    return np.einsum("r,rc->c", np.ones(len(rows)) if weights is None else weights, known_cells(rows))


def numeric_array(data: object) -> np.ndarray:
    """The one gate for rows: an array, nested lists, a sparse matrix or a DataFrame as a plain array of numbers."""
    if isinstance(data, str | os.PathLike):
        raise InputError(f"Pass rows, not the path {str(data)!r}. rbmjax.data.from_file(path).train reads them.")
    if hasattr(data, "train") and hasattr(data, "fingerprint"):
        raise InputError("Pass rows, not a whole Dataset: its .train or its .test.")
    if np.ma.isMaskedArray(data) and (masked := np.argwhere(np.ma.getmaskarray(data))).size:  # type: ignore[arg-type]
        raise InputError(f"The cell {masked[0].tolist()} of the data is masked. Fill it in, or remove its row.")
    if hasattr(data, "tocsr"):
        return data.tocsr().toarray()
    try:
        array = np.asarray(data)
        if array.dtype == object and array.ndim:  # Columns of several types. pandas has a missing value of its own.
            array = data.to_numpy(float, na_value=np.nan) if hasattr(data, "iloc") else array.astype(float)  # type: ignore[attr-defined]
    except (TypeError, ValueError) as error:
        raise InputError(f"Data must be numbers in rows of one length ({error}). Drop any column of text.") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"Data must be a numeric array of shape (rows, columns), not {array.dtype} {array.shape}.")
    return array


def binary_rows(data: ArrayLike, width: int | None = None) -> np.ndarray:
    """`data` as a uint8 matrix of zeros and ones, or an error that says why it is not one."""
    rows = row_matrix(data, width)
    if all(((block == 0) | (block == 1)).all() for block in row_blocks(rows)):
        return rows.astype(np.uint8, copy=False)
    if all(np.isin(snapped_to_bits(block), (0, 1)).all() for block in row_blocks(rows)):
        return (rows > 0.5).astype(np.uint8)
    raise _not_bits(rows, "hold only 0 and 1")


def probabilities(array: np.ndarray, low: float = 0) -> np.ndarray:
    if array.size and not low - _ROUNDING <= array.min() <= array.max() <= 1 + _ROUNDING:
        raise _not_bits(array, f"lie between {low} and 1")
    return array


def snapped_to_bits(values: np.ndarray) -> np.ndarray:
    """With the values that only rounding keeps from 0 or 1 put there."""
    if values.dtype.kind != "f":
        return values
    bits = values > 0.5
    return np.where(np.abs(values - bits) <= _ROUNDING, bits, values)


def row_matrix(data: object, width: int | None) -> np.ndarray:
    rows = numeric_array(data)
    if rows.ndim < 2 or rows.size == 0:
        raise InputError(f"Data must be a numeric array of shape (rows, columns), not {rows.dtype} {rows.shape}.")
    rows = rows.reshape(len(rows), -1)
    if width is not None and rows.shape[1] != width:
        raise InputError(f"The data has {rows.shape[1]} columns, but the model has {width}.")
    return rows


def _not_bits(array: np.ndarray, rule: str) -> InputError:
    if (missing := np.argwhere(np.isnan(array))).size:
        return InputError(
            f"Data must {rule}, but its cell {missing[0].tolist()} is NaN. Fill it in, or remove its row."
        )
    return InputError(
        f"Data must {rule}, but its values run from {array.min():.8g} to {array.max():.8g}. "
        "rbmjax.data.from_array converts other codings and grey values; other kinds of unit model them as they are."
    )


def column_means(rows: np.ndarray) -> np.ndarray:
    return (rows.sum(0, dtype=np.uint32) / len(rows)).astype(np.float32)


def over_rows(per_row: Callable[[np.ndarray], Array], rows: np.ndarray, width: int | None = None) -> np.ndarray:
    """A per-row figure in float64. `width` is the number of cells that a row takes meanwhile."""
    return np.concatenate([np.asarray(per_row(block), np.float64) for block in row_blocks(rows, width)])


def checked_weights(weights: ArrayLike, count: int) -> np.ndarray:
    values = numeric_array(weights).astype(np.float64)
    if values.shape != (count,):
        raise InputError(f"``row_weights`` must be one number for each of {count:,} rows, not {values.shape}.")
    if (odd := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))).size:
        raise InputError(f"``row_weights`` must be finite and at least 0, but row {odd[0] + 1} has {values[odd[0]]:g}.")
    if not values.any():
        raise InputError("``row_weights`` gives every row of a split the weight 0.")
    return values


def checked_marginals(marginals: ArrayLike, width: int, span: tuple[float, float] = (0, 1)) -> np.ndarray:
    means = np.asarray(marginals)
    if means.shape != (width,) or means.dtype.kind not in "biuf" or not ((means >= span[0]) & (means <= span[1])).all():
        kind = "probabilities" if span == (0, 1) else "means"
        raise InputError(f"``marginals`` must be {width} {kind}, one per visible unit.")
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
