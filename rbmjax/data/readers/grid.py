"""A grid of text cells as a table. Delimited text and spreadsheets share this."""

import contextlib
import dataclasses
from collections.abc import Generator, Iterator

import numpy as np

from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.comments import Comments
from rbmjax.data.readers.disguise import Disguise
from rbmjax.data.readers.layout import Line, LineReader, find_layout, is_blank
from rbmjax.data.readers.table import BLOCK_CELLS, Block, ReadOptions, Table
from rbmjax.errors import InputError

_SAMPLE_LINES = 200
_MIN_SAMPLE_LINES = 8
_MOST_TOP_COMMENTS = 5000


def grid_table(
    source: str,
    read_lines: LineReader,
    options: ReadOptions,
    row_word: str,
    splits_words: bool = False,
) -> Table:
    sample = _sample(read_lines(), options.skip_rows)
    disguise = Disguise(sample) if options.has_words else None
    sample = disguise.sample if disguise else sample
    comments = Comments.among([cells for _, cells in sample], options.keeps_empty_rows)
    layout = find_layout(source, sample, options.header, splits_words, comments)
    if disguise:
        layout = dataclasses.replace(layout, names=layout.names and disguise.words(layout.names))
        if options.header is None:
            disguise.check_guess(source, layout.names)
    # Among rows with ids, a line without even one is padding.
    keeps_blanks = options.keeps_empty_rows and not comments.keeps_bare_ids
    cells, has_zero, has_letter_n = Cells(), np.zeros(layout.width, bool), np.zeros(layout.width, bool)

    def block(numbers: list[int], rows: list[list[str]]) -> Block:
        values = cells.matrix(rows, layout.width)
        if cells.saw_words and not disguise:
            table.notes["words"] = "true/yes → 1 and false/no → 0"
            letter_n = (values == 0) & np.signbit(values)
            has_zero[:] |= ((values == 0) & ~letter_n).any(0)
            has_letter_n[:] |= letter_n.any(0)
            for column in np.flatnonzero(has_zero & has_letter_n).tolist():
                if column in table.dropped_columns:
                    continue
                raise InputError(
                    f"{source}: column {table.column_label(column)} has N among zeros, where it could mean no or "
                    "missing. Write 0 for no, and fill in or remove what is missing."
                )
        return Block(values, numbers, rows)

    def blocks() -> Iterator[Block]:
        numbers: list[int] = []
        rows: list[list[str]] = []
        blank, last_row, top = 0, layout.first_data_line, max(layout.last_top_line, options.skip_rows)
        skipped_comments = layout.top_comments
        for number, row in read_lines():
            if is_blank(row):
                if not (keeps_blanks and len(row) == layout.width > 1 and number > top):
                    continue
            elif number < layout.first_data_line:
                continue
            elif row[0].startswith("#") and (disguise.of(row) if disguise else row) in comments:
                skipped_comments, blank, last_row = skipped_comments + 1, blank + number - last_row - 1, number
                continue
            if len(row) != layout.width:
                row = _fitted(source, f"{row_word} {number}", row, layout.width, layout.empty_columns)
            blank, last_row = blank + max(number - last_row - 1, 0), number
            numbers.append(number)
            rows.append(row)
            if len(rows) * (layout.width + 16) >= BLOCK_CELLS:
                yield block(numbers, rows)
                numbers, rows = [], []
        if blank:
            table.notes["blank"] = f"{blank:,} blank {row_word}(s) skipped"
        if skipped_comments:
            table.notes["comments"] = f"{skipped_comments:,} comment {row_word}(s) skipped"
        if rows:
            yield block(numbers, rows)

    table = Table(
        source, layout.width, blocks, layout.names, None, layout.index_columns, layout.empty_columns, row_word
    )
    table.lines = read_lines
    table.options_used = ("header", "skip_rows", *(["delimiter", "encoding"] if row_word == "line" else []))
    if layout.title_lines:
        table.notes["titles"] = f"{layout.title_lines} title {row_word}(s) skipped"
    table.notes["header"] = "no header" if layout.names is None else "a header"
    return table


def _sample(lines: Generator[Line, None, None], skip_rows: int) -> list[Line]:
    sample: list[Line] = []
    plain = 0
    with contextlib.closing(lines):
        for number, cells in lines:
            if number > skip_rows and not is_blank(cells):
                sample.append((number, cells))
                plain += not cells[0].startswith("#") or len(sample) > _MOST_TOP_COMMENTS
                if plain >= _SAMPLE_LINES or (plain >= _MIN_SAMPLE_LINES and plain * len(cells) > BLOCK_CELLS // 4):
                    break
    return sample


def _fitted(source: str, place: str, row: list[str], width: int, empty_columns: list[int]) -> list[str]:
    """A row may differ from the others by trailing delimiters, and by nothing else."""
    if is_blank(row[width:]) and all(column in empty_columns for column in range(len(row), width)):
        return (row + [""] * width)[:width]
    raise InputError(
        f"{source}, {place}: {len(row)} cell(s), where the other rows have {width}. Mend or remove it; "
        "``skip_rows`` passes over lines at the top, and ``delimiter`` names the delimiter."
    )
