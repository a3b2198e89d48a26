"""What every reader returns, and the options that every reader takes."""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from rbmjax.errors import InputError, whole_number
from rbmjax.io.storage import MAX_CELLS

BLOCK_CELLS = 2**20
# A line's number, and its cells.
Line = tuple[int, list[str]]


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    key: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    skip_rows: int = 0
    row_axis: int | None = None
    max_cells: int = MAX_CELLS
    encoding: str | None = None
    # Whether a line of nothing but delimiters is a row whose every cell is missing.
    keeps_empty_rows: bool = False
    # The numbers of the columns, for a format that lists only those that are not 0.
    numbering: range | None = None
    # Whether cells are categories, and so may be words.
    has_words: bool = False
    # Whether some columns of such a table may be amounts, whose decimal mark must then be certain.
    has_amounts: bool = False
    # Whether blocks must hold their cells as text too, where a format has any.
    keeps_text: bool = False
    # The words for a missing cell, in place of the usual ones.
    missing: Sequence[str] | None = None
    decimal: str | None = None
    # Those of the model that the file is read for. They tell a header from a row, however few the rows are.
    names: Collection[str] = ()
    labels: Collection[str] = ()

    def __post_init__(self) -> None:
        self.__dict__["skip_rows"] = whole_number("skip_rows", self.skip_rows, 0)
        self.__dict__["max_cells"] = whole_number("max_cells", self.max_cells, 1)
        if self.row_axis is not None:
            self.__dict__["row_axis"] = whole_number("row_axis", self.row_axis)
        if self.header is not None and not isinstance(self.header, bool):
            raise InputError(f"``header`` must be true, false or null, not {self.header!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"``decimal`` must be '.' or ',', not {self.decimal!r}.")
        if self.missing is not None:
            self.__dict__["missing"] = tuple(map(str, np.atleast_1d(np.array(self.missing, object))))

    def for_kind(self, kind: str) -> "ReadOptions":
        """For a table of this `kind` of visible unit."""
        return dataclasses.replace(self, has_words=kind in ("categorical", "mixed"), has_amounts=kind == "mixed")


@dataclasses.dataclass(frozen=True)
class Block:
    """Consecutive rows as numbers. NaN is a missing cell, and infinity is one that is no number."""

    values: np.ndarray
    row_numbers: Sequence[int]
    # The same as text, where the format has any. Equal words share one string.
    cells: np.ndarray | None = None


@dataclasses.dataclass
class Table:
    """A file's cells. `blocks` may be called again, and adds to `notes` what it finds on the way."""

    source: str
    width: int
    blocks: Callable[[], Iterator[Block]]
    names: list[str] | None = None
    image_shape: tuple[int, int] | None = None
    index_columns: Sequence[int] = ()
    empty_columns: Sequence[int] = ()
    row_word: str = "row"
    dropped_columns: Sequence[int] = ()
    # The options that mean something for this format.
    options_used: tuple[str, ...] = ()
    notes: dict[str, str] = dataclasses.field(default_factory=dict)
    # For text and sheets: every numbered line as cells, titles and comments included.
    lines: Callable[[], Iterator[Line]] | None = None
    delimiter: str = ","
    # The decimal mark that its cells have shown, and the words for a missing cell if they were given.
    decimal: str = "."
    missing: Sequence[str] | None = None
    # For a format that has them apart from its columns.
    labels: np.ndarray | None = None
    numbering: range | None = None
    # Only an alignment has these: the names of its sequences.
    sequence_names: list[str] | None = None

    def column_label(self, column: int) -> str:
        return repr(self.names[column]) if self.names and self.names[column] else str(column + 1)


def require_options_apply(table: Table, options: ReadOptions) -> None:
    """An option that was ignored would leave the user believing in rows that were not read."""
    for name in ("key", "header", "delimiter", "skip_rows", "row_axis", "encoding", "decimal", "missing"):
        if getattr(options, name) and name not in table.options_used:
            raise InputError(f"``{name}`` does not apply to a file such as {table.source}. Leave it out.")


def choose_key(source: object, available: Sequence[str], key: str | None, kind: str) -> str:
    listed = ", ".join(available[:20]) + (", ..." if len(available) > 20 else "")
    if not available:
        raise InputError(f"{source} is empty: it holds no {kind}.")
    if key is None and len(available) > 1:
        raise InputError(f"{source} holds several {kind}s: {listed}. Choose one with ``key``.")
    if key is not None and key not in available:
        raise InputError(f"{source} has no {kind} {key!r}. ``key`` may be: {listed}.")
    return key or available[0]
