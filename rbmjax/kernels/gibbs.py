"""Block Gibbs sampling."""

import jax
from jax import Array

from rbmjax._native.backend import operation
from rbmjax.kernels.base import Chains, Info, Kernel
from rbmjax.model import RBM


class Gibbs(Kernel[Chains]):
    """One sweep: v ~ p(v | h), then h ~ p(h | v).

    In this order the last field computed is the one that the gradient needs, which saves a matmul.
    """

    _operation = "gibbs"

    def supports(self, rbm: RBM) -> bool:
        return True

    def step(self, key: Array, rbm: RBM, chains: Chains) -> tuple[Chains, Info]:
        return _sweep(rbm, key, Chains(chains.v, chains.h)), {}


@operation("gibbs")
def _sweep(rbm: RBM, key: Array, chains: Chains) -> Chains:
    visible_key, hidden_key = jax.random.split(key)
    v = rbm.sample_visible(visible_key, chains.h)
    return Chains(v, rbm.sample_hidden(hidden_key, v))
