"""Samplers that start their chains anew at every update."""

from typing import Any

import jax
from jax import Array

from rbmjax.kernels.base import Info, Kernel, run_steps
from rbmjax.model import RBM
from rbmjax.numerics import contract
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


class SampledContrastive(Contrastive):
    """CD-k as many tutorials write it: the model's moments pair the last v with the sampled h that produced it."""

    def estimate(self, key: Array, rbm: RBM, state: Any, phase: Phase) -> tuple[RBM, Any, Info]:
        v, h = self.last_pair(key, rbm, phase.batch)
        return RBM(contract(v, h / len(v), left_axis=0), v.mean(0), h.mean(0)), state, {}

    def last_pair(self, key: Array, rbm: RBM, batch: Array) -> tuple[Array, Array]:
        start_key, run_key, last_key = jax.random.split(key, 3)
        chains = self._start_at(start_key, rbm, batch)
        if self.k > 1:
            chains, _ = run_steps(run_key, self.kernel, rbm, chains, self.k - 1)
        return rbm.sample_visible(last_key, chains.h), chains.h
