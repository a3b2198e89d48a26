"""Parallel tempering."""

import dataclasses
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax.errors import InputError, require_between, whole_number
from rbmjax.kernels.base import Chains, ExactDraw, Info, Kernel
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.model import RBM, independent_biases
from rbmjax.pytree import PyTree
from rbmjax.random import uniform

# How far a replica is on a round trip from the model to the hottest rung and back.
_NOT_STARTED, _LEFT_MODEL, _REACHED_HOTTEST = 0, 1, 2


class Ladder(PyTree):
    """Replicas of shape (rungs, chains, units). Rung 0 is the model itself."""

    replicas: Chains
    trip_stage: Array
    parity: Array

    @property
    def v(self) -> Array:
        return self.replicas.v[0]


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
        offered = np.arange(self.rungs - 1)[:, None] % 2 == chains.parity
        swapped = offered & (uniform(swap_key, acceptance.shape) < acceptance)
        shift = jnp.diff(jnp.pad(swapped.astype(jnp.int32), ((1, 1), (0, 0))), axis=0)
        source = shift + np.arange(self.rungs)[:, None]
        replicas, stage = jax.tree.map(lambda x: _take_rungs(x, source), (replicas, chains.trip_stage))

        info = {"swap_rate": acceptance.mean(1), "round_trips": (stage[0] == _REACHED_HOTTEST).mean()}
        return Ladder(replicas, self._mark_ends(stage), 1 - chains.parity), info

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
        stage = jnp.full(replicas.v.shape[:2], _NOT_STARTED, jnp.int32)
        return Ladder(replicas, self._mark_ends(stage), jnp.int32(0))

    def _mark_ends(self, stage: Array) -> Array:
        rung = np.arange(self.rungs)[:, None]
        stage = jnp.where((rung == self.rungs - 1) & (stage == _LEFT_MODEL), _REACHED_HOTTEST, stage)
        return jnp.where(rung == 0, _LEFT_MODEL, stage)


def _take_rungs(replicas: Array, source: Array) -> Array:
    def take(of_one_chain: Array, rungs: Array) -> Array:
        return of_one_chain.at[rungs].get(mode="promise_in_bounds")

    return jax.vmap(take, in_axes=1, out_axes=1)(replicas, source)
