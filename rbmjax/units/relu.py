"""Rectified units."""

from typing import Self

import jax.numpy as jnp
from jax import Array

from rbmjax._core.random import uniform
from rbmjax.units import half_gaussian
from rbmjax.units.real import Real


class ReLU(Real):
    """U(x) = γ x² / 2 on x ≥ 0, with γ = exp(`log_precision`)."""

    name = "relu"

    log_precision: Array

    @classmethod
    def standard(cls, size: int) -> Self:
        return cls(jnp.zeros(size, jnp.float32))

    @property
    def _spread(self) -> Array:
        return jnp.exp(-self.log_precision / 2)

    def mean(self, field: Array) -> Array:
        return self._spread * half_gaussian.mean(self._spread * field)

    def sample(self, key: Array, field: Array) -> Array:
        return self._spread * half_gaussian.quantile(self._spread * field, uniform(key, field.shape))

    def log_partition(self, field: Array) -> Array:
        return (half_gaussian.log_mass(self._spread * field) - self.log_precision / 2).sum(-1)

    def potential(self, x: Array) -> Array:
        return (jnp.exp(self.log_precision) * x**2).sum(-1) / 2

    def mean_square(self, statistics: Self) -> Array:
        return -2 * statistics.log_precision * self._spread**2

    def shrunk(self, log_factor: Array) -> Self:
        return self.replace(log_precision=self.log_precision + 2 * log_factor)
