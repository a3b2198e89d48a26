"""Writing files so that a crash loses nothing, and reading NumPy files without trusting them."""

import contextlib
import math
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from rbmjax.errors import InputError, NewerFormatError

MAX_CELLS = 1_000_000_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, RuntimeError, OSError)


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """A binary file that replaces `path` once it is complete and on disk, or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(
            error.errno, f"Cannot write {path}: {error.strerror or error}. What was saved is intact."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with atomic_write(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def existing_file(path: str | Path) -> Path:
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a file." if path.is_dir() else f"{path} does not exist.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty.")
    return path


def require_known_version(source: Path, version: object, newest: int) -> None:
    if not isinstance(version, int):
        raise InputError(f"{source} has no valid format_version, so rbmjax did not write it.")
    if version > newest:
        raise NewerFormatError(
            f"{source} has format version {version}, but this rbmjax reads up to {newest}. Upgrade rbmjax."
        )


def require_within_limit(source: object, shape: tuple[int, ...], max_cells: int) -> None:
    if math.prod(shape) > max_cells:
        size = " × ".join(f"{length:,}" for length in shape)
        raise InputError(f"{source} holds {size} cells or more. The limit is {max_cells:,} (``max_cells``, for data).")


def refuse_pickle(path: Path, start: bytes) -> None:
    if start[:1] == b"\x80" and start[1:2] in b"\x02\x03\x04\x05":
        raise InputError(
            f"{path} is a pickle, which could run code and is never loaded. Save the arrays with numpy.savez."
        )


def read_npy_header(source: object, file: IO[bytes], max_cells: int) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, Fortran order and type that an .npy stream declares, checked before anything is allocated."""
    version = np.lib.format.read_magic(file)
    read = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, fortran_order, dtype = read(file)
    if dtype.hasobject:
        raise InputError(
            f"{source} holds pickled objects, which could run code and are never loaded. Save plain numbers."
        )
    require_within_limit(source, shape if dtype.itemsize <= 8 else (*shape, dtype.itemsize // 8), max_cells)
    return shape, fortran_order, dtype


@contextlib.contextmanager
def reporting_damage(path: Path, *more: type[Exception]) -> Iterator[None]:
    """Turn a reader's many ways of failing into one message."""
    damage: tuple[type[Exception], ...] = (*_DAMAGE, *more)
    try:
        yield
    except (InputError, PermissionError):
        raise
    except damage as error:
        cause = str(error).strip().splitlines()[0] if str(error).strip() else type(error).__name__
        raise InputError(f"{path} is truncated or corrupt ({cause}).") from error


class Archive:
    """An .npz file. Its arrays are read one at a time, and each is checked against its checksum."""

    def __init__(self, path: str | Path) -> None:
        self.path = existing_file(path)
        with self.path.open("rb") as file:
            start = file.read(6)
        refuse_pickle(self.path, start)
        if not start.startswith(b"PK"):
            raise InputError(f"{self.path} is not an .npz file, or its start is corrupt.")
        with reporting_damage(self.path), zipfile.ZipFile(self.path) as archive:
            members = archive.namelist()
        if any(name.endswith(".pkl") for name in members):
            raise InputError(
                f"{self.path} is a PyTorch pickle, which is never loaded. Save the arrays with numpy.savez."
            )
        self.names = [name.removesuffix(".npy") for name in members if name.endswith(".npy")]

    @contextlib.contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        if name not in self.names:
            raise InputError(f"{self.path} has no array {name!r}. It holds: {', '.join(self.names) or 'nothing'}.")
        with reporting_damage(self.path), zipfile.ZipFile(self.path) as archive, archive.open(f"{name}.npy") as file:
            yield file

    def read(self, name: str, max_cells: int = MAX_CELLS) -> np.ndarray:
        with self.open(name) as file:
            read_npy_header(f"{name!r} in {self.path}", file, max_cells)
            file.seek(0)
            return np.lib.format.read_array(file, allow_pickle=False)
