"""Samplers that start their chains anew at every update."""

from typing import Any

import jax
from jax import Array

from rbmjax._core.numerics import contract
from rbmjax.kernels.base import Info, Kernel
from rbmjax.model import RBM
from rbmjax.samplers.base import ChainSampler, Phase


class Contrastive(ChainSampler[tuple]):
    """Contrastive divergence, CD-k (Hinton 2002): chains start at the batch."""

    _operation = "run_with_gradient"

    def _before(self, key: Array, rbm: RBM, state: tuple, phase: Phase) -> tuple[Array, Any, tuple]:
        start_key, run_key = jax.random.split(key)
        return run_key, self._start_at(start_key, rbm, phase.batch), state


class Fresh(ChainSampler[tuple]):
    """Rdm-k (Decelle, Furtlehner and Seoane 2021): chains start at uniform noise, so `k` must be tens."""

    _operation = "run_with_gradient"

    def _before(self, key: Array, rbm: RBM, state: tuple, phase: Phase) -> tuple[Array, Any, tuple]:
        noise_key, start_key, run_key = jax.random.split(key, 3)
        noise = rbm.visible_units.noise(noise_key, (self.chains or len(phase.batch), rbm.visible))
        return run_key, self.kernel.init(start_key, rbm, noise), state

    @property
    def markov_kernel(self) -> Kernel:
        return self.kernel


class SampledContrastive(Contrastive):
    """CD-k as many tutorials write it: the model's moments pair the last v with the sampled h that produced it."""

    def estimate(self, key: Array, rbm: RBM, state: tuple, phase: Phase) -> tuple[RBM, tuple, Info]:
        v, h = self.last_pair(key, rbm, phase.batch)
        x, layers = rbm.visible_units.features(v), (rbm.visible_units.statistics(v), rbm.hidden_units.statistics(h))
        pairs = contract(x, h / len(v), left_axis=0)
        return RBM(pairs, x.mean(0), h.mean(0), visible_units=layers[0], hidden_units=layers[1]), state, {}

    def last_pair(self, key: Array, rbm: RBM, batch: Array) -> tuple[Array, Array]:
        """The last v of chains that start at `batch`, and the h that produced it."""
        start_key, run_key, last_key = jax.random.split(key, 3)
        chains = self._start_at(start_key, rbm, batch)
        if self.k > 1:
            chains, _ = self.kernel.run(run_key, rbm, chains, self.k - 1)
        return rbm.sample_visible(last_key, chains.h), chains.h
