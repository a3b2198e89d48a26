"""What every kind of column provides."""

import dataclasses
from typing import Any, ClassVar, Self

import numpy as np

from rbmjax._core.rows import with_gaps
from rbmjax.schema.columns import Columns, Words
from rbmjax.units.base import Units


@dataclasses.dataclass(frozen=True)
class Coding:
    """The rule between some columns' cells and the rows of one `kind` of unit. Its fields are stored as JSON."""

    # What holds a column's cells, unless they are all numbers in one matrix.
    column_type: ClassVar[type[Words] | None] = None
    kind: str

    @property
    def has_words(self) -> bool:
        return self.column_type is not None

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

    def rows(self, columns: Columns, seed: int = 0) -> np.ndarray:
        """The same as one matrix, with NaN where a cell is missing."""
        rows, known = self.encode(columns, seed)
        if count := known.size - np.count_nonzero(known):
            columns.notes["missing"] = f"{count:,} missing cell(s)"
        return with_gaps(rows, known)

    def uncut(self, columns: Columns) -> np.ndarray | None:
        """The numbers behind the rows, if a threshold or bins made those."""
        return None

    def unseen(self, columns: Columns) -> np.ndarray:
        """Where a cell holds a label that `encode` would refuse."""
        return np.zeros((len(columns), columns.width), bool)

    def decode(self, rows: np.ndarray, seed: Any = 0) -> np.ndarray:
        """The cells that `rows` stand for."""
        return rows
