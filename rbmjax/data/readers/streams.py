"""Opening files that may be compressed, as bytes or as text."""

import bz2
import contextlib
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import charset_normalizer

from rbmjax.errors import InputError
from rbmjax.io.storage import reporting_damage

HEAD_BYTES = 2**22
_UNPACKED_BYTES_PER_CELL = 4
# Left free, charset-normalizer reads short Western files as Big5. Of those that fit, the lowest rank wins.
_ENCODING_RANKS = {"utf_8": 0, "utf_16": 0, "utf_32": 0, "cp1252": 1, "utf_16_le": 2, "utf_16_be": 2}


def zip_members(path: Path) -> list[str]:
    """The files in a zip, without those that macOS adds. Any other file has none."""
    if _opener(path) is not _open_only_member:
        return []
    with reporting_damage(path), zipfile.ZipFile(path) as archive:
        return [name for name in archive.namelist() if name[-1] != "/" and not Path(name).name.startswith(".")]


def _open_only_member(path: Path, _mode: str) -> IO[bytes]:
    if len(names := zip_members(path)) != 1:
        raise InputError(f"{path} is a zip of {len(names)} files ({', '.join(names[:8])}). Unpack it, and name one.")
    with zipfile.ZipFile(path) as archive:
        return archive.open(names[0])


def _opener(path: Path) -> Callable:
    openers = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open, b"PK\x03\x04": _open_only_member}
    with path.open("rb") as file:
        start = file.read(6)
    return next((opener for signature, opener in openers.items() if start.startswith(signature)), open)  # type: ignore[return-value]


@contextlib.contextmanager
def open_stream(path: Path) -> Iterator[IO[bytes]]:
    with reporting_damage(path, lzma.LZMAError), _opener(path)(path, "rb") as stream:
        yield stream


def first_bytes(path: Path, count: int, max_cells: int) -> bytes:
    """Every file is opened here first, so this is where one that unpacks to too much is refused."""
    limit = max(_UNPACKED_BYTES_PER_CELL * max_cells, 2**24)
    with open_stream(path) as stream:
        start = stream.read(count)
        if _opener(path) is not open and stream.seek(limit) and stream.read(1):
            raise InputError(f"{path} unpacks past the limit of {limit:,} bytes. Unpack it, or raise ``max_cells``.")
    return start


def unpacked(path: Path) -> Path | io.BytesIO:
    """For readers that jump about in a file: its path or, if it is compressed, its contents."""
    with open_stream(path) as stream:
        return path if _opener(path) is open else io.BytesIO(stream.read())


def encoding_of(path: Path) -> str:
    with open_stream(path) as stream:
        head = stream.read(HEAD_BYTES)
        while not head[-1:].isascii() and (more := stream.read(4)):  # So as not to end inside a character.
            head += more
    # Tables are mostly punctuation, which the usual threshold would take for garbled text.
    fitting = charset_normalizer.from_bytes(head, cp_isolation=list(_ENCODING_RANKS), threshold=100)
    if not (names := [match.encoding for match in fitting if "\0" not in str(match)[:2000].replace("\n\0", "")]):
        raise InputError(
            f"{path} is neither text nor a known format (.npy, .npz, IDX, .mat, HDF5, Parquet, .xlsx), or it is "
            "corrupt. If it is text, name its ``encoding``."
        )
    return min(names, key=_ENCODING_RANKS.__getitem__)


def text_lines(path: Path, encoding: str) -> Iterator[str]:
    with open_stream(path) as stream:
        try:
            with io.TextIOWrapper(stream, str(encoding)) as text:
                yield from (line.lstrip("\ufeff") for line in text)
        except LookupError:
            raise InputError(f"``encoding={encoding!r}`` is no text encoding. Try ``encoding='cp1252'``.") from None
        except UnicodeError:
            raise InputError(f"{path} is not all {encoding} text. Name its own, as in ``encoding='cp1252'``.") from None
