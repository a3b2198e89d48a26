"""Samplers that start their chains anew at every update."""

from typing import Any

import jax
from jax import Array

from rbmjax.kernels.base import Info, Kernel, run_steps
from rbmjax.model import RBM
from rbmjax.random import coin_flips
from rbmjax.samplers.base import ChainSampler, Phase


class Contrastive(ChainSampler):
    """Contrastive divergence, CD-k (Hinton 2002): chains start at the batch."""

    def estimate(self, key: Array, rbm: RBM, state: Any, phase: Phase) -> tuple[RBM, Any, Info]:
        start_key, run_key = jax.random.split(key)
        chains, info = run_steps(run_key, self.kernel, rbm, self._start_at(start_key, rbm, phase.batch), self.k)
        return rbm.moments(chains.v), state, info


class Fresh(ChainSampler):
    """Rdm-k (Decelle, Furtlehner and Seoane 2021): chains start at uniform noise, so `k` must be tens."""

    def estimate(self, key: Array, rbm: RBM, state: Any, phase: Phase) -> tuple[RBM, Any, Info]:
        noise_key, start_key, run_key = jax.random.split(key, 3)
        noise = coin_flips(noise_key, (self.chains or len(phase.batch), rbm.visible))
        chains, info = run_steps(run_key, self.kernel, rbm, self.kernel.init(start_key, rbm, noise), self.k)
        return rbm.moments(chains.v), state, info

    @property
    def markov_kernel(self) -> Kernel:
        return self.kernel
