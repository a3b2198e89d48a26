"""Delimited text, in any usual encoding, delimiter and compression."""

import collections
import csv
import dataclasses
import io
import math
import re
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import IO

import charset_normalizer

from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.grid import grid_table
from rbmjax.data.readers.layout import Line, LineReader
from rbmjax.data.readers.streams import is_compressed, open_stream, past_unpacked_limit, unpacked_limit
from rbmjax.data.readers.table import ReadOptions, Table
from rbmjax.errors import InputError, warn_about_data
from rbmjax.io.storage import require_within_limit

_HEAD_BYTES = 2**22
_MAX_LINE_BYTES = 2**24
_MIN_CELLS_PER_LINE = 10
# On a tie the earlier one wins, so that 1,0;0,0 is two decimals.
_DELIMITERS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}
# Left free, charset-normalizer reads short Western files as Big5. Of those that fit, the lowest rank wins.
_ENCODING_RANKS = {"utf_8": 0, "utf_16": 0, "utf_32": 0, "cp1252": 1, "utf_16_le": 2, "utf_16_be": 2}


@dataclasses.dataclass(frozen=True)
class Delimited:
    lines: LineReader
    delimiter: str
    # Said aloud when the bytes could as well be in another encoding.
    assumption: str | None


def read_text(path: Path, options: ReadOptions) -> Table:
    text = delimited_lines(path, options, text_cells=2 * options.has_words)
    table = grid_table(str(path), text.lines, options, "line", splits_words=text.delimiter == " ")
    table.delimiter = text.delimiter
    if text.assumption:
        table.notes["encoding"] = text.assumption
    return table


def delimited_lines(path: Path, options: ReadOptions, text_cells: int = 0) -> Delimited:
    """The file's numbered lines as cells, and its delimiter.

    Rows hold numbers unless `text_cells` is given: then they have at least so many cells, of any text.
    """
    with open_stream(path) as stream:
        head = stream.read(_HEAD_BYTES)
        while not head[-1:].isascii() and (more := stream.read(4)):  # So as not to end inside a character.
            head += more
    encoding = options.encoding or _encoding(path, head)
    lines = list(_decoded(path, io.BytesIO(head), encoding))
    whole = lines[:-1] if len(head) >= _HEAD_BYTES and len(lines) > 1 else lines
    filled = [line for line in whole[options.skip_rows :] if line.strip()]
    sample = [line for line in filled if not line.startswith("#")][:200]
    if not any(re.search(r"\d\W*$", line) for line in sample[1:]):  # Perhaps every id starts with #.
        sample = [line for line in filled if line in sample or re.search(r"[,;|\t ]\W?\d\b", line[:200])][:200]
    if options.delimiter is not None:
        delimiter = _named_delimiter(options.delimiter)
    else:
        delimiter = _delimiter_of_text(sample, text_cells) if text_cells else _delimiter_of_numbers(sample)
    _require_within_limits(path, max(map(len, split_lines(sample[-1:], delimiter)), default=1), options.max_cells)

    def read_lines() -> Generator[Line, None, None]:
        with open_stream(path) as stream:
            number, spanned = 0, list[str]()

            def counted() -> Iterator[str]:
                nonlocal number
                for number, line in enumerate(_decoded(path, stream, encoding), 1):  # noqa: B007 (read below)
                    spanned.append(line)
                    yield line

            try:
                for row in split_lines(counted(), delimiter):
                    if len(spanned) > 1 and _swallows_rows(spanned, row, delimiter):
                        raise csv.Error(f"a quoted cell runs on to line {number}, over lines that look like rows")
                    spanned.clear()
                    yield number, row
            except csv.Error as error:
                first = number - len(spanned) + 1
                raise InputError(f"{path}, line {first}: {error}. Close or remove its stray quote.") from None

    is_assumed = options.encoding is None and encoding == "cp1252"
    if is_assumed:
        warn_about_data(f"{path} is not UTF-8, and is read as cp1252. If names look garbled, set ``encoding``.")
    return Delimited(read_lines, delimiter, "encoding cp1252 assumed" if is_assumed else None)


def text_lines(path: Path, encoding: str | None) -> Iterator[str]:
    with open_stream(path) as stream:
        head = stream.read(_HEAD_BYTES)
    with open_stream(path) as stream:
        yield from _decoded(path, stream, encoding or _encoding(path, head))


def _swallows_rows(lines: list[str], row: list[str], delimiter: str) -> bool:
    """A cell may hold line breaks, but not lines that have as many cells as the first."""
    widths = [len(line.split() if delimiter == " " else line.split(delimiter)) for line in lines if line.strip()]
    return row[0].startswith("#") or (widths[0] >= max(len(row), 2) and max(widths[1:], default=0) >= len(row))


