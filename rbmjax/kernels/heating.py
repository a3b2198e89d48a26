"""What kernels share that heat a model toward independent units."""

import dataclasses
from typing import Self

import jax.numpy as jnp
from jax import Array

from rbmjax._native.backend import operation
from rbmjax.kernels.base import Chains, Kernel, State
from rbmjax.model import RBM
from rbmjax.units.binary import Binary
from rbmjax.units.clamped import unclamped
from rbmjax.units.kinds import VISIBLE
from rbmjax.units.two_valued import independent_biases


class Heating(Kernel[State]):
    """`marginals` are the data's means, which `with_marginals` sets. For bits it sets their log-odds as `base` too."""

    marginals: Array | None = dataclasses.field(default=None, kw_only=True)

    def supports(self, rbm: RBM) -> bool:
        return rbm.visible_units.name in VISIBLE

    def with_marginals(self, marginals: Array) -> Self:
        return self.replace(base=independent_biases(marginals), marginals=marginals)

    def base_biases(self, rbm: RBM) -> Array:
        """The visible biases of `rbm` at β = 0."""
        if self.marginals is not None and not isinstance(unclamped(rbm.visible_units), Binary):
            return rbm.visible_units.field_for(self.marginals)
        return rbm.b if (base := getattr(self, "base", None)) is None else base


@operation("tempered_step")
def tempered_step(
    rbm: RBM, kernel: Kernel, key: Array, chains: Chains, beta: Array, base: Array
) -> tuple[Chains, Array]:
    """One step on `rbm.tempered(beta, base)`, and the chains' `tempering_slope` after it."""
    chains, _ = kernel.step(key, rbm.tempered(beta, base), chains)
    return chains, rbm.tempering_slope(base, chains.v, chains.h)


def independent_states(key: Array, rbm: RBM, base: Array, count: int) -> Array:
    """Draws of v from `rbm.tempered(0, base)`."""
    return rbm.visible_units.sample(key, jnp.broadcast_to(base, (count, rbm.visible)))


def independent_log_z(rbm: RBM, base: Array) -> Array:
    """log Z of `rbm.tempered(0, base)`."""
    return rbm.visible_units.log_partition(base) + rbm.hidden_units.log_partition(jnp.zeros_like(rbm.c))
