"""From a table's values to bits, or to a message that says why they are not bits."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from rbmjax._core.rows import snapped_to_bits
from rbmjax.data.columns import drop_setting
from rbmjax.data.greyscale import Greyscale
from rbmjax.data.readers.table import Block, Table
from rbmjax.data.values import Census, checked_values
from rbmjax.errors import InputError, checked_seed, warn_about_data, whole_number

# In each, a bit is on when its value is positive.
_CODINGS = {(0, 1): "values 0/1", (0, 255): "values 0/255 → 0/1", (-1, 1): "values -1/1 → 0/1"}
# Images have a few faint columns at their edges, which no threshold keeps.
_MOST_FLATTENED = 0.1
_MOST_CODES = 30


def packed_bits(
    table: Table, columns: list[int], greyscale: Greyscale | None, seed: int, is_training: bool = False
) -> np.ndarray:
    """The rows, eight cells to a byte."""
    # NumPy promises that RandomState's stream never changes, and stored runs rely on the same draw.
    generator, census, packed = np.random.RandomState(checked_seed(seed)), Census(len(columns)), []
    for values in checked_values(table, columns):
        census.add(values := values if greyscale else snapped_to_bits(values))
        packed.append(np.packbits(greyscale.bits(values, generator) if greyscale else values > 0, axis=1))
    table.notes["values"] = greyscale.describe() if greyscale else _coding(census, table, columns)
    bits = np.concatenate(packed)
    if greyscale and is_training:
        _warn_about_binarizing(census, table, columns, bits)
    return bits


def unpacking(table: Table, columns: list[int], width: int | bool) -> Table:
    """The table whose `columns` are bytes, as numpy.packbits makes them, with `width` bits a row, or all."""
    count = 8 * len(columns) if width is True else whole_number("packed", width, 1)
    if -(-count // 8) != len(columns):
        raise InputError(f"``packed={count}`` does not fit the {len(columns)} bytes in a row of {table.source}.")

    def blocks() -> Iterator[Block]:
        for values in checked_values(table, columns):
            if not np.array_equal(values, np.clip(values, 0, 255) // 1):
                raise InputError(f"{table.source} holds values that are not bytes. Leave ``packed`` out.")
            yield Block(np.unpackbits(values.astype(np.uint8), axis=1, count=count), range(len(values)))

    table.notes["packed"] = "each byte unpacked into eight bits"
    plain = dict.fromkeys(("index_columns", "empty_columns", "dropped_columns"), ())
    return dataclasses.replace(table, width=count, blocks=blocks, names=None, image_shape=None, **plain)  # type: ignore[arg-type]


def _warn_about_binarizing(census: Census, table: Table, columns: list[int], bits: np.ndarray) -> None:
    varies = np.unpackbits(np.bitwise_or.reduce(bits) ^ np.bitwise_and.reduce(bits), count=len(columns)) > 0
    if (flattened := np.count_nonzero((census.high > census.low) & ~varies)) > _MOST_FLATTENED * len(columns):
        warn_about_data(
            f"Binarizing made {flattened:,} of the {len(columns):,} columns of {table.source} constant. If their "
            "scales differ, set ``binarize='threshold'`` and ``threshold='median'``, which goes column by column."
        )
    if odd := census.odd_edge(table, columns):
        warn_about_data(f"All columns of {table.source} were binarized. {odd}")


def _coding(census: Census, table: Table, columns: list[int]) -> str:
    low, high = census.low, census.high
    fits = {pair: census.only_extremes & np.isin(low, pair) & np.isin(high, pair) for pair in _CODINGS}
    best = max(fits, key=lambda pair: fits[pair].sum())
    if fits[best].all():
        return _CODINGS[best]
    odd, remedy = np.flatnonzero(~fits[best]), "``binarize='threshold'`` or ``binarize='stochastic'``"
    if len(odd) <= min(5, len(columns) / 2):
        places = [columns[place] for place in odd]
        raise InputError(
            f"{table.source}: column {', '.join(map(table.column_label, places))} holds values from "
            f"{low[odd].min():.8g} to {high[odd].max():.8g}, among columns of {best[0]} and {best[1]}. Drop a label or "
            f"an id with {drop_setting(table, places)}; for grey values, set {remedy}."
        )
    hints = [census.odd_edge(table, columns)]
    if census.is_whole and low.min() >= 0 and 127 < high.max() <= 255 and not table.names:
        hints.append("If they are packed bits, eight to a byte, set ``packed=True`` instead.")
    if table.notes.get("header") == "no header":
        hints.append("If its first row is a header, set ``header=True``.")
    other = "categorical" if census.is_whole and high.max() - low.min() <= _MOST_CODES else "gaussian"
    hints.append(f"To model the values as they are, set ``visible_units='{other}'``.")
    found = f"{table.source} holds values from {low.min():.8g} to {high.max():.8g}, which are not bits. Set {remedy}."
    raise InputError(" ".join(filter(None, [found, *hints])))
