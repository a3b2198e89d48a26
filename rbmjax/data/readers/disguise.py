"""Categories disguised as numbers, so that the rules which find a table of numbers find one of words too."""

import collections
import math
from collections.abc import Sequence

from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.layout import Line
from rbmjax.errors import InputError, warn_about_data

_TOP_LINES = 5
_FIRST_DISGUISE = 7001


class Disguise:
    """A word is a category if it recurs in its column, or stands below the lines where a header could be."""

    def __init__(self, sample: Sequence[Line]) -> None:
        self._value, self._rows = Cells(), [cells for _, cells in sample]
        self._counts = collections.Counter(
            (place, cell.strip()) for cells in self._rows for place, cell in enumerate(cells)
        )
        self._numbers: dict[str, str] = {}
        top = min(_TOP_LINES, len(sample) // 2)
        self.sample = [(number, self.of(cells, is_top=place < top)) for place, (number, cells) in enumerate(sample)]

    def of(self, cells: list[str], is_top: bool = False) -> list[str]:
        is_comment = bool(cells) and cells[0].startswith("#")

        def disguised(place: int, cell: str) -> str:
            is_word = math.isinf(self._value[cell]) or (cell.strip().isalpha() and math.isfinite(self._value[cell]))
            is_category = self._counts[place, cell.strip()] > 1 or not (is_top or is_comment)
            if not (is_word and is_category) or (is_comment and place == 0):
                return cell
            return self._numbers.setdefault(cell.strip(), f"{_FIRST_DISGUISE + len(self._numbers)}.5")

        return [disguised(place, cell) for place, cell in enumerate(cells)]

    def words(self, names: list[str]) -> list[str]:
        originals = {number: word for word, number in self._numbers.items()}
        return [originals.get(name, name) for name in names]

    def check_guess(self, source: str, names: list[str] | None) -> None:
        """Among categories, a header and a row can look alike."""
        first = [cell.strip() for cell in self._rows[0]]
        recurs = [self._counts[place, cell] > 1 for place, cell in enumerate(first)]
        if names == first and all(recurs):
            raise InputError(
                f"{source} starts with {','.join(first[:8])}, which could be a row or the columns' names. Set "
                "``header=False`` or ``header=True``."
            )
        has_own_word = any(not again and cell[:1].isalpha() for cell, again in zip(first, recurs, strict=True))
        if names is None and has_own_word and len(set(first)) == len(first) > 1 and len(self._rows) > 20:
            warn_about_data(f"The first line of {source} is read as a row. If it holds names, set ``header=True``.")
