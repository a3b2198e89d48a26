"""From an open table to the typed columns that are modelled."""

import contextlib
import dataclasses
import itertools
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from rbmjax.data.readers import open_table
from rbmjax.data.readers.table import Block, ReadOptions, Table, require_options_apply
from rbmjax.errors import InputError
from rbmjax.schema.bits import are_bits
from rbmjax.schema.columns import Columns, Words, listed, tidy
from rbmjax.schema.schema import Schema

_LABEL_AMONG_BITS = re.compile(r"labels?|target|id", re.IGNORECASE)
# Among grey values nothing but its name gives a label away, so more names count.
_LABEL_AMONG_GREYS = re.compile(r"(.*[ _.])?(labels?|target|id|class|index)", re.IGNORECASE)


@dataclasses.dataclass(eq=False, kw_only=True)
class FileColumns(Columns):
    """Columns that know their `places` in a `table`, and each row's number there."""

    settings_place = ""

    table: Table
    places: list[int]
    row_numbers: np.ndarray

    def label(self, column: int) -> str:
        return self.table.column_label(self.places[column])

    def with_blank(self, column: int) -> Self:
        return dataclasses.replace(
            super().with_blank(column), places=[*self.places[:column], -1, *self.places[column:]]
        )

    def key(self, column: int) -> str | int:
        return (self.table.names and self.table.names[self.places[column]]) or self.places[column] + 1

    def as_missing(self, words: Sequence[str]) -> str:
        return f"set ``missing={list(dict.fromkeys([*(self.table.missing or ('NA', '?')), *words]))}``"

    def place(self, row: int, column: int) -> str:
        if names := self.table.sequence_names:
            return f"{self.source}, sequence {row + 1} ({names[row][:40]}), site {self.places[column] + 1}"
        return f"{self.source}, {self.table.row_word} {self.row_numbers[row]}, column {self.label(column)}"

    def removal(self, columns: Sequence[int]) -> str:
        return _removal(self.table, [self.places[column] for column in columns])

    def describe(self, unless_in: Columns | None = None) -> str:
        said = unless_in.notes if unless_in else {}
        notes = [note for topic, note in self.notes.items() if said.get(topic) != note]
        row, column = ("sequences", "sites") if self.are_sequences else ("rows", "columns")
        return f"{Path(self.source).name} ({', '.join([f'{len(self):,} {row} × {self.width:,} {column}', *notes])})"

    def lines(self) -> Iterator[tuple[int | None, list[str]]]:
        """Every line of the file as cells, after the index of its row if it is one."""
        row_of = {number: row for row, number in enumerate(self.row_numbers.tolist())}
        for number, cells in self.table.lines() if self.table.lines else _lines_of_blocks(self.table):
            yield row_of.get(number), cells + [""] * (self.table.width - len(cells)) * (number in row_of)


def opened(
    path: str | Path, options: ReadOptions, schema: Schema | None = None, checked: ReadOptions | None = None
) -> Table:
    """A file, read as that of `schema` was where `options` leave it open. They, or those `checked`, must apply."""
    checked = checked or options
    if schema:
        left_open = {name: getattr(schema, name) for name in ("header", "missing") if getattr(options, name) is None}
        # A header may be numbers, so only words vouch for a row.
        labels = {tidy(own) for column in getattr(schema.coding, "values", ()) for own in column}
        left_open |= {"names": schema.names or (), "labels": {word for word in labels if not word.isdigit()}}
        options = dataclasses.replace(options, **left_open).for_kind(schema.coding.kind)
    table = open_table(path, options)
    table.missing = options.missing
    require_options_apply(table, checked)
    table.names = table.names and list(map(tidy, table.names))
    return table


def is_mixed(path: str | Path, options: ReadOptions, aside: Sequence[str | int]) -> bool:
    """Whether a file is a table of text whose first rows are not all bits, the columns that are set `aside` apart."""
    with warnings.catch_warnings(action="ignore"):  # The reading that counts gives them, and any error.
        for own in (options, options.for_kind("mixed")):
            with contextlib.suppress(InputError):
                if not (table := opened(path, own)).lines or own.has_words:
                    return bool(table.lines)
                kept = kept_places(table, [place for column in aside for place in places_of(table, column)])
                return not all(are_bits(block.values[:, kept]) for block in itertools.islice(table.blocks(), 1))
    return False


