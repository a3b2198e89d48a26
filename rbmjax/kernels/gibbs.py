"""Block Gibbs sampling."""

import jax
from jax import Array

from rbmjax.kernels.base import Chains
from rbmjax.kernels.native import SweepKernel
from rbmjax.model import RBM


class Gibbs(SweepKernel):
    """One sweep: v ~ p(v | h), then h ~ p(h | v).

    In this order the last field computed is the one that the gradient needs, which saves a matmul.
    """

    _native_name = "gibbs"

    def supports(self, rbm: RBM) -> bool:
        return True

    @staticmethod
    def _sweep(key: Array, rbm: RBM, chains: Chains) -> Chains:
        visible_key, hidden_key = jax.random.split(key)
        v = rbm.sample_visible(visible_key, chains.h)
        return Chains(v, rbm.sample_hidden(hidden_key, v))
