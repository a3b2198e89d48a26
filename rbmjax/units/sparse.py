"""Products with states that are mostly zeros, which the native backend takes as sums of rows."""

from jax import Array

from rbmjax._core.numerics import contract
from rbmjax._native.backend import operation
from rbmjax.units.base import Units

_weighted = operation("weighted")(contract)
_moments = operation("moments")(Units().moments)


class Sparse(Units):
    def weighted(self, x: Array, parameters: Array) -> Array:
        return _weighted(x, parameters)

    def moments(self, x: Array, other: Array) -> tuple[Array, Array, Array]:
        return _moments(x, other)
