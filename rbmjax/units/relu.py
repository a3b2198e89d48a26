"""Rectified units, and double ones (Tubiana, Cocco and Monasson 2019)."""

from typing import Self

import jax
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


class DoubleReLU(Real):
    """U(x) = γ x² / 2 + `kink` |x|, with one γ above 0 and another below.

    A negative kink gives two wells, like a spin's. A positive one makes a unit that is mostly near 0.
    """

    name = "drelu"

    log_precision_above: Array
    log_precision_below: Array
    kink: Array

    @classmethod
    def standard(cls, size: int) -> Self:
        return cls(*[jnp.zeros(size, jnp.float32)] * 3)

    def mean(self, field: Array) -> Array:
        (spread_above, above, log_above), (spread_below, below, log_below) = self._sides(field)
        share = jax.nn.sigmoid(log_above - log_below)
        return share * spread_above * half_gaussian.mean(above) - (1 - share) * spread_below * half_gaussian.mean(below)

    def sample(self, key: Array, field: Array) -> Array:
        (spread_above, above, log_above), (spread_below, below, log_below) = self._sides(field)
        side, size = (uniform(own, field.shape) for own in jax.random.split(key))
        is_above = side < jax.nn.sigmoid(log_above - log_below)
        distance = half_gaussian.quantile(jnp.where(is_above, above, below), size)
        return jnp.where(is_above, spread_above, -spread_below) * distance

    def log_partition(self, field: Array) -> Array:
        return jnp.logaddexp(*(log_mass for _, _, log_mass in self._sides(field))).sum(-1)

    def potential(self, x: Array) -> Array:
        precision = jnp.exp(jnp.where(x > 0, self.log_precision_above, self.log_precision_below))
        return (precision * x**2 / 2 + self.kink * jnp.abs(x)).sum(-1)

    def mean_square(self, statistics: Self) -> Array:
        above = statistics.log_precision_above * jnp.exp(-self.log_precision_above)
        return -2 * (above + statistics.log_precision_below * jnp.exp(-self.log_precision_below))

    def shrunk(self, log_factor: Array) -> Self:
        above, below = self.log_precision_above + 2 * log_factor, self.log_precision_below + 2 * log_factor
        return self.replace(log_precision_above=above, log_precision_below=below, kink=self.kink * jnp.exp(log_factor))

    def _sides(self, field: Array) -> list[tuple[Array, Array, Array]]:
        """Above 0 and below it: the half Gaussian's spread, its standardised field, and its log mass."""
        sides = []
        for outward, log_precision in ((field, self.log_precision_above), (-field, self.log_precision_below)):
            spread = jnp.exp(-log_precision / 2)
            standardised = spread * (outward - self.kink)
            sides.append((spread, standardised, half_gaussian.log_mass(standardised) - log_precision / 2))
        return sides
