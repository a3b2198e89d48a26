"""LIBSVM's sparse text: a label, then column:value pairs."""

import re
from pathlib import Path

import numpy as np

from rbmjax.data.readers.arrays import sliceable_table
from rbmjax.data.readers.delimited import delimited_lines
from rbmjax.data.readers.table import ReadOptions, Table
from rbmjax.errors import InputError

_START = re.compile(rb"^[+-]?[\d.,]+[ \t]+(qid:\d+ )?\d+:[+-]?[\d.]+([ \t]+\d+:|[ \t\r]*$)", re.MULTILINE)
_PAIR = re.compile(r"(\d+):([+-]?[\d.]+(?:[eE][+-]?\d+)?)")


def is_libsvm(start: bytes) -> bool:
    return bool(_START.search(start))


def read_libsvm(path: Path, options: ReadOptions) -> Table:
    """Columns count from 1 unless a 0 occurs. A test file is numbered as its training file, by `options.numbering`."""
    import scipy.sparse

    labels, entries = list[str](), []
    for number, cells in delimited_lines(path, ReadOptions(delimiter="space", max_cells=options.max_cells)).lines():
        if not (words := " ".join(cells).partition("#")[0].split()):
            continue
        pairs = [_PAIR.fullmatch(word) for word in words[1:] if not word.startswith("qid:")]
        own = {int(pair[1]): float(pair[2]) for pair in pairs if pair}
        if ":" in words[0] or len(own) < len(pairs):
            raise InputError(f"{path}, line {number}: LIBSVM needs a label, then column:value for distinct columns.")
        entries += [(len(labels), column, value) for column, value in own.items()]
        labels.append(words[0])
    if not entries:
        raise InputError(f"{path} has no column:value pairs.")
    rows, columns, values = (np.array(part) for part in zip(*entries, strict=True))
    numbering = options.numbering or range(min(columns.min(), 1), columns.max() + 1)
    if columns.min() < numbering.start or columns.max() >= numbering.stop:
        raise InputError(
            f"{path} has columns {columns.min()} to {columns.max()}, but the training file only {numbering.start} to "
            f"{numbering.stop - 1}. Add the missing one to a training row, with the value 0."
        )
    matrix = scipy.sparse.coo_array((values, (rows, columns - numbering.start)), (len(labels), len(numbering)))
    table = sliceable_table(str(path), matrix, ReadOptions(max_cells=options.max_cells))
    table.labels, table.numbering, table.options_used = np.array(labels), numbering, ()
    table.notes["format"] = f"LIBSVM with columns from {numbering.start}, its labels kept apart"
    return table
