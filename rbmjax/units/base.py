"""What every kind of unit provides."""

import jax.numpy as jnp
from jax import Array

from rbmjax._core.numerics import contract
from rbmjax._core.pytree import PyTree


class Units(PyTree):
    """A layer whose units are independent given their field: p(x | field) ∝ exp(field·x)."""

    def mean(self, field: Array) -> Array:
        raise NotImplementedError

    def sample(self, key: Array, field: Array) -> Array:
        raise NotImplementedError

    def log_partition(self, field: Array) -> Array:
        """log Σ_x exp(field·x), over the whole layer."""
        raise NotImplementedError

    # How a layer meets the parameters. Only units whose state is not a dense row override these.

    def weighted(self, x: Array, parameters: Array) -> Array:
        """xᵀW, or x·b."""
        return contract(x, parameters)

    def biases(self, b: Array) -> Array:
        """The field with the other layer off."""
        return b

    def pull(self, W: Array, other: Array) -> Array:
        """What the other layer's state adds to the field."""
        return contract(other, W, right_axis=1)

    def moments(self, x: Array, other: Array) -> tuple[Array, Array, Array]:
        """The means over rows of x otherᵀ, of x and of `other`."""
        weights = jnp.full(len(x), 1 / len(x), jnp.float32)
        return contract(x, other / len(x), left_axis=0), contract(weights, x), contract(weights, other)
