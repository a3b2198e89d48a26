"""A table's values, checked to be numbers, and what its columns span."""

from collections.abc import Iterator

import numpy as np

from rbmjax.data.columns import drop_setting
from rbmjax.data.readers.table import Block, Table
from rbmjax.errors import InputError


def checked_values(table: Table, columns: list[int]) -> Iterator[np.ndarray]:
    is_everything, is_empty = columns == list(range(table.width)), True
    for block in table.blocks():
        require_empty_margins(table, block)
        values = block.values if is_everything else block.values.take(columns, axis=1)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise InputError(_describe_bad_cell(table, block, columns, values))
        is_empty = False
        yield values
    if is_empty:
        raise InputError(f"{table.source} is empty: it has no rows of data.")


def require_empty_margins(table: Table, block: Block) -> None:
    for margin in table.empty_columns:
        if not (blank := np.isnan(block.values[:, margin])).all():
            place = f"{table.row_word} {block.row_numbers[blank.argmin()]}"
            raise InputError(
                f"{table.source}, {place}: column {margin + 1} has a value here, but is empty in the rows above."
            )


def _describe_bad_cell(table: Table, block: Block, columns: list[int], values: np.ndarray) -> str:
    row, place = np.argwhere(~np.isfinite(values))[0]
    column = columns[place]
    where = f"{table.source}, {table.row_word} {block.row_numbers[row]}, column {table.column_label(column)}"
    if np.isnan(values[row, place]):
        return (
            f"{where}: the cell is empty or NaN, and a missing value is never read as 0. Fill it in, remove the row, "
            f"or set {drop_setting(table, [column])}."
        )
    text = "the value" if block.cells is None else repr(str(block.cells[row][column])[:40])
    text_columns = [columns[place] for place in np.flatnonzero(np.isinf(values).mean(0) > 0.5)]
    if column in text_columns and len(text_columns) < len(columns):
        labels = " and ".join(map(table.column_label, text_columns[:8])) + " and more" * (len(text_columns) > 8)
        which = f"columns {labels} hold labels or ids" if len(text_columns) > 1 else "this is a label or an id"
        remedy = f"set {drop_setting(table, text_columns)}; for categories, ``visible_units='categorical'``"
        return f"{where}: {text} is not a number. If {which}, {remedy}."
    hint = " If this row is a header or a title, set ``header=True`` or ``skip_rows``." if row == 0 else ""
    if column in text_columns:
        hint += " If the cells are categories, set ``visible_units='categorical'``."
    if column == 0 and text.startswith("'# "):
        hint += " A # line with the cells of a row is no comment: remove it."
    return f"{where}: {text} is not a finite number.{hint}"


class Census:
    """For each column, its range, and whether it takes no value between the ends."""

    def __init__(self, width: int) -> None:
        self.low, self.high = np.full(width, np.inf), np.full(width, -np.inf)
        self.only_extremes, self.is_whole = np.ones(width, bool), True

    def add(self, values: np.ndarray) -> None:
        low, high = values.min(0), values.max(0)
        if values.dtype.kind == "f" or int(high.max()) - int(low.min()) > 1:
            self.only_extremes &= ((values == low) | (values == high)).all(0)
        self.is_whole &= values.dtype.kind != "f" or not (values[:100] % 1).any()
        # Each block's extremes must also be the extremes of the whole.
        seen = np.stack([low, high, *((self.low, self.high) if np.isfinite(self.low).all() else ())])
        self.low, self.high = seen.min(0).astype(float), seen.max(0).astype(float)
        self.only_extremes &= ((seen == self.low) | (seen == self.high)).all(0)

    def odd_edge(self, table: Table, columns: list[int]) -> str | None:
        """Words for a first or last column without a name whose range is unlike the one that the others share."""
        if len(columns) < 5 or table.names:
            return None
        usual = np.median(self.high[1:-1])
        if usual <= 0 or (np.abs(self.high[1:-1] - usual) <= 0.15 * usual).mean() < 0.6:
            return None
        for word, place in (("last", -1), ("first", 0)):
            low, high = self.low[place], self.high[place]
            if high > low and high % 1 == 0 and abs(high - usual) > 0.3 * usual:
                return (
                    f"Its {word} column ({low:g} to {high:g}) looks unlike the rest. If it is a label, set "
                    f"{drop_setting(table, [columns[place]])}."
                )
        return None
