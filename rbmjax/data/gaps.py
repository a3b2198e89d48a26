"""A table with empty cells: reading it, and giving it back with other cells in their place."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from rbmjax._core.rows import unpack_rows
from rbmjax._core.words import value_of
from rbmjax.data.alphabets import GAP, ambiguous_letters
from rbmjax.data.bits import packed_bits
from rbmjax.data.categories import Words
from rbmjax.data.columns import kept_columns, matched_columns
from rbmjax.data.readers import open_table
from rbmjax.data.readers.table import ReadOptions, Table, require_options_apply
from rbmjax.data.values import checked_values
from rbmjax.errors import InputError
from rbmjax.units.base import Units
from rbmjax.units.binary import Binary
from rbmjax.units.categorical import Categorical
from rbmjax.units.two_valued import TwoValued


@dataclasses.dataclass(frozen=True)
class GappyTable:
    """`rows` and `known` are in the model's column order; `columns` gives each one's place in the file."""

    table: Table
    columns: list[int]
    row_numbers: list[int]
    rows: np.ndarray
    known: np.ndarray
    units: Units

    def filled(self, rows: np.ndarray) -> Iterator[list[str]]:
        """The file's lines with each gap filled from `rows`, in its column's own spelling."""
        if isinstance(self.units, TwoValued):
            spellings = np.array([[own[0], own[1]] for own in self._spellings()])
            text = spellings[np.arange(len(spellings)), (rows > 0).astype(int)]
        else:
            text = self.units.words(rows) if isinstance(self.units, Categorical) else np.char.mod("%.6g", rows)
        return self._lines(lambda row, unit, cell: cell if self.known[row, unit] else str(text[row, unit]))

    def with_probabilities(self, means: np.ndarray) -> Iterator[list[str]]:
        """Of a 1 or, in a categorical column, of its most probable value."""
        units = self.units
        shares = np.asarray(units.by_site(means, 0)).max(-1) if isinstance(units, Categorical) else means
        shares = units.bits(shares) if isinstance(units, TwoValued) else shares
        return self._lines(lambda row, unit, _: f"{shares[row, unit]:.4g}")

    def _lines(self, replace: Callable[[int, int, str], str]) -> Iterator[list[str]]:
        row_of = {number: row for row, number in enumerate(self.row_numbers)}
        for number, cells in _all_lines(self.table):
            if number in row_of:
                cells = cells + [""] * (max(self.columns) + 1 - len(cells))
                for unit, place in enumerate(self.columns):
                    cells[place] = replace(row_of[number], unit, cells[place])
            yield cells

    def _spellings(self) -> list[dict[int, str]]:
        found: list[dict[int, str]] = [{} for _ in self.columns]
        firsts: dict[int, list[tuple[int, int]]] = {}
        for bit in (0, 1):
            matches = self.known & ((self.rows > 0) == bit)
            for unit in np.flatnonzero(matches.any(0)).tolist():
                firsts.setdefault(self.row_numbers[matches[:, unit].argmax()], []).append((unit, bit))
        for number, cells in _all_lines(self.table):
            for unit, bit in firsts.get(number, ()):
                found[unit][bit] = cells[self.columns[unit]].strip()
        anywhere = {0: f"{self.units.span[0]}", 1: "1"} | {
            bit: cell for own in reversed(found) for bit, cell in own.items()
        }
        return [anywhere | own for own in found]


def read_gappy_table(
    path: str | Path,
    options: ReadOptions,
    drop: Sequence[str | int],
    names: Sequence[str] | None,
    size: int,
    units: Units | None = None,
) -> GappyTable | None:
    """The table, for a model with these column `names` and `size` visible `units`; or None if no cell is missing."""
    units = units or Binary()
    width, has_words = units.columns(size), isinstance(units, Categorical)
    table = open_table(path, dataclasses.replace(options, keeps_empty_rows=True, has_words=has_words))
    require_options_apply(table, options)
    kept = kept_columns(table, drop, must_exist=True)
    if len(kept) + len(table.empty_columns) == width:  # Those are no margins, but columns with nothing known.
        table.empty_columns = ()
        kept = kept_columns(table, drop, must_exist=True)
    if names and table.names and set(names) <= set(table.names):  # Ids and labels ride along.
        kept = [place for place in kept if table.names[place] in names]
    if len(kept) != width and table.names and not any(char.isalpha() for char in "".join(table.names)):
        raise InputError(
            f"{table.source} has {len(kept)} columns, but the model has {width}. If its first row is data, set "
            "``header=False``."
        )
    table.dropped_columns = [place for place in range(table.width) if place not in kept]
    columns = matched_columns(table, kept, names, width, "the model")

    if isinstance(units, Categorical):
        return _gappy_words(Words.of(table, columns), units)
    blocks = list(table.blocks())
    if not blocks:
        raise InputError(f"{table.source} is empty: it has no rows of data.")
    values = np.concatenate([block.values[:, columns] for block in blocks])
    if (known := ~np.isnan(values)).all():
        return None
    # Any known value in the gaps lets the usual checks of the coding run.
    filler = next(iter(values[np.isfinite(values)]), 0)
    stopped = [dataclasses.replace(block, values=_stopped(block.values, columns, filler)) for block in blocks]
    whole = dataclasses.replace(table, blocks=lambda: iter(stopped))
    if isinstance(units, TwoValued):
        rows = units.checked_rows(unpack_rows(packed_bits(whole, columns, None, 0), width) * known)
    else:
        rows = units.checked_rows(np.concatenate(list(checked_values(whole, columns))))
    numbers = [number for block in blocks for number in block.row_numbers]
    return GappyTable(table, columns, numbers, rows, known, units)


def _gappy_words(words: Words, units: Categorical) -> GappyTable | None:
    """In sequences, it is the ambiguous letters that are missing. A gap is a letter like any other."""
    cells = words.cells.astype(str)
    if units.alphabet:
        known = ~ambiguous_letters(cells, units.alphabet.lstrip(GAP), words.place)
    else:
        distinct, inverse = np.unique(cells, return_inverse=True)
        known = np.array([value_of(cell) is not None for cell in distinct.tolist()])[inverse].reshape(cells.shape)
    if known.all():
        return None
    stopped = dataclasses.replace(words, cells=np.where(known, cells, [str(own[0]) for own in units.values]))
    return GappyTable(words.table, words.columns, words.row_numbers, stopped.codes(units), known, units)


def _stopped(values: np.ndarray, columns: list[int], filler: float) -> np.ndarray:
    values = values.copy()
    values[:, columns] = np.where(np.isnan(values[:, columns]), filler, values[:, columns])
    return values


def _all_lines(table: Table) -> Iterator[tuple[int, list[str]]]:
    if table.lines is not None:
        yield from table.lines()
        return
    for block in table.blocks():
        text = np.char.mod("%.17g", block.values) if block.cells is None else np.asarray(block.cells, str)
        yield from zip(block.row_numbers, text.tolist(), strict=True)
