"""Delimited text: finding its delimiter, and splitting its lines into cells."""

import collections
import csv
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.grid import SAMPLE_LINES, grid_table
from rbmjax.data.readers.streams import HEAD_BYTES, encoding_of, open_stream, text_lines
from rbmjax.data.readers.table import Line, ReadOptions, Table
from rbmjax.errors import InputError, warn_about_data
from rbmjax.io.storage import require_within_limit

_MAX_LINE_BYTES = 2**24
_PHRASE_WORDS = 4
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "none": ""}
# With a weight each, since words hold spaces. On a tie the earlier one wins, so that 1,0;0,0 is two decimals.
_DELIMITERS = {"::": 1, "\t": 1, ";": 1, ",": 1, "|": 1, " ": 0.7}


def read_text(path: Path, options: ReadOptions) -> Table:
    encoding, count = options.encoding or encoding_of(path), _counted_lines(path, options.max_cells)
    delimiter = _detected(path, encoding, options) if options.delimiter is None else _named(options.delimiter)
    table = grid_table(str(path), lambda: _split(path, text_lines(path, encoding), delimiter), options, delimiter)
    require_within_limit(path, (count - 1, table.width), options.max_cells)
    table.options_used += ("delimiter", "encoding")
    if options.delimiter is None and delimiter == " " and options.has_words and _may_be_phrases(path, encoding, table):
        warn_about_data(f"{path} was split at its spaces. If each line is one cell, set ``delimiter='tab'``.")
    if options.encoding is None and encoding == "cp1252":
        warn_about_data(f"{path} is not UTF-8, and is read as cp1252. If names look garbled, set ``encoding``.")
        table.notes["encoding"] = "encoding cp1252 assumed"
    return table


def _may_be_phrases(path: Path, encoding: str, table: Table) -> bool:
    """One column of "New York" looks like two columns, unless it has quotes or numbers."""
    sample = "".join(itertools.islice(text_lines(path, encoding), SAMPLE_LINES))
    return table.width <= _PHRASE_WORDS and not re.search(r'["\d]', sample)


def _split(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[Line]:
    if delimiter == "":  # Rows such as 0110
        yield from enumerate(([line.strip()] if line[:1] == "#" else list(line.strip()) for line in lines), 1)
        return
    if delimiter == "::":  # MovieLens
        yield from enumerate((line.rstrip("\n").split("::") for line in lines), 1)
        return
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, number = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for cells in reader:
            if reader.line_num > number + 1 and _swallows_rows(cells, delimiter):
                raise csv.Error(f"a quoted cell runs on to line {reader.line_num}, over lines that look like rows")
            number = reader.line_num
            yield number, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {number + 1}: {error}. Close or remove its stray quote.") from None


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """A cell may hold line breaks, but not lines that have as many cells as the first."""
    first, *later = (line.count(delimiter) + 1 for line in delimiter.join(cells).split("\n"))
    return cells[0].startswith("#") or (first >= max(len(cells), 2) and max(later, default=0) >= len(cells))


def _named(name: str) -> str:
    delimiter = _NAMED.get(name, name)
    if not isinstance(delimiter, str) or len(delimiter) > 1 or delimiter in ('"', "\n", "\r"):
        raise InputError(f"``delimiter`` must be one character, or tab, space, comma or none, not {name!r}.")
    return delimiter


def _detected(path: Path, encoding: str, options: ReadOptions) -> str:
    """The delimiter that makes the most cells numbers or, in a table of words, the most lines alike."""
    first = itertools.islice(text_lines(path, encoding), options.skip_rows, options.skip_rows + 10 * SAMPLE_LINES)
    filled = [line[:20_000].rstrip("\n") for line in first if line.strip()]
    plain = [line for line in filled if not line.startswith("#")]
    # With no row among the plain lines, it is the ids that start with #.
    sample = (plain if len(plain) > 1 else [line for line in filled if not re.match(r"#( \D|$)", line)])[:SAMPLE_LINES]
    lines, value = sample if options.has_words else sample[len(sample) // 2 :][:20], Cells()
    if lines and lines[-1].strip() in options.labels:
        return "\t"
    if lines and not options.has_words and all(re.fullmatch(r"[01]{2,}", line.strip()) for line in lines):
        return ""

    def merit(delimiter: str) -> tuple[bool, float]:
        rows = [cells for line in lines for _, cells in _split(path, [line], delimiter)]
        widths = collections.Counter(len(cells) for cells in rows if len(cells) > 1)
        splits_most = 2 * widths.total() >= len(rows)
        if options.has_words:
            return splits_most, _DELIMITERS[delimiter] * max(widths.values(), default=0)
        values = [value[cell] for cells in rows for cell in cells]
        share = sum(not math.isinf(own) for own in values) / max(len(values), 1)
        return splits_most and any(map(math.isfinite, values)), _DELIMITERS[delimiter] * share

    best = max(_DELIMITERS, key=merit)
    return best if merit(best)[0] else "\t"  # A single column, whose cells may hold any of the others


def _counted_lines(path: Path, max_cells: int) -> int:
    """Text declares no size, so it is counted first. That is far faster than reading it."""
    count = line_bytes = 0
    with open_stream(path) as stream:
        while chunk := stream.read(HEAD_BYTES):
            ending = b"\n" if b"\n" in chunk else b"\r"
            count += chunk.count(ending)
            line_bytes = len(chunk) - chunk.rfind(ending) if ending in chunk else line_bytes + len(chunk)
            if count > max(max_cells // 10, 10**6):
                raise InputError(f"{path} has over {count:,} lines. The limit is a tenth of ``max_cells``.")
            if line_bytes > _MAX_LINE_BYTES:
                raise InputError(f"{path} has a line past the limit of {_MAX_LINE_BYTES:,} bytes. A row is one line.")
    return count
