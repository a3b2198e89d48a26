"""What every kind of column provides."""

import dataclasses
from typing import Any, ClassVar, Self

import numpy as np

from rbmjax.errors import InputError
from rbmjax.schema.columns import Columns
from rbmjax.units.base import Units


@dataclasses.dataclass(frozen=True)
class Coding:
    """The rule between some columns' cells and the rows of one `kind` of unit. Its fields are stored as JSON."""

    has_words: ClassVar[bool] = False
    kind: str

    def layer(self, width: int) -> Units:
        """The visible units of `width` such columns, before any training."""
        raise NotImplementedError

    def learned(self, columns: Columns, training_rows: Any = slice(None)) -> Self:
        """With whatever it takes from the data, such as a scale or a median."""
        return self

    def settled(self, columns: Columns, training_rows: Any = slice(None)) -> Self:
        """The same for a model's coding, which learns only what new settings have left open."""
        return self

    def encode(self, columns: Columns, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The rows, with any valid value where a cell is missing, and where none is."""
        raise NotImplementedError

    def decode(self, rows: np.ndarray) -> np.ndarray:
        """The cells that `rows` stand for."""
        return rows

    def complete_rows(self, columns: Columns, seed: int = 0) -> np.ndarray:
        rows, known = self.encode(columns, seed)
        if not known.all():
            self.meet_gaps(columns, known)
        return rows

    def meet_gaps(self, columns: Columns, known: np.ndarray) -> None:
        row, column = divmod(int(known.argmin()), columns.width)
        word = columns.cells[column].text()[row] if self.has_words else ""
        hint = f" If {word!r} is a value, train with ``missing=[]``." if len(word) > 1 else ""
        raise InputError(
            f"{columns.place(row, column)}: the cell is {repr(word) if word else 'empty or NaN'}, and a missing value "
            f"is never guessed. Fill it in, as `inpaint` does, remove the row, or {columns.removal([column])}.{hint}"
        )
