"""Softmax visible units, of which each case has only a few (Salakhutdinov, Mnih and Hinton 2007)."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax._core.pytree import static
from rbmjax._core.random import uniform
from rbmjax.units.base import Units


@dataclasses.dataclass(frozen=True, eq=False)
class Entries:
    """Which unit of which case each known value belongs to."""

    case: np.ndarray
    unit: np.ndarray
    cases: int
    units: int
    levels: int


class Softmax(Units):
    """One RBM per case, over that case's own units, all with the same weights. A missing value has no unit at all.

    A state v is (1, entries) level numbers, h is (cases, hidden) and a field is (entries, levels), so all work
    follows the known values. Row u · levels + k of W and b belongs to level k of unit u. Both have one more group
    of rows, which all units share. `moments` gives b no gradient: it stays at the frequencies that it started from.
    """

    entries: Entries = static()

    def mean(self, field: Array) -> Array:
        return jax.nn.softmax(field)

    def sample(self, key: Array, field: Array) -> Array:
        below = jnp.cumsum(self.mean(field), axis=-1)[:, :-1]
        return (below < uniform(key, (len(below), 1))).sum(-1).astype(jnp.float32)[None]

    def log_partition(self, field: Array) -> Array:
        return jax.ops.segment_sum(jax.nn.logsumexp(field, -1), self.entries.case, self.entries.cases)

    def weighted(self, x: Array, parameters: Array) -> Array:
        own, shared = self._rows(x)
        return jax.ops.segment_sum(parameters[own] + parameters[shared], self.entries.case, self.entries.cases)

    def biases(self, b: Array) -> Array:
        groups = b.reshape(-1, self.entries.levels, *b.shape[1:])
        return (groups[:-1] + groups[-1])[self.entries.unit]

    def pull(self, W: Array, other: Array) -> Array:
        return (self.biases(W) * other[self.entries.case, None]).sum(-1)

    def moments(self, x: Array, other: Array) -> tuple[Array, Array, Array]:
        entries, h = self.entries, other / self.entries.cases
        own = jax.ops.segment_sum(h[entries.case], self._rows(x)[0], (entries.units + 1) * entries.levels)
        shared = own.reshape(-1, entries.levels, h.shape[1]).sum(0)
        return own.at[-entries.levels :].set(shared), jnp.zeros(len(own), jnp.float32), h.sum(0)

    def _rows(self, x: Array) -> tuple[Array, Array]:
        level = x[0].astype(jnp.int32)
        return self.entries.unit * self.entries.levels + level, self.entries.units * self.entries.levels + level
