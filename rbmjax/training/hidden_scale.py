"""Holding real hidden units at a variance of 1 (Tubiana, Cocco and Monasson 2019)."""

import jax.numpy as jnp

from rbmjax.model import RBM
from rbmjax.units.real import Real

# The share of the way to 1 that one update goes, so that a batch's noise averages out and chains can follow.
_RATE = 0.05
_SMALLEST_VARIANCE = 1e-6


def toward_unit_variance(rbm: RBM, batch_moments: RBM) -> RBM:
    """The same p(v), with h rescaled. Left free, that scale would let a model escape any penalty on W."""
    if not isinstance(units := rbm.hidden_units, Real):
        return rbm
    variance = units.mean_square(batch_moments.hidden_units) - batch_moments.c**2  # type: ignore[arg-type]
    log_factor = _RATE / 2 * jnp.log(jnp.maximum(variance, _SMALLEST_VARIANCE))
    factor = jnp.exp(log_factor)
    return rbm.replace(W=factor * rbm.W, c=factor * rbm.c, hidden_units=units.shrunk(log_factor))
