"""Tables in which each column has its own kind."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from rbmjax.errors import InputError
from rbmjax.schema.bins import Bins
from rbmjax.schema.coding import Coding
from rbmjax.schema.columns import Columns, Entries
from rbmjax.schema.inference import NO_NUMBER, column_kinds
from rbmjax.schema.labels import MOST_VALUES, Values, codes_of_words, refuse_unseen, values_of
from rbmjax.units.categorical import Categorical

_NAMED_COLUMNS = 30


@dataclasses.dataclass(frozen=True)
class Mixed(Coding):
    """Each of the `columns` is its labels, or the `Bins` of its numbers. A code is a place among those.

    The table's own form is its *uncut* matrix, of numbers and of labels' codes, with NaN where a cell is missing.
    """

    column_type, alphabet = Entries, ""
    kind: str = "mixed"
    columns: tuple[Values | Bins, ...] = ()

    def __post_init__(self) -> None:
        self.__dict__["columns"] = tuple(Bins(**own) if isinstance(own, dict) else own for own in self.columns)

    @classmethod
    def inferred(cls, splits: Sequence[Columns], kinds: Mapping | None, gap_words: Sequence[str] = ("?",)) -> Self:
        """With the labels of all `splits`, and the bins of the first. `gap_words` are no labels."""
        train, columns = splits[0], list[Values | Bins]()
        for column, kind in enumerate(column_kinds(train, {} if kinds is None else kinds, gap_words)):
            if kind == "numeric":
                columns.append(_bins_of(_numbers(train, column), train, column))
                continue
            if train.cells[column].is_crowded:
                raise InputError(
                    f"Column {train.label(column)} has too many values for categories: {train.removal([column])}."
                )
            columns.append(labels := values_of(splits, column, gap_words=gap_words, most=MOST_VALUES))
            if kind == "binary" and len(labels) > 2:
                raise InputError(
                    f"``kinds`` calls column {train.label(column)} binary, but it has {len(labels)} values."
                )
        return cls(columns=tuple(columns))

    @property
    def kinds(self) -> list[str]:
        return [
            "numeric" if isinstance(own, Bins) else "binary" if len(own) == 2 else "categorical" for own in self.columns
        ]

    @functools.cached_property
    def values(self) -> tuple[Values, ...]:
        """What each code stands for."""
        return tuple(own.names if isinstance(own, Bins) else own for own in self.columns)

    @functools.cached_property
    def bins(self) -> dict[int, Bins]:
        return {column: own for column, own in enumerate(self.columns) if isinstance(own, Bins)}

    def layer(self, width: int) -> Categorical:
        return Categorical(tuple(tuple(range(len(own))) for own in self.values), coding=self)

    def learned(self, columns: Columns, training_rows: Any = slice(None)) -> Self:
        uncut = self.uncut(columns)
        bins = {column: _bins_of(uncut[training_rows, column], columns, column) for column in self.bins}
        return type(self)(columns=tuple(bins.get(column, own) for column, own in enumerate(self.columns)))

    def uncut(self, columns: Columns) -> np.ndarray:
        if isinstance(columns.cells, np.ndarray):
            return columns.cells
        uncut = np.empty((len(columns), columns.width))
        for column, own in enumerate(self.columns):
            uncut[:, column] = _numbers(columns, column) if isinstance(own, Bins) else self._codes(columns, column)
            if np.isinf(uncut[:, column]).any():
                refuse_unseen(columns, column, uncut[:, column], self.values[column])
        return uncut

    def unseen(self, columns: Columns) -> np.ndarray:
        is_unseen = super().unseen(columns)
        for column in set(range(columns.width)) - self.bins.keys():
            is_unseen[:, column] = np.isinf(self._codes(columns, column))
        return is_unseen

    def encode(self, columns: Columns, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        uncut = self.uncut(columns)
        rows, known = np.zeros(uncut.shape, self.layer(columns.width).codes.dtype), ~np.isnan(uncut)
        for column, cells in enumerate(uncut.T):
            cells = cells[known[:, column]]
            rows[known[:, column], column] = self.bins[column].encode(cells) if column in self.bins else cells
        columns.notes["values"] = self._described(columns)
        return rows, known

    def log_density(self, uncut: np.ndarray) -> np.ndarray:
        """For each row, what its known numbers add to the log-probability of its codes."""
        total = np.zeros(len(uncut))
        for column, bins in self.bins.items():
            known = ~np.isnan(uncut[:, column])
            total[known] += bins.log_density(uncut[known, column])
        return total

    def decode(self, rows: np.ndarray, seed: Any = 0) -> np.ndarray:
        """Each number is drawn from its bin, by `seed`."""
        uncut, generator = np.array(rows, np.float64), np.random.default_rng(seed)
        for column, bins in self.bins.items():
            known = ~np.isnan(uncut[..., column])
            uncut[known, column] = bins.draw(uncut[known, column].astype(int), generator)
        return self.cells_of(uncut)

    def cells_of(self, uncut: np.ndarray) -> np.ndarray:
        """As Python's own numbers and words, with None where one is missing."""
        cells = np.full(uncut.shape, None)
        for column, own in enumerate(self.columns):
            known = ~np.isnan(uncut[..., column])
            numbers = uncut[known, column]
            if isinstance(own, Bins):
                cells[known, column] = numbers.astype(np.int64) if own.is_whole and not (numbers % 1).any() else numbers
            else:
                cells[known, column] = np.array(own, object)[numbers.astype(int)]
        return cells

    def _codes(self, columns: Columns, column: int) -> np.ndarray:
        return codes_of_words(columns, column, {str(label): code for code, label in enumerate(self.values[column])})

    def _described(self, columns: Columns) -> str:
        places = {kind: [n for n, own in enumerate(self.kinds) if own == kind] for kind in sorted(set(self.kinds))}
        if columns.width > _NAMED_COLUMNS:
            return ", ".join(f"{len(own)} {kind}" for kind, own in places.items())
        return ", ".join(f"{kind} [{', '.join(str(columns.key(n)) for n in own)}]" for kind, own in places.items())


def _bins_of(numbers: np.ndarray, columns: Columns, column: int) -> Bins:
    if np.isnan(numbers).all():
        raise InputError(
            f"Column {columns.label(column)} has no value in any training row: {columns.removal([column])}."
        )
    return Bins.of(numbers[~np.isnan(numbers)])


def _numbers(columns: Columns, column: int) -> np.ndarray:
    cells: Entries = columns.cells[column]
    for word, number in cells.numbers.items():
        is_word = math.isinf(number) or (word.isalpha() and not math.isnan(number))  # A reader takes T or yes for 1.
        if is_word and word.lower() not in NO_NUMBER:
            raise InputError(
                f"{columns.place(cells.first_row(word), column)} is {word[:40]!r}, but that column holds finite "
                f"numbers. Mend it or, if it means a missing cell, {columns.as_missing([word])}."
            )
    numbers = cells.values()
    return np.where(np.isinf(numbers), np.nan, numbers)
