"""A table as typed columns, which is what a schema encodes. Files are read into this form by `rbmjax.data`."""

import contextlib
import dataclasses
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from rbmjax._core.rows import numeric_array, row_matrix
from rbmjax.errors import InputError

_MOST_SPELLINGS = 10_000
_TRUTHS = dict.fromkeys(("true", "yes", "t", "y"), 1.0) | dict.fromkeys(("false", "no", "f", "n"), 0.0)


def tidy(cell: object) -> str:
    """Without padding, and without the ' that our own files put before what a spreadsheet would run."""
    return re.sub(r"^'(?=[-+=@])", "", unicodedata.normalize("NFC", str(cell)).replace("\xa0", " ").strip())


def number_of(word: str) -> float:
    """NaN if it is missing, and infinity if it is other text."""
    with contextlib.suppress(ValueError):
        return math.inf if "_" in word else float(word.replace("\N{MINUS SIGN}", "-"))
    return _TRUTHS.get(word.lower(), math.inf) if word else math.nan


class Words:
    """One column. `numbers` has each distinct cell once, with its value as in `number_of`."""

    def __init__(self) -> None:
        self.numbers: dict[str, float] = {}
        self._places: dict[str, int] = {}
        self._blocks: list[np.ndarray] = []

    def add(self, cells: Any, numbers: np.ndarray | None = None) -> Self:
        """More rows. Their `numbers` are given if a reader has judged them already."""
        import pandas as pd

        places, distinct = pd.factorize(cells)
        words = [*map(tidy, distinct.tolist()), *[""] * bool(places.min() < 0)]
        values = np.array([number_of(word) for word in words])
        if numbers is not None:
            values[places] = numbers
        self.numbers.update(zip(words, values.tolist(), strict=True))
        own = [self._places.setdefault(word, len(self._places)) for word in words]
        self._blocks.append(np.array(own, np.min_scalar_type(len(self._places)))[places])
        return self

    def __len__(self) -> int:
        return sum(map(len, self._blocks))

    def by_row(self, for_each_word: Sequence | np.ndarray) -> np.ndarray:
        return np.asarray(for_each_word)[np.concatenate(self._blocks)]

    def text(self) -> np.ndarray:
        return self.by_row(np.array(list(self.numbers), object))

    def values(self) -> np.ndarray:
        return self.by_row(list(self.numbers.values()))

    def first_row(self, word: str) -> int:
        return int(self.by_row([own == word for own in self.numbers]).argmax())

    def hiding(self, is_hidden: np.ndarray) -> Self:
        return type(self)().add(np.where(is_hidden, "", self.text()), np.where(is_hidden, np.nan, self.values()))


class Entries(Words):
    """A column that may be words or numbers. Once it `is_crowded` with numbers, their spellings are not kept."""

    def __init__(self) -> None:
        super().__init__()
        self.is_crowded, self._values = False, list[np.ndarray]()

    def add(self, cells: Any, numbers: np.ndarray | None = None) -> Self:
        if numbers is None:
            numbers = numeric_array(cells) if cells.dtype.kind in "iuf" else Words().add(cells).values()
        self._values.append(np.array(numbers, np.float64))
        is_number = np.isfinite(numbers)
        self.is_crowded |= len(self.numbers) + len(np.unique(numbers[is_number])) > _MOST_SPELLINGS
        if self.is_crowded:
            cells, numbers = np.array(cells, object), np.where(is_number, 0.5, numbers)
            cells[is_number] = f"one of over {_MOST_SPELLINGS} numbers"
        return super().add(cells, numbers)

    def values(self) -> np.ndarray:
        return np.concatenate(self._values)