def places_of(table: Table, wanted: str | int, setting: str | None = None) -> list[int]:
    """A column by name, or by position from 1. It must be there if a `setting` named it."""
    for spelling in (
        str(wanted),
        str(wanted).removeprefix("'"),
    ):  # A spreadsheet's escape is read as no part of a name.
        if table.names and spelling in table.names:
            return [place for place, name in enumerate(table.names) if name == spelling]
    if str(wanted).isdigit() and 1 <= int(wanted) <= table.width:
        return [int(wanted) - 1]
    if setting:
        known = f"Its columns are {listed(table.names)}" if table.names else f"Give a position from 1 to {table.width}"
        raise InputError(f"``{setting}`` names {str(wanted)!r}, which {table.source} does not have. {known}.")
    return []


def kept_places(table: Table, dropped: Sequence[int]) -> list[int]:
    """Every column but the index, the empty margins and those `dropped`."""
    table.dropped_columns = dropped = sorted(set(dropped))
    labels = ["the index"] * bool(table.index_columns) + ["empty margins"] * bool(table.empty_columns)
    labels += [f"column {table.column_label(place)}" for place in dropped]
    if labels or not table.sequence_names:
        table.notes["dropped"] = f"dropped {', '.join(labels)}" if labels else "no columns dropped"
    excluded = {*dropped, *table.index_columns, *table.empty_columns}
    if len(excluded) == table.width:
        raise InputError(f"{table.source} has no columns left after ``drop_columns``.")
    return [place for place in range(table.width) if place not in excluded]


def refuse_labels(table: Table, kept: list[int], is_grey: bool) -> None:
    pattern = _LABEL_AMONG_GREYS if is_grey else _LABEL_AMONG_BITS
    if table.names and (places := [place for place in kept if pattern.fullmatch(table.names[place])]):
        raise InputError(
            f"{table.source}: column {listed([table.names[place] for place in places])} looks like a label or an id. "
            f"To leave it out, {_removal(table, places)}, or model it with ``keep_labels=True``."
        )


def columns_for(
    schema: Schema, table: Table, dropped: Sequence[int], owner: str = "the model", unread: int | None = None
) -> FileColumns:
    """The columns of `schema`, in its order, but for one that stays `unread`."""
    kept = kept_places(table, dropped)
    if len(kept) + len(table.empty_columns) == schema.width:  # Those are no margins, but columns with nothing known.
        table.empty_columns = ()
        kept = kept_places(table, dropped)
    kept = kept_places(table, [*dropped, *set(kept) - set(schema.without_dropped(table.names, kept))])
    if schema.packed and len(kept) != schema.width:
        return _unpacked(read_columns(table, kept), schema.width)
    if len(kept) != schema.width and table.names and not any(map(str.isalpha, "".join(table.names))):
        counts = f"{table.source} has {len(kept)} columns, but {owner} has {schema.width}"
        raise InputError(f"{counts}. If its first row is data, set ``header=False``.")
    if (places := schema.places_among(table.names, kept, table.source, owner)) != kept:
        table.notes["order"] = f"columns reordered by name to match {owner}"
    return read_columns(table, [own for n, own in enumerate(places) if n != unread], schema.coding.column_type)


def read_columns(table: Table, places: list[int], column_type: type[Words] | None = None) -> FileColumns:
    """A block at a time, so that the text is never all in memory."""
    words, parts, numbers, array_type = [column_type() for _ in places if column_type], [], [], None
    for block in table.blocks():
        _require_empty_margins(table, block)
        numbers.append(np.asarray(block.row_numbers))
        array_type = block.values.dtype if block.cells is None and not table.names else None
        if words:
            cells = block.values * 1 if block.cells is None else np.asarray(block.cells, object)
            for place, column in zip(places, words, strict=True):
                column.add(cells[:, place], block.values[:, place])
        else:
            parts.append(_numbers(table, block, places))
    if not numbers:
        raise InputError(f"{table.source} is empty: it has no rows of data.")
    return FileColumns(
        words or np.concatenate(parts),
        table.names and [table.names[place] for place in places],
        table.source,
        array_type,
        bool(table.sequence_names),
        notes=table.notes,
        table=table,
        places=places,
        row_numbers=np.concatenate(numbers),
    )


