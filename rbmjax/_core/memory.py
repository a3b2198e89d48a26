"""Refusing work that cannot fit, before it starts."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import jax
import psutil

from rbmjax.errors import InputError

_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _limit_files() -> Iterator[Path]:
    """Containers and Slurm limit memory through control groups. The limit may be on any group above our own."""
    lines = _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers in ("", "memory"):
            own = Path(group.lstrip("/"))
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            yield from (_GROUPS / controllers / folder / name for folder in (own, *own.parents))


def host_memory() -> int:
    """The bytes that this process may use: the machine's, or less in a container, a job or under `ulimit -v`."""
    limits = [psutil.virtual_memory().total]
    for path in _limit_files():
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(path.read_text()))
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def require_memory(needed: int, what: str, remedy: str) -> None:
    device = jax.local_devices()[0]
    available = (device.memory_stats() or {}).get("bytes_limit") or host_memory()
    if needed > available:
        raise InputError(
            f"{what} needs at least {needed / 1e9:,.1f} GB of memory, but the device ({device.device_kind}) has "
            f"{available / 1e9:,.1f} GB. {remedy}"
        )
