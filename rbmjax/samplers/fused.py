"""A kernel's steps and the moments of both phases, as operations that a platform can take in one call."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.pytree import is_ours, operation_of
from rbmjax._native.backend import current, operation
from rbmjax.kernels.base import Info, Kernel
from rbmjax.model import RBM


@operation("run_with_gradient")
def run_with_gradient(
    rbm: RBM, kernel: Kernel, key: Array, chains: Any, batch: Array, positive: RBM, *, steps: int
) -> tuple[RBM, Array, Any, Info]:
    """The gradient of the loss, the batch's hidden means, and the results of `kernel.run`."""
    chains, info = kernel.run(key, rbm, chains, steps)
    return *_gradient(rbm, chains.v, batch, positive), chains, info


@operation("gradient")
def _gradient(rbm: RBM, v: Array, batch: Array, positive: RBM) -> tuple[RBM, Array]:
    """`positive` are the moments of `batch`."""
    return jax.tree.map(jnp.subtract, rbm.moments(v), positive), positive.c


def has_native_steps(part: object) -> bool:
    """Whether it is one of our kernels whose steps are operations, or wraps one."""
    if not (isinstance(part, Kernel) and is_ours(part)):
        return False
    return operation_of(part) is not None or any(map(has_native_steps, vars(part).values()))


def code_of(sampler: object, rbm: RBM) -> str:
    """What a sampler runs under the backend in use: "native", "partly native" (its products with W) or "jax"."""
    if current() == "jax":
        return "jax"
    return "native" if rbm.is_binary and any(map(has_native_steps, vars(sampler).values())) else "partly native"