def numbers_in(path: str | Path) -> np.ndarray:
    """A small file that goes with the data, such as weights or a mask. A vector in an .npy is one row."""
    with contextlib.suppress(ValueError):
        if (array := np.lib.format.open_memmap(Path(path).expanduser(), "r")).ndim == 1:
            return array[None]
    table = opened(path, ReadOptions())
    return read_columns(table, kept_places(table, ())).cells


def column_text(table: Table, wanted: str | int, setting: str) -> np.ndarray:
    """A column that is not modelled, such as each row's label."""
    column = read_columns(table, places_of(table, wanted, setting)[:1], Words)
    (words,) = column.cells
    for missing in (word for word in words.numbers if word.lower() in ("", "na", "nan")):
        raise InputError(f"{column.place(words.first_row(missing), 0)}: the cell of ``{setting}`` is missing.")
    return words.by_row([re.sub(r"^(-?\d+)\.0$", r"\1", word) for word in words.numbers])


def _unpacked(columns: FileColumns, count: int) -> FileColumns:
    """The bits of `columns` that are bytes, as numpy.packbits makes them: `count` of them a row."""
    if -(-count // 8) != columns.width:
        raise InputError(f"``packed={count}`` does not fit the {columns.width} bytes in a row of {columns.source}.")
    if not np.array_equal(columns.cells, np.clip(columns.cells, 0, 255) // 1):
        raise InputError(f"{columns.source} holds values that are not bytes. Leave ``packed`` out.")
    columns.notes["packed"] = "each byte unpacked into eight bits"
    bits = np.unpackbits(columns.cells.astype(np.uint8), axis=1, count=count)
    return dataclasses.replace(columns, cells=bits, names=None)


def _removal(table: Table, places: list[int]) -> str:
    """The whole setting, with the columns that it drops already."""
    places = sorted({*table.dropped_columns, *places})
    return f"set ``drop_columns={[(table.names and table.names[place]) or str(place + 1) for place in places]}``"


def _numbers(table: Table, block: Block, places: list[int]) -> np.ndarray:
    """As bytes, where that changes none."""
    values = block.values if places == list(range(table.width)) else block.values.take(places, axis=1)
    if values.dtype.kind == "f" and np.isinf(values).any():
        raise InputError(_describe_text_cell(table, block, places, np.isinf(values)))
    with np.errstate(invalid="ignore"):
        small = values.astype(np.int8 if values.min() < 0 else np.uint8, copy=False)
    return small if small is values or np.array_equal(small, values) else values


def _require_empty_margins(table: Table, block: Block) -> None:
    for margin in table.empty_columns:
        if not (blank := np.isnan(block.values[:, margin])).all():
            place = f"{table.source}, {table.row_word} {block.row_numbers[blank.argmin()]}"
            raise InputError(f"{place}: column {margin + 1} has a value here, but is empty in the rows above.")


def _describe_text_cell(table: Table, block: Block, places: list[int], is_text: np.ndarray) -> str:
    row, column = np.argwhere(is_text)[0]
    place, text_places = places[column], [places[column] for column in np.flatnonzero(is_text.mean(0) > 0.5)]
    where = f"{table.source}, {table.row_word} {block.row_numbers[row]}, column {table.column_label(place)}"
    text = "the value" if block.cells is None else repr(str(block.cells[row][place])[:40])
    if place in text_places and len(text_places) < len(places):
        labels = " and ".join(map(table.column_label, text_places[:8])) + " and more" * (len(text_places) > 8)
        which = f"columns {labels} hold labels or ids" if len(text_places) > 1 else "this is a label or an id"
        remedy = f"{_removal(table, text_places)}; to model it too, ``visible_units='mixed'``"
        return f"{where}: {text} is not a number. If {which}, {remedy}."
    hint = " If this row is a header or a title, set ``header=True`` or ``skip_rows``." if row == 0 else ""
    if place in text_places:
        hint += " If the cells are categories, set ``visible_units='mixed'``."
    if place == 0 and text.startswith("'# "):
        hint += " A # line with the cells of a row is no comment: remove it."
    return f"{where}: {text} is not a finite number.{hint}"


def _lines_of_blocks(table: Table) -> Iterator[tuple[int, list[str]]]:
    if table.names:
        yield -1, list(table.names)
    for block in table.blocks():
        text = np.char.mod("%.17g", block.values) if block.cells is None else np.asarray(block.cells, object)
        yield from zip(block.row_numbers, text.tolist(), strict=True)