def _encoding(path: Path, head: bytes) -> str:
    # Tables are mostly punctuation, which the usual threshold would take for garbled text.
    fitting = charset_normalizer.from_bytes(head, cp_isolation=list(_ENCODING_RANKS), threshold=100)
    if not (names := [match.encoding for match in fitting if "\0" not in str(match)[:2000]]):
        raise InputError(
            f"{path} is neither text nor a known format (.npy, .npz, IDX, .mat, HDF5, Parquet, .xlsx), or it is "
            "corrupt. If it is text, name its ``encoding``."
        )
    return min(names, key=lambda name: _ENCODING_RANKS.get(name, 0))


def _decoded(path: Path, stream: IO[bytes], encoding: str) -> Iterator[str]:
    try:
        yield from (line.lstrip("\ufeff") for line in io.TextIOWrapper(stream, str(encoding)))
    except LookupError:
        raise InputError(f"``encoding={encoding!r}`` is no text encoding. Try ``encoding='cp1252'``.") from None
    except UnicodeError:
        raise InputError(f"{path} is not all {encoding} text. Name its own, as in ``encoding='cp1252'``.") from None


def split_lines(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """A delimiter of "" reads rows such as 0110, one character per cell."""
    if delimiter == "":
        return ([line] if line.startswith("#") else list(line.strip()) for line in lines)
    if delimiter == "::":  # MovieLens
        return (line.rstrip("\n").split("::") for line in lines)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _named_delimiter(name: str) -> str:
    delimiter = (_DELIMITERS | {"comma": ",", "\\t": "\t", "none": ""}).get(name, name)
    if not isinstance(delimiter, str) or len(delimiter) > 1 or delimiter in ('"', "\n", "\r"):
        raise InputError(f"``delimiter`` must be one character, or tab, space, comma or none, not {name!r}.")
    return delimiter


def _delimiter_of_numbers(sample: list[str]) -> str:
    """The delimiter that turns the largest share of the later lines into numbers."""
    lines = [line[:20_000].rstrip("\n") for line in sample[len(sample) // 2 :][:20]]
    if lines and all(re.fullmatch(r"[01]{2,}", line.strip()) for line in lines):
        return ""
    cells = Cells()

    def merit(delimiter: str) -> tuple[bool, float]:
        rows = list(split_lines(lines, delimiter))
        values = [cells[cell] for row in rows for cell in row]
        splits_most = 2 * sum(len(row) > 1 for row in rows) >= len(rows) and any(map(math.isfinite, values))
        return splits_most, sum(not math.isinf(value) for value in values) / max(len(values), 1)

    best = max(_DELIMITERS.values(), key=merit)
    # Spaces split at tabs too, but swallow the empty cell between two of them.
    is_regular = len({line.count("\t") for line in lines}) == 1 and merit("\t") >= (True, 0.6)
    return "\t" if best == " " and is_regular else best


def _delimiter_of_text(sample: list[str], least: int) -> str:
    """The one that gives the most lines the same, sufficient number of cells. Ids need not be numbers."""

    def agreeing_lines(delimiter: str) -> int:
        widths = collections.Counter(len(cells) for cells in split_lines(sample, delimiter) if len(cells) >= least)
        return max(widths.values(), default=0)

    # Titles hold spaces, so those delimit only when nothing else does.
    best = max(("::", "\t", ";", ",", "|"), key=agreeing_lines)
    return best if 2 * agreeing_lines(best) > agreeing_lines(" ") else " "


def _require_within_limits(path: Path, width: int, max_cells: int) -> None:
    """Text declares no size, so count it first. That is far faster than reading it."""
    newlines = total = line_bytes = 0
    byte_limit = unpacked_limit(max_cells) if is_compressed(path) else math.inf
    with open_stream(path) as stream:
        while chunk := stream.read(_HEAD_BYTES):
            ending = b"\n" if b"\n" in chunk else b"\r"
            newlines, total = newlines + chunk.count(ending), total + len(chunk)
            line_bytes = len(chunk) - chunk.rfind(ending) if ending in chunk else line_bytes + len(chunk)
            require_within_limit(path, (max(newlines - 1, 0), width), max_cells)
            if newlines > max(max_cells // _MIN_CELLS_PER_LINE, 10**6):
                raise InputError(f"{path} has over {newlines:,} lines. The limit is a tenth of ``max_cells``.")
            if line_bytes > _MAX_LINE_BYTES:
                raise InputError(
                    f"{path} has a line past the limit of {_MAX_LINE_BYTES:,} bytes. It must have one line per row."
                )
            if total > byte_limit:
                raise past_unpacked_limit(path, byte_limit)
