"""Units that are 0 or 1."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rbmjax._core.numerics import sum_softplus
from rbmjax._core.random import bernoulli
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


def independent_biases(marginals: ArrayLike) -> Array:
    """The biases of independent units that are on with the given probabilities."""
    clipped = jnp.clip(jnp.asarray(marginals, jnp.float32), _MARGINAL_CLIP, 1 - _MARGINAL_CLIP)
    return jnp.log(clipped) - jnp.log1p(-clipped)
