"""From a table's values to bits, or to a message that says why they are not bits."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from rbmjax.data.readers.table import Block, Table
from rbmjax.errors import InputError

# In each, a bit is on when its value is positive.
_CODINGS = {(0, 1): "values 0/1", (0, 255): "values 0/255 → 0/1", (-1, 1): "values -1/1 → 0/1"}


@dataclasses.dataclass(frozen=True)
class Greyscale:
    """A bit is on above `threshold` or, if that is None, with a probability that rises from `low` to `high`."""

    low: float
    high: float
    threshold: float | None
    is_from_range: bool = False

    def describe(self) -> str:
        if self.threshold is None:
            return f"one seeded draw, with probability 0 at {self.low:g} and 1 at {self.high:g}"
        return f"values above {self.threshold:g} → 1"


def greyscale_of(
    table: Table,
    columns: list[int],
    binarize: str | float | None,
    threshold: float | None,
    span: tuple[float, float] | None = None,
) -> Greyscale | None:
    """The rule that `binarize` asks for. It is fixed on the training file, and then applies to all."""
    if _is_number(binarize):
        binarize, threshold = "threshold", float(binarize)  # type: ignore[arg-type]
    if binarize not in (None, "threshold", "stochastic"):
        raise InputError(f"``binarize`` must be threshold or stochastic, not {binarize!r}.")
    if threshold is not None and (binarize != "threshold" or not _is_number(threshold)):
        raise InputError(f"``threshold={threshold}`` must be a number, and needs ``binarize='threshold'``.")
    if binarize is None:
        return None
    if threshold is not None:
        return Greyscale(0, 1, threshold)
    low, high = span or _grey_range(table, columns)
    return Greyscale(low, high, (low + high) / 2 if binarize == "threshold" else None, is_from_range=True)


def _grey_range(table: Table, columns: list[int]) -> tuple[float, float]:
    low, high, rows, later_highs = 0.0, 0.0, 0, np.full(len(columns), -np.inf)
    for values in _checked_values(table, columns):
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
        raise InputError(
            f"{table.source}: only {culprit} reaches the upper half of the range {low:g} to {high:g}. "
            "If it is no data, "
            "use ``drop_columns`` or ``header=True``; else set ``binarize='threshold'`` and ``threshold``."
        )
    return low, high


def packed_bits(table: Table, columns: list[int], greyscale: Greyscale | None, seed: int) -> np.ndarray:
    """The rows, eight cells to a byte."""
    # NumPy promises that RandomState's stream never changes, and stored runs rely on the same draw.
    generator, census, packed = np.random.RandomState(seed), _Census(len(columns)), []
    for values in _checked_values(table, columns):
        if greyscale is None:
            census.add(values)
            bits = values > 0
        elif greyscale.threshold is None:
            bits = greyscale.low + generator.random_sample(values.shape) * (greyscale.high - greyscale.low) < values
        else:
            bits = values > greyscale.threshold
        packed.append(np.packbits(bits, axis=1))
    table.notes["values"] = greyscale.describe() if greyscale else census.coding(table, columns)
    return np.concatenate(packed)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _checked_values(table: Table, columns: list[int]) -> Iterator[np.ndarray]:
    is_everything, is_empty = columns == list(range(table.width)), True
    for block in table.blocks():
        for margin in table.empty_columns:
            if not (blank := np.isnan(block.values[:, margin])).all():
                place = f"{table.row_word} {block.row_numbers[blank.argmin()]}"
                raise InputError(
                    f"{table.source}, {place}: column {margin + 1} has a value here, but is empty in the rows above."
                )
        values = block.values if is_everything else block.values.take(columns, axis=1)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            row, place = np.argwhere(~np.isfinite(values))[0]
            raise InputError(_describe_bad_cell(table, block, row, columns[place]))
        is_empty = False
        yield values
    if is_empty:
        raise InputError(f"{table.source} is empty: it has no rows of data.")


def _describe_bad_cell(table: Table, block: Block, row: int, column: int) -> str:
    where = f"{table.source}, {table.row_word} {block.row_numbers[row]}, column {table.column_label(column)}"
    if np.isnan(block.values[row, column]):
        return (
            f"{where}: the cell is empty or NaN, and is never read as 0. Fill it in, remove the row, "
            "or use ``drop_columns``."
        )
    text = "the value" if block.cells is None else repr(str(block.cells[row][column])[:40])
    if np.isinf(block.values[:, column]).mean() > 0.5:
        return f"{where}: {text} is not a number. If this is a label or an id, set {_drop_setting(table, [column])}."
    hint = " If this row is a header or a title, set ``header=True`` or ``skip_rows``." if row == 0 else ""
    return f"{where}: {text} is not a finite number.{hint}"


def _drop_setting(table: Table, columns: list[int]) -> str:
    names = [(table.names and table.names[place]) or str(place + 1) for place in columns]
    return f"``drop_columns={names}``"


class _Census:
    """For each column, its range and the codings that it still fits."""

    def __init__(self, width: int) -> None:
        self.low, self.high = np.full(width, np.inf), np.full(width, -np.inf)
        self.only_extremes = np.ones(width, bool)

    def add(self, values: np.ndarray) -> None:
        low, high = values.min(0), values.max(0)
        if values.dtype.kind == "f" or int(high.max()) - int(low.min()) > 1:
            self.only_extremes &= ((values == low) | (values == high)).all(0)
        # Each block's extremes must also be the extremes of the whole.
        seen = np.stack([low, high, *((self.low, self.high) if np.isfinite(self.low).all() else ())])
        self.low, self.high = seen.min(0).astype(float), seen.max(0).astype(float)
        self.only_extremes &= ((seen == self.low) | (seen == self.high)).all(0)

    def coding(self, table: Table, columns: list[int]) -> str:
        fits = {pair: self.only_extremes & np.isin(self.low, pair) & np.isin(self.high, pair) for pair in _CODINGS}
        best = max(fits, key=lambda pair: fits[pair].sum())
        if fits[best].all():
            return _CODINGS[best]
        odd = np.flatnonzero(~fits[best])
        span = f"values from {self.low[odd].min():g} to {self.high[odd].max():g}"
        remedy = "``binarize='threshold'`` or ``binarize='stochastic'``"
        if len(odd) <= min(5, len(columns) / 2):
            places = [columns[place] for place in odd]
            raise InputError(
                f"{table.source}: column {', '.join(map(table.column_label, places))} holds {span}, among columns of "
                f"{best[0]} and {best[1]}. Drop a label or an id with {_drop_setting(table, places)}; "
                f"for grey values, set {remedy}."
            )
        hint = " If its first row is a header, set ``header=True``." if table.notes.get("header") == "no header" else ""
        span = f"values from {self.low.min():g} to {self.high.max():g}"
        raise InputError(f"{table.source} holds {span}, which are not bits. Set {remedy}.{hint}")
