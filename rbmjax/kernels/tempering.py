"""Parallel tempering."""

import dataclasses
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax.errors import InputError, require_between, whole_number
from rbmjax.kernels.base import Chains, ExactDraw, Info, Kernel
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.kernels.ladder import Ladder, take_rungs
from rbmjax.model import RBM, independent_biases


class Tempering(Kernel):
    """Parallel tempering (Desjardins et al. 2010; Cho, Raiko and Ilin 2010).

    Rung r targets `rbm.tempered(β_r, base)`, with β = 1 - (1 - beta_min) (r / (rungs - 1))^spacing.
    A step moves every rung with `kernel`, then offers neighbours a Metropolis swap of (v, h).
    Even and odd pairs take turns, which carries replicas along the ladder without diffusing (Syed et al. 2022).

    `toward="marginals"` heats toward independent units at the data's means, or at the model's own visible
    biases until `with_marginals` is called. `toward="uniform"` is the plain p ∝ exp(-βE).
    """

    kernel: Kernel = dataclasses.field(default_factory=Gibbs)
    rungs: int = 10
    beta_min: float = 0.0
    spacing: float = 1.0
    toward: str = "marginals"
    base: Array | None = None

    def check(self) -> None:
        whole_number("rungs", self.rungs, 2)
        require_between("beta_min", self.beta_min, 0, 1)
        require_between("spacing", self.spacing, 0, strict=True)
        if self.toward not in ("marginals", "uniform"):
            raise InputError(f"toward must be marginals or uniform, not {self.toward!r}.")

    @property
    def betas(self) -> Array:
        return 1 - (1 - self.beta_min) * jnp.linspace(0, 1, self.rungs, dtype=jnp.float32) ** self.spacing

    @property
    def sweeps(self) -> float:
        return self.rungs * self.kernel.sweeps

    def with_marginals(self, marginals: Array) -> Self:
        return self.replace(base=independent_biases(marginals))

    def base_biases(self, rbm: RBM) -> Array:
        if self.toward == "uniform":
            return jnp.zeros_like(rbm.b)
        return rbm.b if self.base is None else self.base

    def init(self, key: Array, rbm: RBM, v: Array) -> Ladder:
        return self._ladder(self._on_rungs(key, rbm, lambda key, rung: self.kernel.init(key, rung, v)))

    def equilibrium(self, key: Array, rbm: RBM, draw: ExactDraw) -> Ladder:
        return self._ladder(self._on_rungs(key, rbm, lambda key, rung: self.kernel.equilibrium(key, rung, draw)))

    def step(self, key: Array, rbm: RBM, chains: Ladder) -> tuple[Ladder, Info]:
        move_key, swap_key = jax.random.split(key)
        replicas = self._on_rungs(move_key, rbm, lambda *args: self.kernel.step(*args)[0], chains.replicas)

        acceptance = jnp.exp(jnp.minimum(self.swap_log_ratio(rbm, replicas), 0))
        source = chains.draw_sources(swap_key, acceptance)
        chains, round_trips = chains.swapped(jax.tree.map(lambda x: take_rungs(x, source), replicas), source)
        return chains, {"swap_rate": acceptance.mean(1), "round_trips": round_trips}

    def swap_log_ratio(self, rbm: RBM, replicas: Chains) -> Array:
        """log [p_r(x_{r+1}) p_{r+1}(x_r) / p_r(x_r) p_{r+1}(x_{r+1})] for joint states x, per pair and chain."""
        slope = rbm.tempering_slope(self.base_biases(rbm), replicas.v, replicas.h)
        return -jnp.diff(self.betas)[:, None] * jnp.diff(slope, axis=0)

    def _on_rungs(self, key: Array, rbm: RBM, function: Any, *replicas: Chains) -> Chains:
        # W is not mapped over, so all rungs share one matmul.
        def on_rung(key: Array, beta: Array, *chains: Chains) -> Chains:
            return function(key, rbm.tempered(beta, self.base_biases(rbm)), *chains)

        return jax.vmap(on_rung)(jax.random.split(key, self.rungs), self.betas, *replicas)

    def _ladder(self, replicas: Chains) -> Ladder:
        if not isinstance(replicas, Chains):
            raise InputError(f"Tempering swaps plain Chains, but {type(self.kernel).__name__} keeps more state.")
        return Ladder.start(replicas)
