"""What bits and spins share."""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax._core.random import bernoulli, coin_flips, uniform
from rbmjax._core.rows import probabilities
from rbmjax.errors import InputError
from rbmjax.units.base import Choices, Units

# Keeps the bias of a constant column finite.
_MARGINAL_CLIP = 1e-3
# Below these log-odds a unit would flip at nearly every step, and so never forget its start.
_WEAK_FIELD = 0.1


class TwoValued(Units):
    """Units that are 1, or `gap` less than that."""

    gap: ClassVar[int]

    def from_bits(self, bits: Any) -> Any:
        return self.gap * bits + (1 - self.gap)

    def bits(self, x: Any) -> Any:
        return (x + (self.gap - 1)) / self.gap

    def mean(self, field: Array) -> Array:
        return self.from_bits(jax.nn.sigmoid(self.gap * field))

    def sample(self, key: Array, field: Array) -> Array:
        return self.from_bits(bernoulli(key, jax.nn.sigmoid(self.gap * field)))

    def field_for(self, means: ArrayLike) -> Array:
        return independent_biases(self.bits(jnp.asarray(means, jnp.float32))) / self.gap

    def most_likely(self, field: Array) -> Array:
        return self.from_bits((field > 0).astype(np.float32))

    def noise(self, key: Array, shape: tuple[int, ...]) -> Array:
        return self.from_bits(coin_flips(key, shape))

    def flipped(self, key: Array, x: Array, field: Array) -> Array:
        bits, log_odds = self.bits(x), self.gap * field
        damping = jnp.minimum(0.5 + jnp.abs(log_odds) * (0.5 / _WEAK_FIELD), 1)
        probability = damping * jnp.exp(jnp.minimum((1 - 2 * bits) * log_odds, 0))
        return self.from_bits(jnp.where(uniform(key, field.shape) < probability, 1 - bits, bits))

    def checked_input(self, x: Any, size: int) -> Any:
        probabilities(x, low=self.span[0])
        if x.shape[-1:] != (size,):
            raise InputError(f"The rows have shape {x.shape}, but the model has {size} visible units.")
        return x

    def choices(self, size: int) -> Choices:
        values = np.tile(self.from_bits(np.arange(2)), size)
        return Choices(np.full(size, 2), values, np.arange(2 * size) // 2, values)

    def count(self, size: int) -> float:
        return 2**size

    def numbered(self, numbers: Array, size: int) -> Array:
        return self.from_bits(binary_digits(numbers, size))


def binary_digits(numbers: Array, width: int) -> Array:
    """One 0/1 row per number, lowest bit first."""
    return ((numbers[..., None] >> np.arange(width, dtype=np.int32)) & 1).astype(jnp.float32)


def independent_biases(marginals: ArrayLike) -> Array:
    """The biases of independent bits that are on with the given probabilities."""
    clipped = jnp.clip(jnp.asarray(marginals, jnp.float32), _MARGINAL_CLIP, 1 - _MARGINAL_CLIP)
    return jnp.log(clipped) - jnp.log1p(-clipped)
