"""What the text of a cell means."""

import collections
import itertools
import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

# N may also be a missing genotype call, so it is a negative zero, which can be told from other zeros.
TRUTHS = {"true": 1.0, "yes": 1.0, "t": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "f": 0.0, "n": -0.0}
SPREADSHEET_ERROR = re.compile(r"#([A-Z/0]+[!?]|N/A|NV)")
_MISSING = {"na", "n/a", "#n/a", "#nv", "<na>", "nan", "null"}
_MISSING_AMONG_NUMBERS = _MISSING | {"none", "?", ".", "-"}
_FRACTION = re.compile(r"-?\d+\.(\d\d?|\d{4,})(e[+-]\d+)?", re.ASCII)
_POINT = re.compile(r"[+-]?((\d+|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.ASCII)
_COMMA = re.compile(r"[+-]?(\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?(e[+-]?\d+)?", re.ASCII)


def typed(cell: str) -> str:
    """As its writer saw it: every kind of space is a space, and those around it do not show."""
    cell = cell.replace("\N{NO-BREAK SPACE}", " ").replace("\N{NARROW NO-BREAK SPACE}", " ").strip()
    return unicodedata.normalize("NFKC", cell) if cell.isdecimal() else cell  # Full-width digits


def distinct_cells(rows: Sequence[Sequence[str]]) -> tuple[list[str], np.ndarray]:
    """The different cells, and each cell's place among them. Most files hold few, so each is parsed once."""
    places: dict[str, int] = collections.defaultdict(itertools.count().__next__)
    codes = np.fromiter(map(places.__getitem__, itertools.chain.from_iterable(rows)), np.intp)
    return list(map(typed, places)), codes.reshape(len(rows), -1)


class Cells(dict[str, float]):
    """Maps a cell to its number, to NaN if it is missing, or to infinity if it is other text.

    `missing` replaces the usual words for a missing cell, of which a table that `has_words` has fewer.
    """

    def __init__(self, missing: Sequence[str] | None = None, has_words: bool = False) -> None:
        self._missing, self._usual = missing, _MISSING if has_words else _MISSING_AMONG_NUMBERS

    def __missing__(self, cell: str) -> float:
        with_point, with_comma = self.readings(typed(cell))
        return self.setdefault(cell, with_comma if math.isinf(with_point) else with_point)

    def readings(self, word: str) -> tuple[float, float]:
        """Its value if the decimal mark is a point, and if it is a comma. The other mark groups thousands."""
        if _FRACTION.fullmatch(word):  # Tables of measurements have millions of these.
            return float(word) + 0.0, math.inf
        text = word.strip("\"' ").lower().replace("\N{MINUS SIGN}", "-")
        is_usual = self._missing is None and (text in self._usual or SPREADSHEET_ERROR.fullmatch(word))
        if not word or is_usual or word in (self._missing or ()):
            return math.nan, math.nan
        if text in TRUTHS:
            return TRUTHS[text], TRUTHS[text]
        bare = text.replace(" ", "").replace("'", "")
        return (
            float(bare.replace(",", "")) + 0.0 if _POINT.fullmatch(text) else math.inf,
            float(bare.replace(".", "").replace(",", ".")) + 0.0 if _COMMA.fullmatch(text) else math.inf,
        )

    def parsed(self, rows: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """The values of text that a program stored, and its words."""
        words, codes = distinct_cells(rows)
        return np.array([self[word] for word in words])[codes], np.array(words, object)[codes]
