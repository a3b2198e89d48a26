"""Opening files that may be compressed, and importing the readers that are extras."""

import bz2
import contextlib
import gzip
import importlib
import lzma
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import IO

from rbmjax.errors import InputError
from rbmjax.io.storage import reporting_damage

_DECOMPRESSORS: dict[bytes, Callable] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}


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


def import_extra(module: str, extra: str, path: Path) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f'Reading {path} needs the extra rbmjax[{extra}]. In a clone of rbmjax: pip install ".[{extra}]"'
        ) from None
