"""Opening files that may be compressed."""

import bz2
import contextlib
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from rbmjax.errors import InputError
from rbmjax.io.storage import reporting_damage

_UNPACKED_BYTES_PER_CELL = 4


def data_members(path: Path) -> list[str]:
    """The files in a zip, without those that macOS adds."""
    with reporting_damage(path), zipfile.ZipFile(path) as archive:
        names = [member.filename for member in archive.infolist() if not member.is_dir()]
    return [name for name in names if not name.startswith("__MACOSX/") and not Path(name).name.startswith(".")]


@contextlib.contextmanager
def _open_only_member(path: Path, _mode: str) -> Iterator[IO[bytes]]:
    if len(names := data_members(path)) != 1:
        raise InputError(f"{path} is a zip of {len(names)} files ({', '.join(names[:8])}). Unpack it, and name one.")
    with zipfile.ZipFile(path) as archive, archive.open(names[0]) as member:
        yield member


_DECOMPRESSORS: dict[bytes, Callable] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"PK\x03\x04": _open_only_member,
}


def _decompressor(path: Path) -> Callable | None:
    with path.open("rb") as file:
        start = file.read(6)
    return next((opener for signature, opener in _DECOMPRESSORS.items() if start.startswith(signature)), None)


def is_compressed(path: Path) -> bool:
    return _decompressor(path) is not None


@contextlib.contextmanager
def open_stream(path: Path) -> Iterator[IO[bytes]]:
    with reporting_damage(path, lzma.LZMAError), (_decompressor(path) or open)(path, "rb") as stream:
        yield stream


def unpacked(path: Path, max_cells: int) -> Path | io.BytesIO:
    """For readers that jump about in a file: its path or, if it is compressed, its contents."""
    if not is_compressed(path):
        return path
    contents, limit = io.BytesIO(), unpacked_limit(max_cells)
    with open_stream(path) as stream:
        while chunk := stream.read(2**22):
            if contents.write(chunk) and contents.tell() > limit:
                raise past_unpacked_limit(path, limit)
    contents.seek(0)
    return contents


def unpacked_limit(max_cells: int) -> int:
    return max(_UNPACKED_BYTES_PER_CELL * max_cells, 2**24)


def past_unpacked_limit(path: Path, limit: float) -> InputError:
    return InputError(f"{path} unpacks past the limit of {limit:,} bytes. Unpack it first, or raise ``max_cells``.")
