"""The backend that a run or a study goes on with."""

from experiments.outputs.console import say
from experiments.outputs.runtime import announced_backend
from rbmjax._native.backend import obstacle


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
