"""Samplers whose chains live on from update to update."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.pytree import bounded
from rbmjax.kernels.base import Info, Kernel, WithChains
from rbmjax.model import RBM
from rbmjax.samplers.base import Carried, ChainSampler, Phase


class Persistent(ChainSampler[Carried]):
    """Stochastic maximum likelihood. With `Gibbs` it is PCD-k (Tieleman 2008)."""

    _operation = "run_with_gradient"

    def init(self, key: Array, rbm: RBM, batch: Array) -> Carried:
        return self._start_at(key, rbm, batch)

    def _before(self, key: Array, rbm: RBM, state: Carried, phase: Phase) -> tuple[Array, Any, Carried]:
        return key, state, state

    def _after(self, rbm: RBM, state: Carried, chains: Any, info: Info, phase: Phase) -> tuple[Carried, Info]:
        return self.kernel.adapt(rbm, chains, info, phase.update), info

    def ladder_of(self, state: Carried) -> tuple[RBM, ...] | None:
        return self.kernel.ladder_of(state)

    @property
    def markov_kernel(self) -> Kernel | None:
        return self.kernel


class FastState(WithChains):
    fast: RBM


class FastWeights(Persistent[Any]):
    """Fast PCD (Tieleman and Hinton 2009): chains and their moments use θ + θ_fast.

    θ_fast ← `decay` · θ_fast + `rate` · gradient. It raises the energy where the chains are, and so drives them on.
    """

    rate: float = bounded(0.001, 0)
    decay: float = bounded(0.95, 0, 1)

    def init(self, key: Array, rbm: RBM, batch: Array) -> FastState:
        return FastState(super().init(key, rbm, batch), jax.tree.map(jnp.zeros_like, rbm))

    def estimate(self, key: Array, rbm: RBM, state: FastState, phase: Phase) -> tuple[RBM, FastState, Info]:
        moments, chains, info = super().estimate(key, jax.tree.map(jnp.add, rbm, state.fast), state.chains, phase)
        fast = jax.tree.map(
            lambda fast, data, model: self.decay * fast + self.rate * (data - model),
            *(state.fast, phase.moments, moments),
        )
        return moments, FastState(chains, fast), info

    def ladder_of(self, state: FastState) -> tuple[RBM, ...] | None:
        return super().ladder_of(state.chains)

    @property
    def markov_kernel(self) -> None:
        return None
