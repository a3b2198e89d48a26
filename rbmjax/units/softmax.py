"""Softmax visible units, of which each case has only a few (Salakhutdinov, Mnih and Hinton 2007)."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax.model import RBM
from rbmjax.random import uniform


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class Entries:
    """Which unit of which case each known value belongs to. It is no parameter, so it has no leaves."""

    case: np.ndarray
    unit: np.ndarray
    cases: int
    levels: int


class SoftmaxRBM(RBM):
    """One RBM per case, over that case's own units, all with the same weights. A missing value has no unit at all.

    A state v is (1, entries) level numbers, and h is (cases, hidden), so all work follows the known values.
    Row u · levels + k of W and b belongs to level k of unit u. W has one more group of rows, which all units share.
    `moments` gives b no gradient: it stays at the frequencies that it started from.
    """

    entries: Any = None

    def hidden_input(self, v: Array) -> Array:
        own, shared = self._rows(v)
        return jax.ops.segment_sum(self.W[own] + self.W[shared], self.entries.case, self.entries.cases)

    def visible_field(self, h: Array) -> Array:
        """The logits of each entry's levels, as (entries, levels)."""
        weights, unit = self.W.reshape(-1, self.entries.levels, self.hidden), self.entries.unit
        pull = ((weights[:-1] + weights[-1])[unit] * h[self.entries.case, None]).sum(-1)
        return self.b.reshape(-1, self.entries.levels)[unit] + pull

    def visible_given(self, h: Array) -> Array:
        return jax.nn.softmax(self.visible_field(h))

    def sample_visible(self, key: Array, h: Array) -> Array:
        below = jnp.cumsum(self.visible_given(h), axis=-1)[:, :-1]
        return (below < uniform(key, (len(below), 1))).sum(-1).astype(jnp.float32)[None]

    def moments(self, v: Array) -> "SoftmaxRBM":
        """Means over the cases."""
        h = self.hidden_given(v) / self.entries.cases
        own = jax.ops.segment_sum(h[self.entries.case], self._rows(v)[0], len(self.W))
        shared = own.reshape(-1, self.entries.levels, self.hidden).sum(0)
        return self.replace(W=own.at[-self.entries.levels :].set(shared), b=jnp.zeros_like(self.b), c=h.sum(0))

    def _rows(self, v: Array) -> tuple[Array, Array]:
        level = v[0].astype(jnp.int32)
        return self.entries.unit * self.entries.levels + level, len(self.W) - self.entries.levels + level
