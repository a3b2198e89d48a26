"""A grid of text cells as a table. Delimited text and spreadsheets share this."""

import collections
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from rbmjax.data.readers.cells import TRUTHS, Cells, distinct_cells, typed
from rbmjax.data.readers.layout import Layout
from rbmjax.data.readers.table import BLOCK_CELLS, Block, Line, ReadOptions, Table
from rbmjax.errors import InputError

SAMPLE_LINES = 200


def grid_table(source: str, lines: Callable[[], Iterator[Line]], options: ReadOptions, delimiter: str | None) -> Table:
    """A sheet has no `delimiter`."""
    layout = Layout(source, _sample(lines(), options.skip_rows), options, splits_words=delimiter == " ")

    def blocks() -> Iterator[Block]:
        rows, numbers = _rows(table, layout, lines()), _Numbers(table, options)
        while batch := list(itertools.islice(rows, max(1, BLOCK_CELLS // (table.width + 16)))):
            yield numbers.block([number for number, _ in batch], *distinct_cells([cells for _, cells in batch]))

    table = Table(source, layout.width, blocks, layout.names, None, layout.index_columns, layout.empty_columns)
    table.lines, table.options_used = lines, ("header", "skip_rows", "decimal", "missing")
    if delimiter is not None:
        table.row_word, table.delimiter = "line", delimiter
    if layout.titles:
        table.notes["titles"] = f"{layout.titles} title {table.row_word}(s) skipped"
    table.notes["header"] = "no header" if layout.names is None else "a header"
    return table


def _sample(lines: Iterator[Line], skip_rows: int) -> list[Line]:
    """The first lines that are not blank: enough to get past any comments, and fewer of a wide table."""
    sample, plain = [], 0
    for number, cells in lines:
        if number > skip_rows and any(map(str.strip, cells)):
            sample.append((number, list(map(typed, cells))))
            plain += not cells[0].startswith("#") or len(sample) > 25 * SAMPLE_LINES
            if plain >= SAMPLE_LINES or (plain >= 8 and plain * len(cells) > BLOCK_CELLS // 4):
                break
    return sample


def _rows(table: Table, layout: Layout, lines: Iterator[Line]) -> Iterator[Line]:
    """The lines that are rows. One may differ from the others by trailing delimiters, and by nothing else."""
    width, skipped = table.width, collections.Counter(blank=0, comment=layout.top_comments)
    for number, cells in itertools.dropwhile(lambda line: line[0] <= layout.last_top_line, lines):
        if not any(map(str.strip, cells)) and not (layout.keeps_blank_rows and len(cells) == width > 1):
            skipped["blank"] += 1
        elif cells[0].startswith("#") and layout.is_comment(list(map(typed, cells))):
            skipped["comment"] += 1
        elif len(cells) == width:
            yield number, cells
        elif not any(map(str.strip, cells[width:])) and set(range(len(cells), width)) <= set(layout.empty_columns):
            yield number, (cells + [""] * width)[:width]
        else:
            raise InputError(
                f"{table.source}, {table.row_word} {number}: {len(cells)} cell(s), where the other rows have {width}. "
                "Mend or remove it; ``skip_rows`` passes over lines at the top, and ``delimiter`` names the delimiter. "
                "Save decimal commas with ; between cells."
            )
    table.notes |= {kind: f"{count:,} {kind} {table.row_word}(s) skipped" for kind, count in (+skipped).items()}


class _Numbers:
    """Turns cells into numbers. What 1.250 or N means depends on the rest of its column, as read so far."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table, self._options, self._cells = table, options, Cells(options.missing, options.has_words)
        # For each column, whether it has shown a decimal point, a decimal comma, a zero and an N.
        self._shown = np.zeros((4, table.width), bool)

    def block(self, numbers: list[int], words: list[str], codes: np.ndarray) -> Block:
        table, cells = self._table, np.array(words, object)[codes]
        point, comma = np.array(list(map(self._cells.readings, words))).T
        signs = (np.isfinite(point) & np.isinf(comma), np.isinf(point) & np.isfinite(comma))
        signs += ((point == 0) & ~np.signbit(point), (point == 0) & np.signbit(point))  # type: ignore[assignment]
        is_read = ~np.isin(range(table.width), [*table.dropped_columns, *table.index_columns])
        self._shown |= np.array([_columns_with(sign, codes) for sign in signs]) & is_read
        has_commas = self._shown[1].any() and not self._shown[0].any()
        table.decimal = self._options.decimal or ("," if has_commas else ".")
        values = np.where(np.isinf(point), comma, point)[codes]
        is_open = np.isfinite(point) & np.isfinite(comma) & (point != comma)
        for column in np.flatnonzero(_columns_with(is_open, codes) & is_read).tolist():
            rows = np.flatnonzero(is_open[codes[:, column]])
            if self._decimal_mark(column, cells[:, column], rows[0], numbers[rows[0]]) == ",":
                values[rows, column] = comma[codes[rows, column]]
        if not self._options.has_words and any(word.lower() in TRUTHS for word in words):
            table.notes["words"] = "true/yes → 1 and false/no → 0"
            for column in np.flatnonzero(self._shown[2] & self._shown[3]).tolist():
                raise InputError(
                    f"{table.source}: column {table.column_label(column)} has N among zeros, where it could mean no or "
                    "missing. Write 0 for no, and fill in or remove what is missing."
                )
        return Block(values, numbers, cells)

    def _decimal_mark(self, column: int, cells: np.ndarray, row: int, number: int) -> str:
        """For a column with a cell such as 2,367: the mark that it shows elsewhere, or else the one the table shows."""
        table = self._table
        if self._options.decimal:
            return self._options.decimal
        for has_point, has_comma in (self._shown[:2, column], np.any(self._shown[:2], axis=1)):
            if has_point != has_comma:
                return "." if has_point else ","
        usual = "," if table.delimiter == ";" else "."
        # Beside 914, the cell 1.250 is likelier to be a thousand. A comma between cells says that it is not.
        has_hundreds = table.delimiter != "," and any(len(cell) == 3 and cell.isdigit() for cell in cells)
        if (self._options.has_words and not self._options.has_amounts) or (usual in cells[row] and not has_hundreds):
            return usual
        raise InputError(
            f"{table.source}, {table.row_word} {number}, column {table.column_label(column)}: {cells[row]!r} could "
            "have decimals or thousands. Name the file's decimal mark: ``decimal='.'`` or ``decimal=','``."
        )


def _columns_with(is_wanted: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return is_wanted[codes].any(0) if is_wanted.any() else np.zeros(codes.shape[1], bool)
