"""Setting JAX up for a command, and describing what it runs on."""

import os
import platform
from importlib import metadata

import jax
import platformdirs

from experiments.outputs.console import say
from experiments.settings.configs import Json
from rbmjax._core.sharding import is_on_cpu
from rbmjax._native.backend import obstacle, resolved


def enable_compilation_cache() -> None:
    """Keep compiled programs between commands. Each job calls this, since workers do not inherit `jax.config`."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        # One folder per host: CPU programs are built for the exact processor, and home folders are often shared.
        folder = platformdirs.user_cache_path("rbmjax") / "compiled" / platform.node()
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError:
            return
        jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def announced_backend(name: str) -> str:
    """The backend that `name` stands for here. On a CPU, having to do without the native one is said."""
    chosen = resolved(name)
    if name == "auto" and chosen == "jax" and is_on_cpu() and "RBMJAX_BACKEND" not in os.environ:
        say(f"Using JAX and not the faster native kernels: {obstacle()}.")
    return chosen


def usable_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else list(range(os.cpu_count() or 1))


def device_name(count: int = 1) -> str:
    device = jax.local_devices()[0]
    name = device.platform if device.device_kind == device.platform else f"{device.platform} ({device.device_kind})"
    return name if count == 1 else f"{count} × {name}"


def provenance(devices: int = 1) -> Json:
    versions = {name: metadata.version(name) for name in ("rbmjax", "jax", "jaxlib", "optax", "numpy")}
    return {"device": device_name(devices), "versions": versions | {"python": platform.python_version()}}


def continued_backend(asked: str, earlier: str | None, what: object) -> str:
    """That of the `earlier` work, if there is any and it can run here: another would draw other random numbers."""
    if earlier is None:
        return announced_backend(asked)
    if earlier == "native" and obstacle():
        say(f"Warning: {what} began on the native backend, and goes on with JAX: {obstacle()}.")
        return "jax"
    if asked not in ("auto", earlier):
        say(f"{what} began with backend={earlier}, and keeps it. For backend={asked}, choose another out=.")
    return earlier
