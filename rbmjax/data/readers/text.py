"""Delimited text, in any usual encoding, delimiter and compression."""

import codecs
import csv
import io
import math
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path

from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.grid import grid_table
from rbmjax.data.readers.layout import Line, LineReader
from rbmjax.data.readers.streams import is_compressed, open_stream
from rbmjax.data.table import ReadOptions, Table
from rbmjax.errors import InputError
from rbmjax.storage import require_within_limit

_HEAD_BYTES = 2**22
_MAX_LINE_BYTES = 2**24
_UNPACKED_BYTES_PER_CELL = 4
_MIN_CELLS_PER_LINE = 10
# On a tie the earlier one wins, so that 1,0;0,0 is two decimals.
_DELIMITERS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_text(path: Path, options: ReadOptions) -> Table:
    read_lines, delimiter = text_lines(path, options, _guess_delimiter)
    table = grid_table(str(path), read_lines, options, "line", splits_words=delimiter == " ")
    table.delimiter = delimiter
    return table


def text_lines(path: Path, options: ReadOptions, guess: Callable[[list[str]], str]) -> tuple[LineReader, str]:
    """The file's numbered lines as cells, and its delimiter. `guess` finds that in a sample of lines."""
    with open_stream(path) as stream:
        head = stream.read(_HEAD_BYTES)
    encoding = _encoding(head)
    lines = re.split(r"\r\n?|\n", head.decode(encoding, errors="replace"))
    if any("\0" in line for line in lines[:50]):
        raise InputError(
            f"{path} is neither text nor a known format (.npy, .npz, IDX, .mat, HDF5, Parquet, .xlsx), "
            "or it is corrupt."
        )
    whole = lines[:-1] if len(head) == _HEAD_BYTES and len(lines) > 1 else lines
    sample = [line for line in whole[options.skip_rows :] if line.strip() and not line.startswith("#")][:200]
    delimiter = guess(sample) if options.delimiter is None else _named_delimiter(options.delimiter)
    _require_within_limits(
        path, max((len(row) for row in split_lines(sample[-1:], delimiter)), default=1), options.max_cells
    )

    def read_lines() -> Generator[Line, None, None]:
        with open_stream(path) as stream, io.TextIOWrapper(stream, encoding, errors="replace") as text:
            number = 0

            def counted() -> Iterator[str]:
                nonlocal number
                for number, line in enumerate(text, 1):  # noqa: B007 (read by the loop below)
                    yield line

            try:
                for row in split_lines(counted(), delimiter):
                    yield number, row
            except csv.Error as error:
                raise InputError(f"{path}, line {number}: {error}. Look for a quote that is never closed.") from None

    return read_lines, delimiter


def _encoding(head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    for encoding, high_bytes in (("utf-16-le", head[1:400:2]), ("utf-16-be", head[0:400:2])):
        if len(high_bytes) > 1 and high_bytes.count(0) > 0.9 * len(high_bytes):
            return encoding
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


def split_lines(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """A delimiter of "" reads rows such as 0110, one character per cell."""
    if delimiter == "":
        return ([line] if line.startswith("#") else list(line.strip()) for line in lines)
    if delimiter == "::":  # MovieLens
        return (line.rstrip("\n").split("::") for line in lines)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _named_delimiter(name: str) -> str:
    delimiter = (_DELIMITERS | {"comma": ",", "\\t": "\t", "none": ""}).get(name, name)
    if not isinstance(delimiter, str) or len(delimiter) > 1 or delimiter in ('"', "\n", "\r"):
        raise InputError(f"data.delimiter must be one character, or tab, space, comma or none, not {name!r}.")
    return delimiter


def _guess_delimiter(sample: list[str]) -> str:
    """The delimiter that turns the largest share of the later lines into numbers."""
    lines = [line[:20_000] for line in sample[len(sample) // 2 :][:20]]
    if lines and all(re.fullmatch(r"[01]{2,}", line.strip()) for line in lines):
        return ""
    cells = Cells()

    def merit(delimiter: str) -> tuple[bool, float]:
        rows = list(split_lines(lines, delimiter))
        values = [cells[cell] for row in rows for cell in row]
        splits_most = 2 * sum(len(row) > 1 for row in rows) >= len(rows) and any(map(math.isfinite, values))
        return splits_most, sum(not math.isinf(value) for value in values) / max(len(values), 1)

    return max(_DELIMITERS.values(), key=merit)


def _require_within_limits(path: Path, width: int, max_cells: int) -> None:
    """Text declares no size, so count it first. That is far faster than reading it."""
    newlines = total = line_bytes = 0
    byte_limit = max(_UNPACKED_BYTES_PER_CELL * max_cells, _MAX_LINE_BYTES) if is_compressed(path) else math.inf
    with open_stream(path) as stream:
        while chunk := stream.read(_HEAD_BYTES):
            ending = b"\n" if b"\n" in chunk else b"\r"
            newlines, total = newlines + chunk.count(ending), total + len(chunk)
            line_bytes = len(chunk) - chunk.rfind(ending) if ending in chunk else line_bytes + len(chunk)
            require_within_limit(path, (max(newlines - 1, 0), width), max_cells)
            if newlines > max(max_cells // _MIN_CELLS_PER_LINE, 10**6):
                raise InputError(f"{path} has over {newlines:,} lines. The limit is a tenth of data.max_cells.")
            if line_bytes > _MAX_LINE_BYTES:
                raise InputError(
                    f"{path} has a line past the limit of {_MAX_LINE_BYTES:,} bytes. It must have one line per row."
                )
            if total > byte_limit:
                raise InputError(
                    f"{path} unpacks past the limit of {byte_limit:,} bytes. Unpack it first, or raise data.max_cells."
                )
