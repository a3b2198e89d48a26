"""Visible units of which some are held fixed."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from rbmjax.model import RBM

# A field whose sigmoid is exactly 0 or 1 in float32.
_CERTAIN = 1e4


class ClampedRBM(RBM):
    """p(the unknown v, h | the known v). `known` and `values` are (chains, visible): each chain has its own mask.

    It serves kernels that alternate between the layers. Those that sum v out would need its F(h).
    """

    known: Any = None
    values: Any = None

    def visible_field(self, h: Array) -> Array:
        return jnp.where(self.known, (2 * self.values - 1) * _CERTAIN, super().visible_field(h))

    def tempered(self, beta: Array, base: Array) -> "ClampedRBM":
        free = super().tempered(beta, base)
        return ClampedRBM(free.W, free.b, free.c, free.gain, self.known, self.values)
