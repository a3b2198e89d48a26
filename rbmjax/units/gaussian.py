"""Gaussian units with learned variances."""

from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtri
from numpy.typing import ArrayLike

from rbmjax._core.pytree import static
from rbmjax._core.random import uniform
from rbmjax._core.rows import row_matrix
from rbmjax.errors import InputError
from rbmjax.units.real import Real

_LARGEST_VALUE = 1e18


class Gaussian(Real):
    """U(x) = γ z² / 2 + log `scale`, with γ = exp(`log_precision`) and the features z = (x - `centre`) / `scale`.

    States keep the units of the user's table, and the last term makes p(x) a density in those.
    """

    name = "gaussian"

    log_precision: Array
    centre: tuple[float, ...] = static((0.0,))
    scale: tuple[float, ...] = static((1.0,))

    @classmethod
    def standard(cls, size: int) -> Self:
        return cls(jnp.zeros(size, jnp.float32))

    def mean(self, field: Array) -> Array:
        return self._from_features(field * jnp.exp(-self.log_precision))

    def sample(self, key: Array, field: Array) -> Array:
        spread = jnp.exp(-self.log_precision / 2)
        return self._from_features(spread * (spread * field + ndtri(uniform(key, field.shape))))

    def log_partition(self, field: Array) -> Array:
        return self.column_log_partitions(field).sum(-1)

    def part(self, is_kept: np.ndarray) -> Self:
        centre, scale = (tuple(np.broadcast_to(x, is_kept.shape)[is_kept].tolist()) for x in (self.centre, self.scale))
        return type(self)(self.log_precision[is_kept], centre, scale)

    def column_log_partitions(self, field: Array) -> Array:
        return (field**2 * jnp.exp(-self.log_precision) - self.log_precision + np.float32(np.log(2 * np.pi))) / 2

    def column_potentials(self, x: Array) -> Array:
        return jnp.exp(self.log_precision) * self.features(x) ** 2 / 2 + np.log(self.scale).astype(np.float32)

    def potential(self, x: Array) -> Array:
        return (jnp.exp(self.log_precision) * self.features(x) ** 2).sum(-1) / 2 + np.float32(np.log(self.scale).sum())

    def field_for(self, means: ArrayLike) -> Array:
        return jnp.exp(self.log_precision) * jnp.asarray(means, jnp.float32)

    def most_likely(self, field: Array) -> Array:
        return self.mean(field)

    def noise(self, key: Array, shape: tuple[int, ...]) -> Array:
        return self._from_features(ndtri(uniform(key, shape)))

    def mean_square(self, statistics: Self) -> Array:
        return -2 * statistics.log_precision * jnp.exp(-self.log_precision)

    def shrunk(self, log_factor: Array) -> Self:
        return self.replace(log_precision=self.log_precision + 2 * log_factor)

    def features(self, rows: Any) -> Any:
        return (rows - np.array(self.centre, np.float32)) / np.array(self.scale, np.float32)

    def checked_complete_rows(self, data: ArrayLike, size: int | None = None) -> np.ndarray:
        return real_rows(data, size)

    def checked_input(self, x: Any, size: int) -> Any:
        return real_rows(x.reshape(-1, *x.shape[-1:]), size).reshape(x.shape)

    def _from_features(self, z: Array) -> Array:
        return z * np.array(self.scale, np.float32) + np.array(self.centre, np.float32)


def real_rows(data: ArrayLike, width: int | None = None) -> np.ndarray:
    rows = row_matrix(data, width)
    if (odd := np.argwhere(~(np.abs(rows) < _LARGEST_VALUE))).size:
        raise InputError(
            f"The cell {odd[0].tolist()} is {rows[tuple(odd[0])]:g}, but values must be numbers within "
            f"±{_LARGEST_VALUE:g}. Fill it in, or remove its row."
        )
    return rows.astype(np.float32, copy=False)
