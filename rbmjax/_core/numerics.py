"""Arithmetic whose precision and speed matter everywhere."""

import chex
import jax
import jax.numpy as jnp
from jax import Array, lax

_FACTORS_PER_LOG = 8


def contract(left: Array, right: Array, left_axis: int = -1, right_axis: int = 0) -> Array:
    """A matmul over the given axes, in full float32.

    The default precision is TF32 on a GPU and bfloat16 on a TPU. That moves free energies by tenths of a
    nat, which breaks Metropolis tests and log Z.
    """
    chex.assert_axis_dimension(left, left_axis, right.shape[right_axis])
    axes = (((left_axis % left.ndim,), (right_axis % right.ndim,)), ((), ()))
    left, right = jnp.asarray(left, jnp.float32), jnp.asarray(right, jnp.float32)
    return lax.dot_general(left, right, axes, precision=lax.Precision.HIGHEST)


@jax.custom_jvp
def sum_softplus(x: Array) -> Array:
    """Σ log(1 + eˣ) over the last axis, finite for any finite x.

    Each term is max(x, 0) + log(1 + e^-|x|). The argument of that log lies in (1, 2], so several can be
    multiplied first and share one log.
    """
    width = x.shape[-1] // _FACTORS_PER_LOG
    total = jax.nn.softplus(x[..., width * _FACTORS_PER_LOG :]).sum(-1)
    if width == 0:
        return total
    linear, product = jnp.float32(0), jnp.float32(1)
    for start in range(0, width * _FACTORS_PER_LOG, width):
        part = x[..., start : start + width]
        linear += jnp.maximum(part, 0)
        product *= 1 + jnp.exp(-jnp.abs(part))
    return total + contract(linear + jnp.log(product), jnp.ones(width))


@sum_softplus.defjvp
def _sum_softplus_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    # Differentiating max and abs would give a wrong slope at exactly 0.
    return sum_softplus(*primals), (jax.nn.sigmoid(*primals) * tangents[0]).sum(-1)
