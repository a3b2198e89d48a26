"""Units of which some are held fixed."""

import dataclasses
from typing import Any, Self

import jax.numpy as jnp
from jax import Array
from numpy.typing import ArrayLike

from rbmjax.units.base import Units
from rbmjax.units.binary import Binary


class Clamped(Units):
    """A model with these has p(the unknown v, h | the known v). Both arrays are (chains, units)."""

    name = "clamped"

    known: Array
    values: Array
    free: Units = dataclasses.field(default=Binary())

    @classmethod
    def of(cls, units: Units, rows: Any, known: Any) -> Self:
        """These `units` with the `known` cells of `rows` held. The other cells need some valid value."""
        return cls(jnp.asarray(units.per_unit(known)), units.states(rows), units)

    def held(self, x: Array) -> Array:
        return jnp.where(self.known, self.values, x)

    def mean(self, field: Array) -> Array:
        return self.held(self.free.mean(field))

    def sample(self, key: Array, field: Array) -> Array:
        return self.held(self.free.sample(key, field))

    def flipped(self, key: Array, x: Array, field: Array) -> Array:
        return self.held(self.free.flipped(key, x, field))

    def field_for(self, means: ArrayLike) -> Array:
        return self.free.field_for(means)

    def features(self, rows: Any) -> Any:
        return self.free.features(rows)

    def weighted(self, x: Array, parameters: Array) -> Array:
        return self.free.weighted(x, parameters)


def unclamped(units: Units) -> Units:
    return units.free if isinstance(units, Clamped) else units
