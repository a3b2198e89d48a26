"""Gradient-based Hamiltonian Monte Carlo on relaxed hidden states."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import ndtri

from rbmjax._core.numerics import contract
from rbmjax._core.pytree import bounded, static
from rbmjax._core.random import uniform
from rbmjax.kernels.base import Chains, Info, SteppedChains
from rbmjax.kernels.collapsed import Collapsed, in_bits
from rbmjax.model import RBM

_ADAPTATION_RATE = 0.05
# Leapfrog is unstable on a unit Gaussian from a step of 2.
_STEP_RANGE = (1e-4, 1.2)


class LeapfrogHMC(Collapsed[SteppedChains]):
    """HMC on π(x) ∝ exp(-F(1[x > 0]) - |x|²/2), whose signs are distributed as p(h).

    That target has no useful gradient, so the force comes from F(sigmoid(x / softness)). Leapfrog is reversible
    and keeps volume under any force, so a Metropolis test on the exact energy makes the kernel exact.
    A step redraws |x| and the momenta, runs one trajectory, and ends with v ~ p(v | h).

    Args:
        leapfrog_steps: The length of a trajectory.
        softness: How far from a wall its force is felt.
        step_size: The first step size, which then adapts.
        target_acceptance: What it adapts toward.
    """

    leapfrog_steps: int = static(2, minimum=1)
    softness: float = bounded(1.5, 0, strict=True)
    step_size: float = bounded(0.2, 0, strict=True)
    target_acceptance: float = bounded(0.5, 0, 1, strict=True)

    @property
    def sweeps(self) -> float:
        return self.leapfrog_steps + 2.5

    def init(self, key: Array, rbm: RBM, v: Array) -> SteppedChains:
        return SteppedChains(Chains(v, rbm.sample_hidden(key, v)), jnp.asarray(self.step_size, jnp.float32))

    def step(self, key: Array, rbm: RBM, chains: SteppedChains) -> tuple[SteppedChains, Info]:
        normal_key, jitter_key, accept_key, visible_key = jax.random.split(key, 4)
        rbm, start, restored = in_bits(rbm, chains.chains)
        h = start.h
        size, momentum = ndtri(uniform(normal_key, (2, *h.shape)))
        x = (2 * h - 1) * jnp.abs(size)
        # A jittered step keeps trajectories from resonating with the Gaussian's period.
        step_size = chains.step_size * (0.5 + uniform(jitter_key, (len(h), 1)))
        x_end, momentum_end = self._trajectory(rbm, x, momentum, step_size)

        proposal = (x_end > 0).astype(jnp.float32)
        rise = rbm.hidden_free_energy(proposal) - rbm.hidden_free_energy(h)
        rise += (x_end**2 + momentum_end**2 - x**2 - momentum**2).sum(-1) / 2
        acceptance = jnp.nan_to_num(jnp.exp(-jnp.maximum(rise, 0)))
        moved = jnp.where((uniform(accept_key, rise.shape) < acceptance)[:, None], proposal, h)

        info = {"acceptance": acceptance.mean(), "crossing_rate": (moved != h).mean(), "step_size": chains.step_size}
        return chains.replace(chains=restored(Chains(rbm.sample_visible(visible_key, moved), moved))), info

    def adapt(self, rbm: RBM, chains: SteppedChains, info: Info, update: Array) -> SteppedChains:
        factor = jnp.exp(_ADAPTATION_RATE * (info["acceptance"] - self.target_acceptance))
        return chains.replace(step_size=jnp.clip(chains.step_size * factor, *_STEP_RANGE))

    def _trajectory(self, rbm: RBM, x: Array, momentum: Array, step_size: Array) -> tuple[Array, Array]:
        def force(x: Array) -> Array:
            soft = jax.nn.sigmoid(x / self.softness)
            # These rows are dense, so a plain product beats the native one.
            field = rbm.c + rbm.scaled(contract(rbm.visible_units.features(rbm.visible_given(soft)), rbm.W))
            return field * soft * (1 - soft) / self.softness - x

        def leap(_: int, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            x, momentum, pull = carry
            momentum += step_size / 2 * pull
            x += step_size * momentum
            pull = force(x)
            return x, momentum + step_size / 2 * pull, pull

        return jax.lax.fori_loop(0, self.leapfrog_steps, leap, (x, momentum, force(x)))[:2]
