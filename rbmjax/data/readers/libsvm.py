"""LIBSVM's sparse text: a label, then column:value pairs."""

import io
import re
from pathlib import Path

import numpy as np

from rbmjax.data.readers.arrays import sliceable_table
from rbmjax.data.readers.streams import encoding_of, text_lines
from rbmjax.data.readers.table import ReadOptions, Table
from rbmjax.errors import InputError

START = re.compile(rb"^[+-]?[\d.,]+[ \t]+(qid:\d+ )?\d+:[+-]?[\d.]+([ \t]+\d+:|[ \t\r]*$)", re.MULTILINE)


def read_libsvm(path: Path, options: ReadOptions) -> Table:
    """Columns count from 1 unless a 0 occurs. A test file is numbered as its training file, by `options.numbering`."""
    from sklearn.datasets import load_svmlight_file

    text = io.BytesIO("".join(text_lines(path, encoding_of(path))).encode())
    try:
        matrix, labels = load_svmlight_file(text, zero_based=True, multilabel=True)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: LIBSVM needs a label, then column:value in rising order ({error}).") from None
    low, high = matrix.indices.min(initial=1), matrix.indices.max(initial=0)
    numbering = options.numbering or range(low, high + 1)
    if low < numbering.start or high >= numbering.stop:
        raise InputError(
            f"{path} has columns {low} to {high}, but the training file only {numbering.start} to "
            f"{numbering.stop - 1}. Add the missing one to a training row, with the value 0."
        )
    matrix.resize(len(labels), numbering.stop)
    table = sliceable_table(str(path), matrix[:, numbering.start :], ReadOptions(max_cells=options.max_cells))
    table.labels = np.array([",".join(f"{label:.15g}" for label in own) for own in labels])
    table.numbering, table.options_used = numbering, ()
    table.notes["format"] = f"LIBSVM with columns from {numbering.start}, its labels kept apart"
    return table
