"""Arrays as tables, whether they are in memory, sparse, or mapped from a file."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.table import BLOCK_CELLS, Block, ReadOptions, Table
from rbmjax.errors import InputError
from rbmjax.io.storage import require_within_limit


def sliceable_table(source: str, array: Any, options: ReadOptions) -> Table:
    """A NumPy array or a SciPy sparse matrix."""
    require_within_limit(source, array.shape, options.max_cells)
    is_sparse, names = hasattr(array, "tocsr"), array.dtype.names and list(array.dtype.names)
    if options.row_axis:
        if not -array.ndim <= options.row_axis < array.ndim:
            raise InputError(f"``row_axis={options.row_axis}``, but {source} has shape {array.shape}.")
        turned = options.row_axis % array.ndim
        array = (array.T if turned else array) if is_sparse else np.moveaxis(array, turned, 0)
    shape = (*array.shape, len(names)) if names else array.shape
    if 0 in shape:
        raise InputError(f"{source} is empty: its shape is {shape}.")
    if len(shape) < 2:
        raise InputError(f"{source} has shape {shape}, but data needs one row per sample: (rows, columns).")
    if array.dtype.kind not in "biufUS" and not names:
        raise InputError(f"{source} holds {array.dtype} values. Data must be real numbers or booleans.")
    array, width = array.tocsr() if is_sparse else array, math.prod(shape[1:])

    def blocks() -> Iterator[Block]:
        for start in range(0, shape[0], count := max(1, BLOCK_CELLS // width)):
            piece = array[start : start + count].toarray() if is_sparse else array[start : start + count]
            piece, cells = (structured_to_unstructured(piece) if names else piece).reshape(-1, width), None
            if piece.dtype.kind in "US":
                piece, cells = Cells(options.missing, options.has_words).parsed(piece.astype(str).tolist())
            yield Block(piece, range(start + 1, start + 1 + len(piece)), cells)

    sides = shape[1:] if len(shape) == 3 else tuple(side for side in shape[1:] if side > 1)
    image_shape = (sides[0], sides[1]) if len(sides) == 2 else None
    return Table(source, width, blocks, names, image_shape, options_used=("row_axis", "missing"))
