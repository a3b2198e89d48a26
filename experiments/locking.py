"""One process per output folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from rbmjax.errors import InputError


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold `folder`, creating it if need be. The system frees the lock when a process dies, however it dies."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"out={folder} is a file, not a folder.")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"Another process is working in {folder}. Wait for it, or choose another out=.") from None
    try:
        yield
    finally:
        lock.release()
        if is_new and {path.name for path in folder.iterdir()} <= {".lock"}:
            (folder / ".lock").unlink(missing_ok=True)
            folder.rmdir()
