"""Refusing work that cannot fit, before it starts."""

import contextlib
from pathlib import Path

import jax
import psutil

from rbmjax.errors import InputError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def host_memory() -> int:
    """The bytes that this process may use: the machine's, or less in a container or under `ulimit -v`."""
    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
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
