"""Units that are 0 or 1."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rbmjax._core.numerics import contract, sum_softplus
from rbmjax._core.random import bernoulli
from rbmjax._native import operations
from rbmjax._native.calls import is_native, on_cpu
from rbmjax.units.base import Units

# Keeps the bias of a constant column finite.
_MARGINAL_CLIP = 1e-3


class Binary(Units):
    """It must never gain a leaf: checkpoints number the optimizer's leaves, which mirror the model's."""

    def log_odds(self, field: Array) -> Array:
        return field

    def mean(self, field: Array) -> Array:
        return jax.nn.sigmoid(self.log_odds(field))

    def sample(self, key: Array, field: Array) -> Array:
        return bernoulli(key, self.mean(field))

    def log_partition(self, field: Array) -> Array:
        return sum_softplus(field)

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


def independent_biases(marginals: ArrayLike) -> Array:
    """The biases of independent units that are on with the given probabilities."""
    clipped = jnp.clip(jnp.asarray(marginals, jnp.float32), _MARGINAL_CLIP, 1 - _MARGINAL_CLIP)
    return jnp.log(clipped) - jnp.log1p(-clipped)
