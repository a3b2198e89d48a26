"""Persistent chains that jump between the data's clusters."""

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.pytree import bounded, static
from rbmjax.kernels.base import Chains, Info
from rbmjax.kernels.jump import Jump, JumpChains
from rbmjax.model import RBM
from rbmjax.samplers.base import ChainSampler, Phase


class Jumping(ChainSampler[JumpChains]):
    """PCD whose chains also make the move of `Jump`, once in `every` updates.

    With each jump, the proposal learns from the chains and from the batch's hidden states. So it knows every
    cluster of the data, and a cluster that the chains have left is offered to them again.
    `features`, `rate` and `partial` are those of `Jump`.
    """

    _operation = "run_with_gradient"

    every: int = static(4, minimum=1)
    features: int = static(1, minimum=1)
    rate: float = bounded(0.01, 0)
    partial: float = bounded(0.5, 0, 1)

    @property
    def markov_kernel(self) -> Jump:
        return Jump(self.kernel, self.features, self.rate, self.partial)

    def sweeps(self, rbm: RBM, batch: int) -> float:
        return super().sweeps(rbm, batch) + 2 * (self.chains or batch) / self.every

    def init(self, key: Array, rbm: RBM, batch: Array) -> JumpChains:
        state = self.markov_kernel.init(key, rbm, self._start_at(key, rbm, batch).v)
        return state.replace(scouts=Chains(state.v[:0], state.chains.h[:0]))

    def _before(self, key: Array, rbm: RBM, state: JumpChains, phase: Phase) -> tuple[Array, Chains, JumpChains]:
        guide_key, jump_key, local_key = jax.random.split(key, 3)

        def jump_and_learn() -> JumpChains:
            # Jumping first keeps a chain's own state out of the lesson that its test rests on.
            jumped = self.markov_kernel.jumped(jump_key, rbm, state)
            return self.markov_kernel.taught(jumped, rbm.sample_hidden(guide_key, phase.batch))

        jumped = jax.lax.cond(jnp.asarray(phase.update) % self.every == 0, jump_and_learn, lambda: state)
        return local_key, jumped.chains, jumped

    def _after(self, rbm: RBM, state: JumpChains, chains: Chains, info: Info, phase: Phase) -> tuple[JumpChains, Info]:
        return state.replace(chains=chains), info | {"acceptance": state.acceptance}
