"""Metropolis jumps between modes, from a learned proposal."""

import dataclasses

import jax
import jax.numpy as jnp
import optax
from jax import Array

from rbmjax._core.pytree import bounded, static
from rbmjax._core.random import bernoulli, uniform
from rbmjax.errors import InputError
from rbmjax.kernels.base import Chains, ExactDraw, Info, Kernel, WithChains, require_kernel
from rbmjax.kernels.collapsed import Collapsed, in_bits
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.kernels.proposal import Proposal
from rbmjax.model import RBM
from rbmjax.units.two_valued import TwoValued

_SCOUTS_PER_KIND = 42
_LESSON_CHAINS = 128
_ADAM = optax.scale_by_adam(b2=0.99)


class JumpChains(WithChains):
    proposal: Proposal
    moments: tuple[Array, Proposal, Proposal]
    # Gibbs chains from unlike starts, which never jump. Without data, they show the proposal the modes.
    scouts: Chains
    # Of the last jump. For logging alone.
    acceptance: Array


class Jump(Collapsed[JumpChains]):
    """Propose h' from an autoregressive q, accept with min(1, p(h') q(h) / (p(h) q(h'))), then step with `kernel`.

    q learns from the chains while the kernel adapts, and is frozen after that. Where q is a poor match, whole
    states are seldom accepted. So some moves keep a random number of leading bits, and redraw only the others.

    Args:
        kernel: The local move. Its state must be plain `Chains`.
        features: The proposal's features per hidden unit.
        rate: Adam's rate for the proposal.
        partial: The share of moves that keep some bits.
    """

    kernel: Kernel = dataclasses.field(default_factory=Gibbs)
    features: int = static(1, minimum=1)
    rate: float = bounded(0.01, 0)
    partial: float = bounded(0.5, 0, 1)

    def check(self) -> None:
        require_kernel(self.kernel)

    @property
    def sweeps(self) -> float:
        return self.kernel.sweeps + 1.5

    def supports(self, rbm: RBM) -> bool:
        return super().supports(rbm) and self.kernel.supports(rbm)

    def init(self, key: Array, rbm: RBM, v: Array) -> JumpChains:
        chain_key, proposal_key, scout_key = jax.random.split(key, 3)
        if not isinstance(chains := self.kernel.init(chain_key, rbm, v), Chains):
            raise InputError(f"Jumps cannot be combined with {type(self.kernel).__name__}. Use ``sampler='pcd'``.")
        proposal = Proposal.uniform(proposal_key, rbm.hidden, self.features)
        return JumpChains(chains, proposal, tuple(_ADAM.init(proposal)), _scouts(scout_key, rbm), jnp.float32(0))

    def equilibrium(self, key: Array, rbm: RBM, draw: ExactDraw) -> JumpChains:
        # A uniform proposal cancels from the test, and would hide a fault in it.
        state = super().equilibrium(key, rbm, draw)
        return state.replace(proposal=jax.tree.map(lambda parameter: parameter + 0.2, state.proposal))

    def step(self, key: Array, rbm: RBM, chains: JumpChains) -> tuple[JumpChains, Info]:
        jump_key, local_key, scout_key = jax.random.split(key, 3)
        jumped = self.jumped(jump_key, rbm, chains)
        moved, info = self.kernel.step(local_key, rbm, jumped.chains)
        scouts, _ = Gibbs().step(scout_key, rbm, chains.scouts)
        return jumped.replace(chains=moved, scouts=scouts), info | {"acceptance": jumped.acceptance}

    def adapt(self, rbm: RBM, chains: JumpChains, info: Info, update: Array) -> JumpChains:
        return self.taught(chains, chains.scouts.h)

    def jumped(self, key: Array, rbm: RBM, chains: JumpChains) -> JumpChains:
        cut_key, proposal_key, accept_key, visible_key = jax.random.split(key, 4)
        rbm, start, restored = in_bits(rbm, chains.chains)
        h, proposal = start.h, chains.proposal
        is_partial, cut = uniform(cut_key, (2, len(h)))
        candidate = proposal.completed(proposal_key, h, jnp.where(is_partial < self.partial, cut * rbm.hidden, 0) // 1)
        acceptance = jnp.exp(jnp.minimum(self.log_ratio(rbm, proposal, h, candidate), 0))
        h = jnp.where((uniform(accept_key, acceptance.shape) < acceptance)[:, None], candidate, h)
        # The test summed v out. A local move that reads v needs one that fits the new h.
        v = chains.v if isinstance(self.kernel, Gibbs) else rbm.sample_visible(visible_key, h)
        return chains.replace(chains=restored(Chains(v, h)), acceptance=acceptance.mean())

    def log_ratio(self, rbm: RBM, proposal: Proposal, h: Array, candidate: Array) -> Array:
        """The Metropolis-Hastings ratio of `rbm` and `proposal`. The bits that `candidate` kept of `h` cancel."""
        both = jnp.stack([h, candidate])
        old, new = -rbm.hidden_free_energy(both) - proposal.log_probability(both)
        return new - old

    def taught(self, chains: JumpChains, guides: Array) -> JumpChains:
        """One step on the likelihood of the `chains` and of the hidden states in `guides`."""
        states = jnp.maximum(jnp.concatenate([chains.chains.h[:_LESSON_CHAINS], guides[:_LESSON_CHAINS]]), 0)  # Bits.
        gradient = jax.grad(lambda proposal: proposal.log_probability(states).mean())(chains.proposal)
        direction, moments = _ADAM.update(gradient, optax.ScaleByAdamState(*chains.moments))
        proposal = jax.tree.map(lambda value, change: value + self.rate * change, chains.proposal, direction)
        return chains.replace(proposal=proposal, moments=tuple(moments))


def _scouts(key: Array, rbm: RBM) -> Chains:
    """From noise of every density, from random hidden states, and from what one hidden unit favours or shuns."""
    noise_key, random_key, visible_key, hidden_key = jax.random.split(key, 4)
    count, number = _SCOUTS_PER_KIND, jnp.arange(_SCOUTS_PER_KIND)
    if isinstance(units := rbm.visible_units, TwoValued):
        densities = jnp.broadcast_to(number[:, None] / (count - 1), (count, rbm.visible))
        noise = units.from_bits(bernoulli(noise_key, densities))
    else:
        noise = units.noise(noise_key, (count, rbm.visible))
    dreamt = rbm.sample_visible(visible_key, rbm.hidden_units.noise(random_key, (count, rbm.hidden)))
    strongest = jnp.argsort(-jnp.abs(rbm.W).sum(0))[number // 2 % rbm.hidden]
    pointed = units.most_likely(rbm.W.T[strongest] * (1 - 2 * (number[:, None] % 2)))
    v = jnp.concatenate([noise, dreamt, pointed])
    return Chains(v, rbm.sample_hidden(hidden_key, v))
