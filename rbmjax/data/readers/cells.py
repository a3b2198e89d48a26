"""The meaning of one cell of text."""

import itertools
import math
import re
from collections.abc import Sequence

import numpy as np

# N may also be a missing genotype call, so it is a negative zero, which can be told from other zeros.
_WORDS = {"true": 1, "yes": 1, "t": 1, "y": 1, "false": 0, "no": 0, "f": 0, "n": -0.0}
_MISSING = {"", "na", "n/a", "#n/a", "#nv", "<na>", "nan", "null", "none", "?", ".", "-"}
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*|,\d+)?|\.\d+)(e[+-]?\d+)?", re.ASCII)
_MAX_REMEMBERED = 100_000


class Cells(dict[str, float]):
    """Maps a cell to its number, to NaN if it is missing, or to infinity if it is other text.

    Files hold few distinct cells, so each is parsed once.
    """

    saw_words = False

    def __missing__(self, cell: str) -> float:
        text = cell.strip().strip("\"'").strip().lower().replace("\N{MINUS SIGN}", "-")
        if text in _WORDS:
            value, self.saw_words = float(_WORDS[text]), True
        elif _NUMBER.fullmatch(text):
            value = float(text.replace(",", ".")) + 0.0
        else:
            value = math.nan if text in _MISSING else math.inf
        if len(self) < _MAX_REMEMBERED:
            self[cell] = value
        return value

    def matrix(self, rows: Sequence[Sequence[str]], width: int) -> np.ndarray:
        values = map(self.__getitem__, itertools.chain.from_iterable(rows))
        return np.fromiter(values, np.float64, len(rows) * width).reshape(len(rows), width)
