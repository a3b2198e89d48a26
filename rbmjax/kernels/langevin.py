"""The discrete Langevin proposal, with its Metropolis test."""

from typing import cast

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.numerics import sum_softplus
from rbmjax._core.pytree import bounded
from rbmjax._core.random import bernoulli, uniform
from rbmjax.kernels.base import Chains, Info, Kernel, SteppedChains
from rbmjax.model import RBM
from rbmjax.units.two_valued import TwoValued

_ADAPTATION_RATE = 0.05
_STEP_RANGE = (1e-3, 1e3)


class Langevin(Kernel[SteppedChains]):
    """DMALA (Zhang, Liu and Liu 2022) on p(v), with h summed out.

    Each unit flips with the log-odds (1 - 2v) g / 2 - 1 / (2α), where g = -∇F(v) = b + W p(h | v). The whole move
    then takes a Metropolis-Hastings test.

    Args:
        step_size: The first α, which then adapts.
        target_acceptance: What it adapts toward.
    """

    step_size: float = bounded(0.2, 0, strict=True)
    target_acceptance: float = bounded(0.574, 0, 1, strict=True)

    @property
    def sweeps(self) -> float:
        return 2.5

    def supports(self, rbm: RBM) -> bool:
        return isinstance(rbm.visible_units, TwoValued)

    def init(self, key: Array, rbm: RBM, v: Array) -> SteppedChains:
        return SteppedChains(Chains(v, rbm.sample_hidden(key, v)), jnp.asarray(self.step_size, jnp.float32))

    def step(self, key: Array, rbm: RBM, chains: SteppedChains) -> tuple[SteppedChains, Info]:
        flip_key, accept_key, hidden_key = jax.random.split(key, 3)
        units = cast(TwoValued, rbm.visible_units)

        def log_odds_of_flips(v: Array) -> Array:
            return units.gap * (0.5 - units.bits(v)) * rbm.visible_field(rbm.hidden_given(v)) - 0.5 / chains.step_size

        v = chains.v
        forward = log_odds_of_flips(v)
        flips = bernoulli(flip_key, jax.nn.sigmoid(forward))
        candidate = units.from_bits(jnp.abs(units.bits(v) - flips))
        gain = rbm.free_energy(v) - rbm.free_energy(candidate)
        gain += self.log_return_ratio(flips, forward, log_odds_of_flips(candidate))
        acceptance = jnp.exp(jnp.minimum(gain, 0))
        moved = jnp.where((uniform(accept_key, gain.shape) < acceptance)[:, None], candidate, v)
        info = {"acceptance": acceptance.mean(), "step_size": chains.step_size}
        return chains.replace(chains=Chains(moved, rbm.sample_hidden(hidden_key, moved))), info

    def log_return_ratio(self, flips: Array, forward: Array, backward: Array) -> Array:
        """log q(v | v') - log q(v' | v), from the `flips` and their `forward` and `backward` log-odds."""
        return (flips * (backward - forward)).sum(-1) - sum_softplus(backward) + sum_softplus(forward)

    def adapt(self, rbm: RBM, chains: SteppedChains, info: Info, update: Array) -> SteppedChains:
        factor = jnp.exp(_ADAPTATION_RATE * (info["acceptance"] - self.target_acceptance))
        return chains.replace(step_size=jnp.clip(chains.step_size * factor, *_STEP_RANGE))
