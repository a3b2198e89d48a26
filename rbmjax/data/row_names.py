"""What a file calls its rows: the cells of the columns that are not modelled."""

from collections.abc import Iterator, Sequence

from rbmjax.data.columns import kept_columns
from rbmjax.data.readers.table import Table


def riding_columns(table: Table, modelled: Sequence[str] | None) -> list[str]:
    """The named columns that a model with these columns does not have."""
    if not (table.names and modelled and set(modelled) <= set(table.names)):
        return []
    layout = {*table.index_columns, *table.empty_columns}
    return [name for place, name in enumerate(table.names) if name not in modelled and place not in layout]


def named_rows(table: Table, drop: Sequence[str | int]) -> Iterator[list[str]]:
    """A header, then the name of each row, a block of the file at a time. Without names there is nothing."""
    if table.sequence_names:
        yield from ([name] for name in ("name", *table.sequence_names))
        return
    modelled = kept_columns(table, drop, must_exist=True)
    if not (places := sorted(set(range(table.width)) - {*modelled, *table.empty_columns})):
        return
    yield [
        (table.names and table.names[place]) or ("name" if len(places) == 1 else f"column {place + 1}")
        for place in places
    ]
    for block in table.blocks():
        if block.cells is None:
            yield from ([f"{value:.17g}" for value in row] for row in block.values[:, places].tolist())
        else:
            yield from ([str(row[place]) for place in places] for row in block.cells)
