"""Kernels that are wrong on purpose."""

import jax
import jax.numpy as jnp

import rbmjax


class DoesNothing(rbmjax.Kernel):
    def step(self, key, rbm, chains):
        return chains, {}


class TooHot(rbmjax.Gibbs):
    def step(self, key, rbm, chains):
        return super().step(key, rbm.tempered(1 / 1.1, 0 * rbm.b), chains)


class SwapsOnScaledFreeEnergy(rbmjax.Tempering):
    """Takes β·F(v) for the tempered free energy. It redraws h after a swap, so that this is its only fault."""

    toward: str = "uniform"

    def swap_log_ratio(self, rbm, replicas):
        return jnp.diff(self.betas)[:, None] * jnp.diff(rbm.free_energy(replicas.v), axis=0)

    def step(self, key, rbm, chains):
        step_key, hidden_key = jax.random.split(key)
        chains, info = super().step(step_key, rbm, chains)
        redrawn = self._on_rungs(
            hidden_key, rbm, lambda key, rung, x: self.kernel.init(key, rung, x.v), chains.replicas
        )
        return chains.replace(replicas=redrawn), info


class JumpsWithoutTheProposalRatio(rbmjax.Jump):
    def log_ratio(self, rbm, proposal, h, candidate):
        return rbm.hidden_free_energy(h) - rbm.hidden_free_energy(candidate)


class LangevinWithoutTheReturnRatio(rbmjax.Langevin):
    def log_return_ratio(self, flips, forward, backward):
        return 0.0


class SwapsWithoutTheCheckpoint(rbmjax.Reservoir):
    def log_gain(self, rbm, checkpoint, v):
        return -rbm.free_energy(v)
