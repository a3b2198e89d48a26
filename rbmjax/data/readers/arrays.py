"""Arrays as tables, whether they are in memory, sparse, or still in a stream."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.table import BLOCK_CELLS, Block, ReadOptions, Table
from rbmjax.errors import InputError
from rbmjax.io.storage import require_within_limit

Pieces = Callable[[int], Iterator[np.ndarray]]


def _table(source: str, shape: tuple[int, ...], dtype: np.dtype, pieces: Pieces, options: ReadOptions) -> Table:
    """`pieces(count)` yields the array `count` rows at a time."""
    require_within_limit(source, shape, options.max_cells)
    names = list(dtype.names) if dtype.names else None
    if names:
        shape = (*shape, len(names))
    if 0 in shape:
        raise InputError(f"{source} is empty: its shape is {shape}.")
    if len(shape) < 2:
        raise InputError(f"{source} has shape {shape}, but data needs one row per sample: (rows, columns).")
    if dtype.kind not in "biufUSV" or (dtype.kind == "V" and not names):
        raise InputError(f"{source} holds {dtype} values. Data must be real numbers or booleans.")
    width, cells = math.prod(shape[1:]), Cells()

    def blocks() -> Iterator[Block]:
        first = 1
        for piece in pieces(max(1, BLOCK_CELLS // width)):
            piece = (structured_to_unstructured(piece) if names else piece).reshape(len(piece), width)
            text = piece.astype(str).tolist() if piece.dtype.kind in "US" else None
            yield Block(piece if text is None else cells.matrix(text, width), range(first, first + len(piece)), text)
            first += len(piece)

    sides = shape[1:] if len(shape) == 3 else tuple(side for side in shape[1:] if side > 1)
    image_shape = (sides[0], sides[1]) if len(sides) == 2 else None
    return Table(source, width, blocks, names, image_shape, options_used=("row_axis",))


def sliceable_table(source: str, array: Any, options: ReadOptions) -> Table:
    """A NumPy array, a SciPy sparse matrix or an HDF5 data set."""
    require_within_limit(source, array.shape, options.max_cells)
    is_sparse = hasattr(array, "tocsr")
    if options.row_axis:
        if not -array.ndim <= options.row_axis < array.ndim:
            raise InputError(f"``row_axis={options.row_axis}``, but {source} has shape {array.shape}.")
        turned = options.row_axis % array.ndim
        array = (array.T if turned else array) if is_sparse else np.moveaxis(array[...], turned, 0)
    if is_sparse and array.ndim == 2:
        array = array.tocsr()

    def pieces(count: int) -> Iterator[np.ndarray]:
        for start in range(0, array.shape[0], count):
            piece = array[start : start + count]
            if np.ma.is_masked(piece):
                piece = np.ma.filled(piece.astype(float), np.nan)
            yield piece.toarray() if is_sparse else piece

    return _table(source, array.shape, array.dtype, pieces, options)


def streamed_table(
    source: str,
    opener: Callable[[], contextlib.AbstractContextManager[IO[bytes]]],
    offset: int,
    shape: tuple[int, ...],
    dtype: np.dtype,
    options: ReadOptions,
    fortran_order: bool = False,
) -> Table:
    """Raw values that start at `offset`. They are read a block at a time, unless the rows are not contiguous."""

    def pieces(count: int, shape: tuple[int, ...] = shape) -> Iterator[np.ndarray]:
        row_bytes = math.prod(shape[1:]) * dtype.itemsize
        with opener() as stream:
            stream.read(offset)
            for start in range(0, shape[0], count):
                rows = min(count, shape[0] - start)
                if len(raw := stream.read(rows * row_bytes)) < rows * row_bytes:
                    raise InputError(
                        f"{source} is truncated: it ends before the {shape} values that its header declares."
                    )
                yield np.frombuffer(raw, dtype).reshape(rows, *shape[1:])
            if stream.read(1):  # Reading to the end also makes zip and gzip verify their checksums.
                raise InputError(
                    f"{source} goes on after the {shape} values that its header declares: it is corrupt, "
                    "or holds several arrays."
                )

    table = _table(source, shape, dtype, pieces, options)
    if not (fortran_order or options.row_axis):
        return table
    (whole,) = pieces(1, (1, math.prod(shape)))
    return sliceable_table(source, whole.reshape(shape, order="F" if fortran_order else "C"), options)
