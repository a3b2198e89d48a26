"""A lower bound on log Z that costs a few sweeps."""

import jax
from jax import Array
from jax.scipy.special import entr

from rbmjax.model import RBM

_ITERATIONS = 5


@jax.jit
def log_z_bound(rbm: RBM, v: Array) -> Array:
    """The best of the bounds from independent hidden units, each fitted by climbing from one row of `v`.

    With hidden means m, Jensen's inequality gives log Z ≥ -F(m) + the entropy of m. The bound is nearly tight
    when one narrow mode has taken all the probability, which is how a training collapses.
    """
    means = jax.lax.fori_loop(0, _ITERATIONS, lambda _, m: rbm.hidden_given(rbm.visible_given(m)), rbm.hidden_given(v))
    return ((entr(means) + entr(1 - means)).sum(-1) - rbm.hidden_free_energy(means)).max()