@dataclasses.dataclass(eq=False)
class Columns:
    """`cells` is a matrix of numbers, with NaN where one is missing, or for categories each column's `Words`."""

    # Where the settings are given that a message names.
    settings_place: ClassVar[str] = " in rbmjax.data.from_array"

    cells: Any
    names: Sequence[str] | None = None
    source: str = "The data"
    # Of a bare array of numbers, which may hold a model's own rows.
    array_type: np.dtype | None = None
    are_sequences: bool = False
    # Whether bits may be written as 0/255 or -1/1.
    has_any_spelling: bool = True
    notes: dict[str, str] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.cells[0] if isinstance(self.cells, list) else self.cells)

    @property
    def width(self) -> int:
        return len(self.cells) if isinstance(self.cells, list) else self.cells.shape[1]

    def label(self, column: int) -> str:
        return repr(self.names[column]) if self.names else str(column + 1)

    def key(self, column: int) -> str | int:
        """What a setting calls it."""
        return self.names[column] if self.names and self.names[column] else column + 1

    def column_of(self, key: str | int, setting: str) -> int:
        return column_among([str(self.key(column)) for column in range(self.width)], key, setting)

    def place(self, row: int, column: int) -> str:
        if self.are_sequences:
            return f"Sequence {row + 1}, site {column + 1}"
        return f"{self.source}, row {row + 1}, column {self.label(column)}"

    def removal(self, columns: Sequence[int]) -> str:
        """What to tell a user who is to leave these `columns` out."""
        return f"drop column {', '.join(map(self.label, columns))}"

    def as_missing(self, words: Sequence[str]) -> str:
        """What to tell a user for whom these `words` are missing cells."""
        return "replace it by NaN"

    def chosen(self, places: list[int]) -> "Columns":
        if places == list(range(self.width)):
            return self
        cells = [self.cells[place] for place in places] if isinstance(self.cells, list) else self.cells[:, places]
        return dataclasses.replace(self, cells=cells, names=self.names and [self.names[place] for place in places])

    def with_blank(self, column: int) -> Self:
        """With one more `column`, in which every cell is missing."""
        if isinstance(self.cells, list):
            blank = type(self.cells[0])().add(np.full(len(self), "", object))
            cells: Any = [*self.cells[:column], blank, *self.cells[column:]]
        else:
            cells = np.insert(self.cells.astype(np.float64), column, np.nan, axis=1)
        names = self.names and [*self.names[:column], "", *self.names[column:]]
        return dataclasses.replace(self, cells=cells, names=names)

    def hiding(self, is_hidden: np.ndarray) -> "Columns":
        """With those cells missing, whatever they held."""
        if not isinstance(self.cells, list):
            return dataclasses.replace(self, cells=np.where(is_hidden, np.nan, self.cells))
        cells = [own.hiding(hides) if hides.any() else own for own, hides in zip(self.cells, is_hidden.T, strict=True)]
        return dataclasses.replace(self, cells=cells)

    def without_words(self, missing: Sequence[str] | None) -> "Columns":
        """With the cells that hold one of these words, or its number, as missing ones. Arrays are left alone."""
        if not missing or self.array_type is not None:
            return self
        numbers = [number for word in missing if math.isfinite(number := number_of(word)) and not word.isalpha()]
        if not isinstance(self.cells, list):
            return self.hiding(np.isin(self.cells, numbers))
        found = [
            own.by_row([word in missing for word in own.numbers]) | np.isin(own.values(), numbers) for own in self.cells
        ]
        return self.hiding(np.column_stack(found))

    def known_numbers(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix with one of its own values in each gap, and where it has none."""
        values = self.cells
        if values.dtype.kind != "f" or np.isfinite(values).all():
            return values, np.broadcast_to(True, values.shape)
        for row, column in np.argwhere(np.isinf(values))[:1].tolist():
            remedy = "Drop any column of text, or set ``visible_units='mixed'``."
            raise InputError(f"{self.place(row, column)} is not a finite number. {remedy}")
        known = ~np.isnan(values)
        return np.where(known, values, next(iter(values[known]), 1)), known


def column_among(keys: Sequence[str], key: str | int, setting: str) -> int:
    """The place of the column that a `setting` names."""
    if tidy(key) not in keys:
        raise InputError(
            f"``{setting}`` names {str(key)!r}, which is no modelled column. Those are {listed(keys, 30)}."
        )
    return keys.index(tidy(key))


def listed(names: Sequence[object], most: int = 8) -> str:
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def are_sequences(data: Any) -> bool:
    is_flat = isinstance(data, list | tuple) or getattr(data, "ndim", None) == 1
    return is_flat and len(data) > 0 and all(isinstance(item, str) for item in data)


def is_table(data: Any) -> bool:
    """Whether it is more than a bare array: it has names, letters or a schema of its own."""
    return hasattr(data, "columns") or getattr(data, "schema", None) is not None or are_sequences(data)


def columns_of(data: Any, words: type[Words] | None = None, sites: int | None = None) -> Columns:
    """An array, a sparse matrix, a DataFrame or, as `words`, a list of sequences of so many `sites`."""
    if words and are_sequences(data):
        return _of_sequences([sequence.strip().upper().replace(".", "-") for sequence in data], sites)
    data = data.to_pandas() if hasattr(data, "to_pandas") else data
    if hasattr(data, "iloc") and data.ndim == 2 and data.size:
        return _of_cells([data.iloc[:, n] for n in range(data.shape[1])], list(map(tidy, data.columns)), words)
    with contextlib.suppress(ValueError):  # Ragged lists get their message below.
        data = np.asarray(data) if isinstance(data, list | tuple) else data
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _of_cells([data[name] for name in data.dtype.names], data.dtype.names, words)
    if isinstance(data, np.ndarray) and data.dtype.kind in "USO" and data.ndim == 2 and data.size:
        return _of_cells(list((data.astype(str) if data.dtype.kind == "S" else data).T), None, words)
    matrix = row_matrix(data, None)
    cells = [words().add(own * 1) for own in matrix.T] if words else matrix
    return Columns(cells, array_type=matrix.dtype, has_any_spelling=False)


def _of_cells(columns: list[Any], names: Sequence[str] | None, words: type[Words] | None) -> Columns:
    if words:
        return Columns([words().add(own) for own in columns], names)
    numbers = [numeric_array(own) if own.dtype.kind in "biuf" else Words().add(own).values() for own in columns]
    return Columns(np.column_stack(numbers), names)


def _of_sequences(sequences: list[str], sites: int | None) -> Columns:
    length = sites or len(sequences[0])
    for number, sequence in enumerate(sequences, 1):
        if len(sequence) != length:
            other = "the model" if sites else "sequence 1"
            raise InputError(f"Sequence {number} has {len(sequence)} letters, and {other} {length}. Align them first.")
    letters = np.array(sequences).view("U1").reshape(len(sequences), -1)
    return Columns([Words().add(site) for site in letters.T], are_sequences=True)
