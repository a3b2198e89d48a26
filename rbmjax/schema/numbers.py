"""Columns of real values."""

import dataclasses
from typing import Any, Self

import numpy as np

from rbmjax.errors import InputError, warn_about_data
from rbmjax.schema.coding import Coding
from rbmjax.schema.columns import Columns
from rbmjax.units.gaussian import Gaussian, real_rows

# Beyond this many standard deviations from 0, float32 no longer resolves a hundredth of one.
_FARTHEST_CENTRE = 1e5
_FEW_VALUES, _MANY_ROWS = 10, 100


@dataclasses.dataclass(frozen=True)
class Numbers(Coding):
    """Rows are the cells less an `offset`, which is 0 unless float32 needs one. `centre` and `scale` are the rows'."""

    kind: str = "gaussian"
    centre: tuple[float, ...] = (0.0,)
    scale: tuple[float, ...] = (1.0,)
    offset: tuple[float, ...] | None = None

    def layer(self, width: int) -> Gaussian:
        if not {len(self.centre), len(self.scale)} <= {1, width} or not np.isfinite(self.centre).all():
            raise InputError(f"The centre and the scale must be {width} numbers each.")
        return Gaussian.standard(width).replace(centre=self.centre, scale=self.scale)

    def learned(self, columns: Columns, training_rows: Any = slice(None)) -> Self:
        columns.known_numbers()  # Refuses text.
        values = columns.cells[training_rows].astype(np.float64)
        lows, highs = np.fmin.reduce(values), np.fmax.reduce(values)
        for column in np.flatnonzero(~(lows < highs)).tolist():
            found = "empty" if np.isnan(lows[column]) else f"constant ({lows[column]:g})"
            raise InputError(
                f"Column {columns.label(column)} is {found} in the training rows, so it has no density: "
                f"{columns.removal([column])}."
            )
        coarse = [column for column, own in enumerate(values.T) if len(np.unique(own[~np.isnan(own)])) <= _FEW_VALUES]
        if coarse and len(values) >= _MANY_ROWS:
            warn_about_data(
                f"{len(coarse)} column(s) take at most {_FEW_VALUES} values. A density can grow without limit on such "
                f"a column, and flatter the likelihood. Add noise, or {columns.removal(coarse)}."
            )
        is_far = np.abs(means := np.nanmean(values, 0)) > _FARTHEST_CENTRE * np.nanstd(values, 0)
        offset = np.array(self.offset or np.where(is_far, means, 0))  # Learning again leaves the rows alone.
        rows = self.layer(columns.width).checked_rows(values - offset).astype(np.float64)
        centre, scale = (tuple(own.astype(np.float32).tolist()) for own in (np.nanmean(rows, 0), np.nanstd(rows, 0)))
        return type(self)(self.kind, centre, scale, tuple(offset.tolist()) if offset.any() else None)

    def encode(self, columns: Columns, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        values, known = columns.known_numbers()
        if self.offset:
            shifted = values - np.array(self.offset)
            # An offset is so many deviations from 0 that the model's own rows cannot be taken for cells.
            are_rows = columns.array_type == np.float32 and (np.abs(values) <= np.abs(shifted))[known].all()
            values = values if are_rows else shifted
        return real_rows(values), known

    def decode(self, rows: np.ndarray, seed: Any = 0) -> np.ndarray:
        return rows + np.array(self.offset) if self.offset else rows
