"""Finding the table in a grid of text cells: its title rows, header, index and empty margins."""

import collections
import dataclasses
import math
import re
import unicodedata
from collections.abc import Callable, Generator

from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.comments import Comments, commented_names
from rbmjax.errors import InputError

Line = tuple[int, list[str]]
LineReader = Callable[[], Generator[Line, None, None]]
_BIT_VALUES = (0, 1, -1, 255)
_UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?)?")


@dataclasses.dataclass(frozen=True)
class Layout:
    first_data_line: int
    width: int
    names: list[str] | None
    title_lines: int
    index_columns: list[int]
    empty_columns: list[int]
    # The last line above the data that is not blank, or 0.
    last_top_line: int = 0
    top_comments: int = 0


def is_blank(cells: list[str]) -> bool:
    return not any(cell.strip() for cell in cells)


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that trailing delimiters leave."""
    return cells[: max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=0)]


def find_layout(source: str, lines: list[Line], header: bool | None, splits_words: bool, comments: Comments) -> Layout:
    """`lines` are the first that are not blank. A row that could be data is never passed over.

    `splits_words` says that spaces delimit, so that a title may have any number of cells.
    """
    plain = [line for line in lines if line[1] not in comments]
    if not plain:
        raise InputError(f"{source} is empty: it has no rows of data.")
    grid = _Grid(source, plain)
    names, titles = None, 0
    for _, cells in plain:
        if header is not False and (names := grid.header_in(titles, is_certain=header is True)):
            break
        if not grid.is_title(cells):
            break
        titles += 1
    while names is None and comments.keeps_bare_ids and titles and len(plain[titles - 1][1]) == grid.width:
        titles -= 1  # An id with nothing known, above other ids.
    rows = plain[titles + (names is not None) :]
    if not rows or not grid.numeric:
        raise InputError(
            f"{source} has no rows of numbers. If it has a delimiter that was missed, set ``delimiter``; "
            "if its cells are words, ``visible_units='categorical'``."
        )
    top_comments = [line for line in lines if line[0] < rows[0][0] and line[1] in comments]
    if names is None and titles and not splits_words and grid.is_misfit_header(plain[titles - 1][1]):
        rows = plain[titles - 1 :]  # Reading it as a row reports it as ragged.
    above = max((number for number, _ in lines if number < rows[0][0]), default=0)
    if names is None and header is not False and top_comments and top_comments[-1][0] == above:
        names = commented_names(top_comments[-1][1], grid.width)
        top_comments = top_comments[:-1] if names else top_comments
    elif names and names[0].startswith("#"):
        names = commented_names(names, grid.width)
    return dataclasses.replace(grid.describe(rows, names, titles), last_top_line=above, top_comments=len(top_comments))


class _Grid:
    """What the later rows of a sample say about the columns."""

    def __init__(self, source: str, lines: list[Line]) -> None:
        self.source, self.lines, self.value = source, lines, Cells()
        with_numbers = [cells for _, cells in lines if any(math.isfinite(self.value[cell]) for cell in cells)]
        candidates = with_numbers or [cells for _, cells in lines]
        self.width = collections.Counter(map(len, candidates)).most_common(1)[0][0]
        full = [cells for cells in candidates if len(cells) == self.width]
        self.body = full[len(full) // 2 :][:20]
        self.numeric = [
            column
            for column in range(self.width)
            if any(math.isfinite(self.value[cells[column]]) for cells in self.body)
        ]

    def _in_numeric_columns(self, cells: list[str]) -> list[str]:
        return [cells[column] for column in self.numeric if column < len(cells)]

    def _is_bit(self, cell: str) -> bool:
        # A lone y or f is more likely a column's name.
        return self.value[cell] in _BIT_VALUES and not (len(cell.strip()) == 1 and cell.strip().isalpha())

    def is_title(self, cells: list[str]) -> bool:
        values = [self.value[cell] for cell in cells if cell.strip()]
        numbers = sum(map(math.isfinite, values))
        has_only_bits = len(values) > 1 and all(math.isnan(value) or value in _BIT_VALUES for value in values[1:])
        if len(cells) == self.width and (len(values) >= len(self.numeric) or has_only_bits):
            return False
        has_misplaced_text = any(math.isinf(self.value[cell]) for cell in self._in_numeric_columns(cells))
        return math.isinf(values[0]) and (has_misplaced_text or not numbers or len(cells) < self.width / 2)

    def is_misfit_header(self, cells: list[str]) -> bool:
        return len(cells) >= max(3, self.width - 2) and all(cell.strip() for cell in cells)

    def _aligned(self, names: list[str], later: list[list[str]]) -> list[str] | None:
        """`names` with one cell per column, or None if they cannot be this table's names."""
        used = max(len(_trimmed(row)) for row in self.body)
        lacks_index_name = len(_trimmed(names)) == used - 1 and len(names) < self.width and names[0].strip()
        if lacks_index_name and later and self._is_index([row[0] for row in later]):
            names = ["", *names]  # R's write.table leaves that name out.
        if len(_trimmed(names)) > self.width or len(names) < used:
            return None
        return (names + [""] * self.width)[: self.width]

    def header_in(self, position: int, is_certain: bool) -> list[str] | None:
        """The names in a line, if it is a header."""
        later = [row for _, row in self.lines[position + 1 :] if len(row) == self.width]
        if (cells := self._aligned(self.lines[position][1], later)) is None:
            return None
        above_numbers = self._in_numeric_columns(cells)
        filled = [cell for cell in above_numbers if cell.strip()]
        if not filled or (not above_numbers[-1].strip() and 2 * len(filled) <= len(above_numbers)):
            return None  # A title, padded with delimiters.
        texts = sum(math.isinf(self.value[cell]) for cell in filled)
        is_text = 2 * texts >= len(filled) and not any(map(self._is_bit, filled))
        is_words_above_digits = all(map(self._is_word, filled)) and not any(
            self._is_word(cell) for row in self.body for cell in self._in_numeric_columns(row)
        )
        return cells if is_certain or is_text or is_words_above_digits or self._is_numbering(cells, later) else None

    def _is_word(self, cell: str) -> bool:
        return cell.strip().isalpha() and not math.isnan(self.value[cell])

    def _is_numbering(self, cells: list[str], later: list[list[str]]) -> bool:
        """pandas names columns 0, 1, 2 and so on unless told otherwise."""
        names = [cell.strip() for cell in cells]
        skipped = next((place for place, name in enumerate(names) if math.isfinite(self.value[name])), len(names))
        numbers = [name for name in names[skipped:] if name]
        if not numbers or numbers[0] not in "01" or numbers != [str(int(numbers[0]) + n) for n in range(len(numbers))]:
            return False
        if int(numbers[-1]) >= 2:
            return True
        if skipped:
            return not names[0] and self._is_index([row[0] for row in later])
        if numbers[0] == "1" or not later:
            return False
        if any(cell.strip() not in ("0", "1") for row in later for cell in row):
            return not any(cell.strip() == "0" for row in later for cell in row)
        raise InputError(
            f"{self.source} starts with {','.join(numbers)}, which could be a row or the column names that pandas "
            "writes. Set ``header=False`` or ``header=True``."
        )

    def _is_index(self, column: list[str]) -> bool:
        return len(set(column)) == len(column) or sum(not self._is_bit(cell) for cell in column) > len(column) / 2

    def describe(self, rows: list[Line], names: list[str] | None, titles: int) -> Layout:
        full = [cells for _, cells in rows if len(cells) == self.width]
        columns = [list(column) for column in zip(*full, strict=True)] or [[] for _ in range(self.width)]
        if names is not None:
            names = [unicodedata.normalize("NFC", name.strip()) for name in names]
        unnamed = [place for place in range(self.width) if names is None or _UNNAMED.fullmatch(names[place])]
        empty = [place for place in unnamed if is_blank(columns[place])]
        used = [place for place in range(self.width) if place not in empty]
        # Only margins are layout. An empty column between others is missing data.
        empty = [place for place in empty if used and not used[0] < place < used[-1]]
        index = []
        for place in used[:-1]:
            is_index = self._is_counter(columns[place]) if names is None else self._is_index(columns[place])
            if place not in unnamed or not is_index:
                break
            index.append(place)
        return Layout(rows[0][0], self.width, names, titles, index, empty)

    def _is_counter(self, column: list[str]) -> bool:
        values = [self.value[cell] for cell in column]
        return len(values) >= 3 and values[0] in (0, 1) and values == [values[0] + n for n in range(len(values))]
