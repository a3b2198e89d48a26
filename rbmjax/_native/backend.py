"""The one place that chooses between JAX and the table of operations. The choice is part of what `jit` compiles for."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import jax

from rbmjax._native import build
from rbmjax._native.operations import TABLE
from rbmjax.errors import InputError

Reference = TypeVar("Reference", bound=Callable[..., Any])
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


def obstacle() -> str | None:
    """Why the native backend cannot run, if it cannot."""
    if (platform := jax.default_backend()) == "cpu":
        return build.obstacle()
    is_listed = platform.replace("gpu", "cuda") in TABLE
    return None if is_listed else f"they are for a CPU, and JAX is using a {platform.upper()}"


def entries_for(name: str, *arguments: object) -> dict[str, Callable[..., Any]]:
    """By platform, what runs the operation `name` in place of JAX. To ask in advance, the model alone will do."""
    listed = {platform: own[name] for platform, own in TABLE.items() if name in own}
    found = {platform: entry.run for platform, entry in listed.items() if entry.accepts(*arguments)}
    is_empty = any(0 in getattr(leaf, "shape", ()) for leaf in jax.tree.leaves(arguments))
    return found if found and current() == "native" and not is_empty else {}


def operation(name: str) -> Callable[[Reference], Reference]:
    """Marks the reference of the table's operation `name`. Its keyword-only arguments are static.

    The reference runs on the JAX backend, wherever no entry accepts the arguments, and for every derivative.
    """

    def mark(reference: Reference) -> Reference:
        @functools.partial(jax.jit, static_argnames=inspect.getfullargspec(reference).kwonlyargs)
        def by_platform(*arguments: object, **static: object) -> Any:
            entries = {key: functools.partial(run, **static) for key, run in entries_for(name, *arguments).items()}

            def in_jax(*arguments: object) -> Any:
                with backend("jax"):
                    return reference(*arguments, **static)

            @jax.custom_jvp
            def chosen(*arguments: object) -> Any:
                return jax.lax.platform_dependent(*arguments, default=in_jax, **entries)

            chosen.defjvp(lambda primals, tangents: (chosen(*primals), jax.jvp(in_jax, primals, tangents)[1]))
            return chosen(*arguments)

        @functools.wraps(reference)
        def dispatched(*arguments: object, **static: object) -> Any:
            return (by_platform if entries_for(name, *arguments) else reference)(*arguments, **static)

        return cast(Reference, dispatched)

    return mark
