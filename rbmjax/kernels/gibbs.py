"""Sweeps that move one layer given the other: block Gibbs sampling, and flip-the-state."""

import jax
from jax import Array

from rbmjax._native.backend import operation
from rbmjax.kernels.base import Chains, Info, Kernel
from rbmjax.model import RBM
from rbmjax.units.clamped import unclamped
from rbmjax.units.two_valued import TwoValued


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


class Flip(Kernel[Chains]):
    """Flip each unit with probability min(1, p(other) / p(current)) (Brügge, Fischer and Igel 2013).

    A step does so for v given h, then for h given v. It costs a Gibbs sweep and stays in place less often.
    Where a field is weak, both directions are damped alike, down to 1/2 at zero: balance holds, and no chain cycles.
    A layer whose units have more than two values is drawn as in Gibbs sampling.
    """

    _operation = "flip"

    def supports(self, rbm: RBM) -> bool:
        layers = unclamped(rbm.visible_units), rbm.hidden_units
        return bool(rbm.visible_units.name) and any(isinstance(units, TwoValued) for units in layers)

    def step(self, key: Array, rbm: RBM, chains: Chains) -> tuple[Chains, Info]:
        return _flip_sweep(rbm, key, Chains(chains.v.astype("float32"), chains.h.astype("float32"))), {}


@operation("flip")
def _flip_sweep(rbm: RBM, key: Array, chains: Chains) -> Chains:
    visible_key, hidden_key = jax.random.split(key)
    v = rbm.visible_units.flipped(visible_key, chains.v, rbm.visible_field(chains.h))
    return Chains(v, rbm.hidden_units.flipped(hidden_key, chains.h, rbm.hidden_field(v)))
