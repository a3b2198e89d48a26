"""The flip-the-state kernel."""

from typing import cast

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.random import uniform
from rbmjax.kernels.base import Chains
from rbmjax.kernels.native import SweepKernel
from rbmjax.model import RBM
from rbmjax.units.binary import Binary

# Below this field a unit would flip at nearly every step, and so never forget its start.
_WEAK_FIELD = 0.1


class Flip(SweepKernel):
    """Flip each unit with probability min(1, p(other) / p(current)) (Brügge, Fischer and Igel 2013).

    A step does so for v given h, then for h given v. It costs a Gibbs sweep and stays in place less often.
    Where a field is weak, both directions are damped alike, down to 1/2 at zero: balance holds, and no chain cycles.
    """

    _native_name = "flip"

    def supports(self, rbm: RBM) -> bool:
        return isinstance(rbm.visible_units, Binary) and type(rbm.hidden_units) is Binary

    @staticmethod
    def _sweep(key: Array, rbm: RBM, chains: Chains) -> Chains:
        visible_key, hidden_key = jax.random.split(key)
        v = _flipped(visible_key, chains.v, cast(Binary, rbm.visible_units).log_odds(rbm.visible_field(chains.h)))
        return Chains(v, _flipped(hidden_key, chains.h, rbm.hidden_field(v)))


def _flipped(key: Array, units: Array, field: Array) -> Array:
    damping = jnp.minimum(0.5 + jnp.abs(field) * (0.5 / _WEAK_FIELD), 1)
    probability = damping * jnp.exp(jnp.minimum((1 - 2 * units) * field, 0))
    return jnp.where(uniform(key, field.shape) < probability, 1 - units, units)
