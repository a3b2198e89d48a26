"""Which backend is in use. The choice is part of what `jit` compiles for."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np

from rbmjax._native.build import BuildError, built_library
from rbmjax.errors import InputError

TARGET = "rbmjax_kernels"
# Calling it gives a context, in which nothing is built until a kernel needs it.
asked = jax.make_user_context("auto")


@contextlib.contextmanager
def backend(name: str) -> Iterator[str]:
    """Inside this context, use the backend `name`, and get the one that runs.

    "native" is the C++ kernels for binary units on a CPU, and "jax" the reference for every unit and device.
    "auto" is native where that works. Both draw from the same distributions, with different random numbers.
    """
    with asked(chosen := resolved(name)):
        yield chosen


def current() -> str:
    return resolved(asked.value)


def resolved(name: str) -> str:
    if name not in ("auto", "native", "jax"):
        raise InputError(f"``backend`` must be auto, native or jax, not {name!r}.")
    if name == "auto" and os.environ.get("RBMJAX_BACKEND") == "jax":
        return "jax"
    if name == "native" and obstacle():
        raise InputError(f"The native kernels cannot run here: {obstacle()}. Use ``backend='jax'``.")
    return "jax" if name == "jax" or obstacle() else "native"


@functools.cache
def obstacle() -> str | None:
    """Why the native kernels cannot run, if they cannot. The first call builds, loads and tries them."""
    if jax.default_backend() != "cpu":
        return f"they are for a CPU, and JAX is using a {jax.default_backend().upper()}"
    try:
        handler = getattr(ctypes.CDLL(str(built_library())), TARGET)
        jax.ffi.register_ffi_target(TARGET, jax.ffi.pycapsule(handler), platform="cpu")
        with ThreadPoolExecutor(1) as thread:  # A new thread is outside whatever is being traced.
            return None if thread.submit(_adds_up).result() else "their first result was wrong"
    except (BuildError, OSError, RuntimeError) as error:
        return str(error).splitlines()[0]


def _adds_up() -> bool:
    call = jax.ffi.ffi_call(TARGET, jax.ShapeDtypeStruct((1, 2), np.float32))
    return np.array_equal(
        call(np.ones((3, 2), np.float32), np.ones((1, 3), np.float32), name="weighted", steps=1), [[3, 3]]
    )
