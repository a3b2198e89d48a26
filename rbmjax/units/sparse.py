"""Products with states that are mostly zeros, which the native backend takes as sums of rows."""

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.numerics import contract
from rbmjax._native import operations
from rbmjax._native.calls import is_native, on_cpu
from rbmjax.units.base import Units


class Sparse(Units):
    def weighted(self, x: Array, parameters: Array) -> Array:
        if jnp.ndim(parameters) < 2 or not is_native(x):
            return contract(x, parameters)
        return _natively_weighted(x, parameters)

    def moments(self, x: Array, other: Array) -> tuple[Array, Array, Array]:
        return _native_moments(x, other) if is_native(x) else super().moments(x, other)


@jax.jit
def _natively_weighted(x: Array, W: Array) -> Array:
    return on_cpu(operations.weighted, contract, jnp.asarray(x, jnp.float32), W)


@jax.jit
def _native_moments(x: Array, other: Array) -> tuple[Array, Array, Array]:
    def natively(x: Array, other: Array) -> tuple[Array, Array, Array]:
        pairs, totals = operations.outer(x, other / len(x))
        return pairs, totals / len(x), other.mean(0)

    return on_cpu(natively, Units().moments, jnp.asarray(x, jnp.float32), other)
