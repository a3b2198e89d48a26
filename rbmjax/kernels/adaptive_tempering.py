"""Parallel tempering that places its own rungs."""

import dataclasses

import jax.numpy as jnp
from jax import Array

from rbmjax._core.pytree import PyTree, static
from rbmjax.kernels.base import ExactDraw, Info
from rbmjax.kernels.exchange import Exchange
from rbmjax.kernels.tempering import Tempering
from rbmjax.model import RBM

# Keeps rungs apart where every swap succeeds.
_LEAST_REJECTION = 1e-3


class AdaptiveExchange(PyTree):
    ladder: Exchange
    betas: Array
    # Per pair, summed since the rungs last moved.
    rejections: Array

    @property
    def v(self) -> Array:
        return self.ladder.v


class _AtBetas(Tempering):
    given: Array = dataclasses.field(kw_only=True)

    @property
    def betas(self) -> Array:
        return self.given


class AdaptiveTempering(Tempering):
    """`Tempering` whose inner β move after every `period` updates, to equalize swap rates (Syed et al. 2022).

    The pairs' rejection rates sum to the barrier Λ, and the new β cut it into equal parts. About 2Λ + 1 rungs give
    the most round trips per sweep, which is logged as `suggested_rungs`. `spacing` sets only the first β.
    """

    period: int = static(50, minimum=1)

    def init(self, key: Array, rbm: RBM, v: Array) -> AdaptiveExchange:  # type: ignore[override]
        return self._started(super().init(key, rbm, v))

    def equilibrium(self, key: Array, rbm: RBM, draw: ExactDraw) -> AdaptiveExchange:  # type: ignore[override]
        return self._started(super().equilibrium(key, rbm, draw))

    def step(self, key: Array, rbm: RBM, chains: AdaptiveExchange) -> tuple[AdaptiveExchange, Info]:  # type: ignore[override]
        fixed = _AtBetas(self.kernel, self.rungs, toward=self.toward, base=self.base_biases(rbm), given=chains.betas)
        ladder, info = fixed.step(key, rbm, chains.ladder)
        advice = {"beta": chains.betas, "suggested_rungs": 2 * (1 - info["swap_rate"]).sum() + 1}
        return chains.replace(ladder=ladder), info | advice

    def adapt(self, rbm: RBM, chains: AdaptiveExchange, info: Info, update: Array) -> AdaptiveExchange:  # type: ignore[override]
        rejections = chains.rejections + 1 - info["swap_rate"] + _LEAST_REJECTION
        barrier = jnp.pad(jnp.cumsum(rejections), (1, 0)) / rejections.sum()
        equalized = jnp.interp(jnp.linspace(0, 1, self.rungs, dtype=jnp.float32), barrier, chains.betas)
        is_due = (update + 1) % self.period == 0
        # The ends are copied, since rounding must never move the model's own rung.
        betas = chains.betas.at[1:-1].set(jnp.where(is_due, equalized, chains.betas)[1:-1])
        return AdaptiveExchange(chains.ladder, betas, jnp.where(is_due, 0, rejections))

    def _started(self, ladder: Exchange) -> AdaptiveExchange:
        return AdaptiveExchange(ladder, self.betas, jnp.zeros(self.rungs - 1, jnp.float32))
