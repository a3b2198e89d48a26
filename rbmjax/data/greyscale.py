"""The rule that turns grey or real values into bits."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from rbmjax.data.columns import drop_setting
from rbmjax.data.readers.table import Table
from rbmjax.data.values import checked_values
from rbmjax.errors import InputError

Threshold = float | str | Sequence[float] | None


@dataclasses.dataclass(frozen=True, eq=False)
class Greyscale:
    """A bit is on above `threshold` or, if that is None, with a probability that rises from `low` to `high`."""

    low: float
    high: float
    # One for all columns, or one for each.
    threshold: float | np.ndarray | None
    is_from_range: bool = False

    def bits(self, values: np.ndarray, generator: np.random.RandomState) -> np.ndarray:
        if self.threshold is None:
            return self.low + generator.random_sample(values.shape) * (self.high - self.low) < values
        return values > self.threshold

    def describe(self) -> str:
        if self.threshold is None:
            return f"one seeded draw, with probability 0 at {self.low:g} and 1 at {self.high:g}"
        limit = "their column's threshold" if np.ndim(self.threshold) else f"{self.threshold:g}"
        return f"values above {limit} → 1"


def greyscale_of(
    table: Table,
    columns: list[int],
    binarize: str | float | None,
    threshold: Threshold,
    span: tuple[float, float] | None = None,
) -> Greyscale | None:
    """The rule that `binarize` asks for. It is fixed on the training file, and then applies to all."""
    if _is_number(binarize):
        binarize, threshold = "threshold", float(binarize)  # type: ignore[arg-type]
    if binarize not in (None, "threshold", "stochastic"):
        raise InputError(f"``binarize`` must be threshold or stochastic, not {binarize!r}.")
    if threshold is not None and binarize != "threshold":
        raise InputError(f"``threshold={threshold!r}`` needs ``binarize='threshold'``.")
    if binarize is None:
        return None
    if threshold is not None:
        return Greyscale(0, 1, _checked_threshold(threshold, table, columns))
    low, high = span or _grey_range(table, columns)
    return Greyscale(low, high, (low + high) / 2 if binarize == "threshold" else None, is_from_range=True)


def _checked_threshold(threshold: Threshold, table: Table, columns: list[int]) -> float | np.ndarray:
    if isinstance(threshold, str) and threshold == "median":
        values = np.concatenate(list(checked_values(table, columns)))
        medians, highs = np.median(values, axis=0), values.max(0)
        # Nothing lies above a median that is the largest value, so there the bit is on at it.
        below = np.where(values < highs, values, values.min(0)).max(0)
        return np.where(medians < highs, medians, below).astype(float)
    if _is_number(threshold):
        return float(threshold)  # type: ignore[arg-type]
    if np.shape(threshold) == (len(columns),) and all(map(_is_number, np.asarray(threshold).tolist())):  # type: ignore[arg-type]
        return np.asarray(threshold, float)
    raise InputError(f"``threshold`` must be a number, median, or one number for each of {len(columns)} columns.")


def _grey_range(table: Table, columns: list[int]) -> tuple[float, float]:
    low, high, rows, later_highs = 0.0, 0.0, 0, np.full(len(columns), -np.inf)
    for values in checked_values(table, columns):
        low, high = min(low, float(values.min())), max(high, float(values.max()))
        later_highs = np.maximum(later_highs, values[0 if rows else 1 :].astype(float).max(0, initial=-np.inf))
        rows += len(values)
    if low == 0 and high <= 1:
        return 0.0, 1.0
    # An id column or a numeric header would stretch the range, and turn everything else off.
    reaching = np.flatnonzero(later_highs > (low + high) / 2)
    has_many_columns = np.count_nonzero(later_highs > low) > 3
    if rows > 10 and len(reaching) <= (1 if has_many_columns else 0):
        culprit = f"column {table.column_label(columns[reaching[0]])}" if len(reaching) else "the first row"
        removal = drop_setting(table, [columns[reaching[0]]]) if len(reaching) else "``header=True``"
        raise InputError(
            f"{table.source}: only {culprit} reaches the upper half of the range {low:g} to {high:g}. If it is no "
            f"data, set {removal}; else set ``binarize='threshold'`` and ``threshold='median'``, or a number."
        )
    return low, high


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
