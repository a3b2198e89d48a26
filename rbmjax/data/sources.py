"""The open tables of a data set's splits, each with the columns that are modelled."""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rbmjax._core.rows import checked_weights
from rbmjax.data.bits import unpacking
from rbmjax.data.columns import column_labels, kept_columns
from rbmjax.data.readers import open_table
from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.table import ReadOptions, Table, require_options_apply
from rbmjax.data.values import checked_values
from rbmjax.errors import InputError


@dataclasses.dataclass
class Source:
    """`table` is `file` itself, unless its bytes are unpacked into bits."""

    file: Table
    table: Table
    columns: list[int]

    @staticmethod
    def of(file: Table, drop: Sequence[str | int], packed: bool | int | None, must_exist: bool) -> "Source":
        kept = kept_columns(file, drop, must_exist)
        if not packed:
            return Source(file, file, kept)
        table = unpacking(file, kept, packed)
        return Source(file, table, list(range(table.width)))

    def labels(self, column: str | int | None) -> np.ndarray | None:
        return self.file.labels if column is None else column_labels(self.file, column)

    def column_weights(self, column: str | int) -> np.ndarray:
        value = Cells()
        numbers = [value[cell] for cell in column_labels(self.file, column, "row_weights")]
        return checked_weights(numbers, len(numbers))

    def describe(self, rows: int, unless_in: "Source | None" = None) -> str:
        said = unless_in.table.notes if unless_in else {}
        notes = [note for topic, note in self.table.notes.items() if said.get(topic) != note]
        row, column = ("sequences", "sites") if self.file.sequence_names else ("rows", "columns")
        size = f"{rows:,} {row} × {len(self.columns):,} {column}"
        return f"{Path(self.table.source).name} ({', '.join([size, *notes])})"


def open_other(split: str, path: str | Path, key: str | None, options: ReadOptions, train: Table) -> Table:
    """A test or validation table. Without a key of its own, it takes the training file's."""
    options = dataclasses.replace(options, numbering=train.numbering)
    try:
        other = open_table(path, options if key is None else dataclasses.replace(options, key=str(key)))
        require_options_apply(other, ReadOptions(key=key))
    except InputError as error:
        raise InputError(error.message.marked.replace("``key``", f"``{split}_key``")) from None
    if options.key is not None and other.source == train.source:
        raise InputError(f"{train.source} would be both the training and the {split} rows. Set ``{split}_key``.")
    return other


def is_weight_column(table: Table, asked: object) -> bool:
    """Whether `row_weights` names a column, and neither a file nor the rule of similarity."""
    if asked is None or asked == "similarity":
        return False
    if str(asked) in (table.names or ()) or str(asked).isdigit():
        return True
    if not Path(str(asked)).expanduser().is_file():
        raise InputError(f"``row_weights`` is {str(asked)!r}: not similarity, a file, or a column of {table.source}.")
    return False


def file_weights(path: str | Path, count: int) -> np.ndarray:
    """One number for each row: a vector in an .npy, or a table of one column or one row."""
    values = None
    with contextlib.suppress(ValueError):  # A vector is no table, so the readers of data would refuse it.
        values = np.asarray(np.lib.format.open_memmap(Path(path).expanduser(), "r"))
    if values is None:
        table = open_table(path, ReadOptions())
        values = np.concatenate(list(checked_values(table, kept_columns(table, (), must_exist=True))))
    if values.size != count or max(values.shape, default=1) != count:
        raise InputError(
            f"{path} holds {values.shape} numbers, but ``row_weights`` needs one for each of {count:,} rows."
        )
    return checked_weights(values.ravel(), count)
