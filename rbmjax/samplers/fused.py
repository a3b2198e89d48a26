"""A kernel's steps and the moments of both phases, in as few native calls as possible."""

from typing import Any

import jax
from jax import Array

from rbmjax._core.pytree import is_ours
from rbmjax._core.sharding import is_sharded
from rbmjax._native import operations
from rbmjax._native.backend import current
from rbmjax._native.calls import is_native, on_cpu
from rbmjax.kernels.base import Chains, Info, Kernel
from rbmjax.kernels.native import native_sweeps
from rbmjax.kernels.wall_crossing import WallCrossingHMC
from rbmjax.model import RBM, parameters_of
from rbmjax.units.binary import Binary
from rbmjax.units.categorical import Categorical


def can_fuse(rbm: RBM, batch: Array) -> bool:
    """The native gradient takes any visible states that are bits, and so one-hot ones too."""
    has_bits = type(rbm.visible_units) in (Binary, Categorical) and type(rbm.hidden_units) is Binary
    is_plain = type(rbm) is RBM and rbm.gain is None and not is_sharded()
    return has_bits and is_plain and batch.dtype == "uint8" and is_native(batch)


def fused_gradient(
    kernel: Kernel, steps: int, key: Array, rbm: RBM, chains: Any, batch: Array
) -> tuple[RBM, Array, Any, Info]:
    """The gradient of the loss, the batch's hidden means, and the results of `kernel.run`."""
    if (name := native_sweeps(kernel)) is None or type(chains) is not Chains or not rbm.is_binary:
        chains, info = kernel.run(key, rbm, chains, steps)
        *gradient, hidden_mean = on_cpu(_native_gradient, _gradient, rbm, chains.v, batch)
        return rbm.with_parameters(*gradient), hidden_mean, chains, info

    def natively(key: Array, rbm: RBM, chains: Chains, batch: Array) -> list[Array]:
        return operations.moved_with_gradient(name, key, parameters_of(rbm), chains.v, chains.h, steps, batch)

    def in_jax(key: Array, rbm: RBM, chains: Chains, batch: Array) -> list[Array]:
        chains, _ = kernel.run(key, rbm, chains, steps)
        return [chains.v, chains.h, *_gradient(rbm, chains.v, batch)]

    v, h, *gradient, hidden_mean = on_cpu(natively, in_jax, key, rbm, chains, batch)
    return rbm.with_parameters(*gradient), hidden_mean, Chains(v, h), {}


def _native_gradient(rbm: RBM, v: Array, batch: Array) -> list[Array]:
    return operations.gradient(parameters_of(rbm), v, batch)


def _gradient(rbm: RBM, v: Array, batch: Array) -> list[Array]:
    positive = rbm.moments(batch.astype("float32"))
    return [*jax.tree.leaves(jax.tree.map(jax.numpy.subtract, rbm.moments(v), positive)), positive.c]


def has_native_steps(kernel: Kernel | None) -> bool:
    """Whether the steps themselves run natively. Any other kernel has only some of its products with W done so."""
    if kernel is None or not is_ours(kernel):
        return False
    return (
        bool(native_sweeps(kernel))
        or isinstance(kernel, WallCrossingHMC)
        or has_native_steps(getattr(kernel, "kernel", None))
    )


def code_of(sampler: object, rbm: RBM) -> str:
    """What a sampler runs under the backend in use: "native", "partly native" or "jax"."""
    if current() == "jax":
        return "jax"
    return "native" if rbm.is_binary and has_native_steps(getattr(sampler, "kernel", None)) else "partly native"
