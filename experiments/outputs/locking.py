"""One process per output folder, and one timed study per device."""

import contextlib
import errno
import os
import platform
from collections.abc import Iterator
from pathlib import Path

import filelock
import jax
import platformdirs

from experiments.outputs.console import say
from rbmjax.errors import InputError


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold `folder`, creating it if need be. The system frees the lock when a process dies, however it dies."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"out={folder} is a file, not a folder.")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock", fallback_to_soft=False)
    try:
        _acquire(lock)
    except filelock.Timeout:
        raise InputError(f"Another process is working in {folder}. Wait for it, or choose another out=.") from None
    try:
        yield
    finally:
        lock.release()
        if is_new and {path.name for path in folder.iterdir()} <= {".lock"}:
            (folder / ".lock").unlink(missing_ok=True)
            folder.rmdir()


@contextlib.contextmanager
def device_to_ourselves() -> Iterator[None]:
    """Keeps this user's other timed studies off the device. Other programs are beyond our control."""
    name = f"{platform.node()}-{jax.default_backend()}{os.environ.get('CUDA_VISIBLE_DEVICES', '')}.lock"
    folder = Path(os.environ.get("RBMJAX_LOCKS") or platformdirs.user_cache_path("rbmjax") / "locks")
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / name.replace("/", "_"), fallback_to_soft=False)
    try:
        _acquire(lock)
    except filelock.Timeout:
        say("Another timed study is using this device. Waiting for it to end.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _acquire(lock: filelock.BaseFileLock) -> None:
    """Some clusters' file systems have no locks. A marker file would outlive a kill, and block the requeued job."""
    try:
        lock.acquire(timeout=0)
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        say(f"Warning: {Path(lock.lock_file).parent} cannot be locked here. Start no second command on it.")
