"""A lower bound on log Z that costs a few sweeps."""

import jax
from jax import Array

from rbmjax.model import RBM

_ITERATIONS = 5


@jax.jit
def log_z_bound(rbm: RBM, v: Array) -> Array:
    """The best of the bounds from independent hidden units, each fitted by climbing from one row of `v`.

    For hidden units with the field f and the means m, Jensen's inequality gives log Z ≥ (c - f)·m + A(f) + A(b + W m),
    where A is a layer's log partition. The bound is nearly tight when one narrow mode has taken all the probability,
    which is how a training collapses.
    """
    hidden = rbm.hidden_units

    def climb(_: int, field: Array) -> Array:
        return rbm.hidden_field(rbm.visible_given(hidden.mean(field)))

    means = hidden.mean(field := jax.lax.fori_loop(0, _ITERATIONS, climb, rbm.hidden_field(v)))
    layers = hidden.log_partition(field) + rbm.visible_units.log_partition(rbm.visible_field(means))
    return (((rbm.c - field) * means).sum(-1) + layers).max()
