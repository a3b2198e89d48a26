"""Finding the table in a grid of text cells: its titles, comments, header, index and empty margins."""

import collections
import itertools
import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from rbmjax.data.readers.cells import SPREADSHEET_ERROR, Cells
from rbmjax.data.readers.table import Line, ReadOptions
from rbmjax.errors import InputError, warn_about_data

_BITS = (0, 1, -1, 255)
# To tell whether a word recurs.
_ENOUGH_ROWS = 10
_UNNAMED = re.compile(r"(Unnamed: \d+(\.\d+)?)?")
_PLINK_PEDIGREE = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]


class Layout:
    """What the first `lines` that are not blank say about a table. A line that could be a row is never passed over.

    Data are numbers and, in a table that has words, the words that recur in their column. `splits_words` says that
    spaces delimit, so that a title may have any number of cells.
    """

    def __init__(self, source: str, lines: list[Line], options: ReadOptions, splits_words: bool) -> None:
        self._source, self._has_words = source, options.has_words
        self._value = Cells(options.missing, options.has_words)
        self._known_names, self._labels = set(options.names), set(options.labels) - set(options.names)
        self._counts = collections.Counter(pair for _, cells in lines for pair in enumerate(cells))
        rows = [cells for _, cells in lines if any(self._data(cells))] or [cells for _, cells in lines]
        widths = collections.Counter(map(len, [cells for cells in rows if not cells[0].startswith("#")] or rows))
        self.width = max(widths, key=lambda width: (widths[width], width), default=0)
        # Where rows may lack every cell, an id alone is a row. Without ids, it is a line of delimiters that is one.
        has_ids = 2 * sum(math.isinf(self._value[cells[0]]) and not self._data(cells)[0] for cells in rows) >= len(rows)
        self._keeps_bare_ids = options.keeps_empty_rows and has_ids
        self.keeps_blank_rows = options.keeps_empty_rows and not has_ids

        top = next((at for at, (_, cells) in enumerate(lines) if not self.is_comment(cells, is_top=True)), len(lines))
        plain = [line for line in lines[top:] if not self.is_comment(line[1])]
        if not plain:
            raise InputError(f"{source} is empty: it has no rows of data.")
        full = [cells for cells in rows if len(cells) == self.width]
        self._body = full[len(full) // 2 :][:20]
        holds = [[bool(cell) for cell in cells] if self._has_words else self._data(cells) for cells in self._body]
        self._filled = np.flatnonzero(np.any(holds, 0)).tolist()
        if not self._filled:
            number, cells = plain[-1]
            raise InputError(
                f"{source} has no rows of numbers: line {number} starts with {cells[0][:30]!r}. Save numbers without $ "
                "or %. If a delimiter was missed, set ``delimiter``; for words, ``visible_units='mixed'``."
            )
        # numpy.savetxt writes the header as a comment. If there is one, the numbers below it are a row.
        has_numbers = any(cell[-1:].isdigit() and math.isfinite(self._value[cell]) for cell in plain[0][1])
        is_commented = options.header and top and has_numbers and self._without_hash(lines[top - 1][1])
        self.names, self.titles = self._top(plain, False if is_commented else options.header, splits_words)
        data = plain[self.titles + (self.names is not None) :]
        above = [line for line in lines if not data or line[0] < data[0][0]]
        self.last_top_line = above[-1][0] if above else options.skip_rows
        self.top_comments = len(above) - self.titles - (self.names is not None)
        if self.names is None and options.header is not False and above and above[-1] not in plain:
            self.names = self._without_hash(above[-1][1])
            self.top_comments -= self.names is not None
        elif self.names and self.names[0].startswith("#"):
            self.names = self._without_hash(self.names)
        self.names = self.names and [unicodedata.normalize("NFC", name) for name in self.names]
        self.index_columns, self.empty_columns = self._index_and_margins(self._columns(data))

    def _data(self, cells: list[str]) -> list[bool]:
        return [self._is_datum(place, cell) for place, cell in enumerate(cells)]

    def _is_datum(self, place: int, cell: str) -> bool:
        if self._has_words and (cell.isalpha() or math.isinf(self._value[cell])):
            return cell in self._labels or (self._counts[place, cell] > 1 and not math.isnan(self._value[cell]))
        return math.isfinite(self._value[cell])

    def _is_text(self, place: int, cell: str) -> bool:
        # A lone y or f is likelier to be a name than a bit.
        is_letter = len(cell) == 1 and cell.isalpha() and not self._has_words
        return is_letter or not (self._is_datum(place, cell) or math.isnan(self._value[cell]))

    def _is_bit(self, cell: str) -> bool:
        return self._value[cell] in _BITS and not (len(cell) == 1 and cell.isalpha())

    def _columns(self, lines: list[Line]) -> list[Sequence[str]]:
        return list(zip(*(cells for _, cells in lines if len(cells) == self.width), strict=True)) or [()] * self.width

    def is_comment(self, cells: list[str], is_top: bool = False) -> bool:
        """Ids and words may start with # too, so a line with the cells of a row is a row."""
        first, rest = cells[0], [(place, cell) for place, cell in enumerate(cells) if place and cell]
        if not first.startswith("#") or first[1:].isdigit() or SPREADSHEET_ERROR.fullmatch(first):
            return False
        if len(cells) < self.width or any(cells[self.width :]):
            # An id and bits are a ragged row, which is then reported.
            return first == "#" or not rest or any(cell not in ("0", "1") for _, cell in rest)
        is_word = self._has_words and (self._is_datum(0, first) or (not is_top and first[1:2].strip()))
        if is_word and (rest or self.width == 1):
            return False
        if not rest:
            return not (self._keeps_bare_ids and self.width > 1)
        texts = [not self._is_datum(*pair) and not math.isnan(self._value[pair[1]]) for pair in rest]
        # A lone # is the first word of a sentence that spaces have split.
        return any(texts) and (first == "#" or all(self._is_text(*pair) or not self._is_datum(*pair) for pair in rest))

    def _without_hash(self, names: list[str]) -> list[str] | None:
        """Where other names have a # too, it is part of the name."""
        if any(name.startswith("#") for name in names[1:]):
            forms = [names]
        else:
            forms = [[names[0].lstrip("# "), *names[1:]]] if names[0].strip("# ") else [names[1:], names]
        return next((form for form in forms if len(form) == self.width), None)

    def _top(self, lines: list[Line], header: bool | None, splits_words: bool) -> tuple[list[str] | None, int]:
        """The names of the columns, and the number of titles above them."""
        for titles, (_, cells) in enumerate(lines):
            later = self._columns(lines[titles + 1 :])
            names = None if header is False else self._aligned(cells, later[0])
            if names and (header or self._is_header(names, later)):
                return names, titles
            if not self._is_title(cells):
                break
        while self._keeps_bare_ids and titles and len(lines[titles - 1][1]) == self.width:
            titles -= 1
        last = lines[titles - 1][1] if titles and not splits_words else []
        # A header that nearly fits is read as a row, and so reported as ragged.
        return None, titles - (len(last) >= max(3, self.width - 2) and all(last))

    def _is_title(self, cells: list[str]) -> bool:
        filled = [(place, cell) for place, cell in enumerate(cells) if cell]
        has_only_bits = len(filled) > 1 and not any(self._is_text(*pair) for pair in filled[1:])
        if len(cells) == self.width and (len(filled) >= len(self._filled) or has_only_bits):
            return False
        has_misplaced_text = any(self._is_text(*pair) for pair in filled if pair[0] in self._filled)
        has_data = any(self._data(cells)) and len(cells) >= self.width / 2
        return self._is_text(*filled[0]) and (not has_data or (has_misplaced_text and not self._has_words))

    def _aligned(self, names: list[str], firsts: Sequence[str]) -> list[str] | None:
        """`names` with one cell per column, or None if they cannot be this table's names."""
        used = max(place + 1 for cells in self._body for place, cell in enumerate(cells) if cell)
        are_row_names = len(set(firsts)) == len(firsts) and (len(firsts) > 2 or not all(map(str.isdigit, firsts)))
        if len(names) < self.width and names[0] and sum(map(bool, names)) == used - 1 and are_row_names:
            names = ["", *names]  # R's write.table leaves that name out.
        if len(names) < used or any(names[self.width :]):
            return None
        names = (names + [""] * self.width)[: self.width]
        is_named = [bool(names[place]) for place in self._filled]
        return names if is_named[-1] or np.mean(is_named) > 0.5 else None  # Else it is a title, padded.

    def _is_header(self, names: list[str], later: list[Sequence[str]]) -> bool:
        """Whether half of the cells are unlike the data below them."""
        votes = self._votes(names, later)
        is_header = 2 * sum(votes.values()) >= len(votes)
        is_header &= not any(self._is_bit(names[place]) for place, vote in votes.items() if not vote)
        is_header = is_header or self._is_header_of_numbers(names, later)
        if self._has_words:
            self._check_header_of_words(names, later, is_header, is_unanimous=len(set(votes.values())) == 1)
        return is_header

    def _check_header_of_words(
        self, names: list[str], later: list[Sequence[str]], is_header: bool, is_unanimous: bool
    ) -> None:
        """Any text is a category, so nothing later would notice names that were taken for a row."""
        rows = [list(cells) for cells in zip(*later, strict=True)]
        is_long, has_data = len(rows) >= _ENOUGH_ROWS, [any(self._data(cells)) for cells in rows]
        votes = self._votes(rows[0], [column[1:] for column in later]) if is_long and any(has_data) else {}
        if is_header and len(votes) > 1 and all(votes.values()):
            raise InputError(
                f"{self._source} seems to have a second header: {','.join(rows[0])[:80]}. Remove one, or pass over "
                "the upper lines with ``skip_rows``. If that is a row, set ``header=True``."
            )
        # New words prove little if one line in ten has nothing else.
        has_numbers = any(cell[-1:].isdigit() and math.isfinite(self._value[cell]) for row in rows for cell in row)
        is_weak = is_header and not has_numbers and _ENOUGH_ROWS * (1 + has_data.count(False)) > 1 + len(rows)
        is_doubtful = is_weak or (not is_unanimous and (is_header or is_long))
        if is_doubtful and len(set(names)) == len(names) and not (is_header and self._known_names & set(names)):
            reading = "names" if is_header else "a row"
            warn_about_data(f"{self._source} seems to start with {reading}. If not, set ``header={not is_header}``.")

    def _votes(self, cells: list[str], later: list[Sequence[str]]) -> dict[int, bool]:
        """Which cells are names. A column of ids has no say, since each of its words is new."""
        places = [place for place in self._filled if cells[place]]
        telling = [at for at in places if 2 * sum(self._is_datum(at, cell) for cell in later[at]) > len(later[at])]
        return {at: self._is_name(at, cells[at], later[at]) for at in (telling if self._has_words else []) or places}

    def _is_name(self, place: int, cell: str, column: Sequence[str]) -> bool:
        if math.isnan(self._value[cell]) or (self._has_words and (cell in column or cell in self._labels)):
            return False
        # Words such as yes and no are bits, unless they stand above digits. Above words, digits are names.
        kinds = {own.isalpha() or math.isinf(self._value[own]) for own in column if not math.isnan(self._value[own])}
        if self._is_datum(place, cell):
            return kinds == {not cell.isalpha()} and (self._has_words or cell.isalpha())
        return True

    def _is_header_of_numbers(self, names: list[str], later: list[Sequence[str]]) -> bool:
        """pandas numbers its columns, and people name them by year or by wavelength."""
        places = [place for place, name in enumerate(names) if math.isfinite(self._value[name])]
        numbers = np.array([self._value[names[place]] for place in places])
        if not later[0] or not 0 < len(set(numbers)) == len(numbers):
            return False
        others = [place for place in set(range(places[0], self.width)) - set(places) if names[place]]
        if any(math.isnan(self._value[names[place]]) or names[place] in later[place] for place in others):
            return False
        recurs = [names[place] in later[place] for place in places]
        if [names[place] for place in places] == [str(n + (numbers[0] == 1)) for n in range(len(places))]:
            if places[0] and numbers[-1] < 2:
                return not names[0] and self._is_index(later[0])
            is_clear = not (all(recurs) if numbers[-1] >= 2 else any(recurs) or set(later[0]) <= {"0", "1"})
            if is_clear or (numbers[0] == 1 and len(places) < 3):
                return numbers[0] == 0 or len(places) > 2
        else:
            below = np.array([[self._value[cell] for cell in later[place]] for place in places])
            below = below[:, np.isfinite(below).all(0)]
            if len(places) < 2 or below.shape[1] < 3 or set(numbers) <= set(_BITS):
                return False
            reach = 2 * np.ptp(below, axis=1)
            is_far = (numbers < below.min(1) - reach) | (numbers > below.max(1) + reach)
            is_whole = np.array([names[place].isdigit() for place in places])
            is_unlike = below.shape[1] >= 5 and np.mean(is_far | (is_whole & (np.mean(below % 1 == 0, 1) < 0.2))) > 0.75
            is_regular = _is_even(numbers) and not _is_even(below[:, 0]) and not all(recurs)
            if is_unlike == is_regular:
                return bool(is_unlike)
        raise InputError(
            f"{self._source} starts with {','.join(names[:8])}, which could be a row or the columns' names. Set "
            "``header=False`` or ``header=True``."
        )

    def _is_index(self, column: Sequence[str]) -> bool:
        return len(set(column)) == len(column) or 2 * sum(map(self._is_bit, column)) < len(column)

    def _is_counter(self, column: Sequence[str]) -> bool:
        values = [self._value[cell] for cell in column]
        return len(values) >= 3 and values[0] in (0, 1) and values == [values[0] + n for n in range(len(values))]

    def _index_and_margins(self, columns: list[Sequence[str]]) -> tuple[list[int], list[int]]:
        names = self.names
        unnamed = {place for place in range(self.width) if names is None or _UNNAMED.fullmatch(names[place])}
        used = [place for place in range(self.width) if place not in unnamed or any(columns[place])]
        # Only margins are layout. An empty column between others is missing data.
        margins = [place for place in range(self.width) if used and not used[0] <= place <= used[-1]]
        is_index = self._is_counter if names is None else self._is_index
        index = list(itertools.takewhile(lambda place: place in unnamed and is_index(columns[place]), used[:-1]))
        return list(range(6)) if names and names[:6] == _PLINK_PEDIGREE else index, margins


def _is_even(numbers: np.ndarray) -> bool:
    return len(numbers) > 2 and np.allclose(np.diff(numbers), numbers[1] - numbers[0], rtol=1e-3, atol=0)
