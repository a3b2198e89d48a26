"""Parallel tempering."""

import dataclasses
import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.pytree import bounded, is_ours, static
from rbmjax.errors import InputError
from rbmjax.kernels.base import Chains, ExactDraw, Info, Kernel, require_kernel
from rbmjax.kernels.exchange import Exchange, take_rungs
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.kernels.heating import Heating, tempered_step
from rbmjax.model import RBM


class Tempering(Heating[Exchange]):
    """Parallel tempering (Desjardins et al. 2010; Cho, Raiko and Ilin 2010).

    Rung r targets `rbm.tempered(β_r, base)`, with β = 1 - (1 - beta_min) (r / (rungs - 1))^spacing.
    A step moves every rung with `kernel`, then offers neighbours a Metropolis swap of (v, h).
    Even and odd pairs take turns, which carries replicas along the ladder without diffusing (Syed et al. 2022).

    Args:
        kernel: What moves each rung.
        rungs: How many temperatures there are, with the model's own.
        beta_min: The hottest rung's β.
        spacing: Above 1, rungs crowd toward the model.
        toward: "marginals" heats toward independent units at `base`. "uniform" is the plain p ∝ exp(-βE).
        base: Their biases, which `with_marginals` sets from the data's means. Until then, the model's own.
    """

    kernel: Kernel = dataclasses.field(default_factory=Gibbs)
    rungs: int = static(10, minimum=2)
    beta_min: float = bounded(0.0, 0, 1)
    spacing: float = bounded(1.0, 0, strict=True)
    toward: str = static("marginals")
    base: Array | None = None

    def check(self) -> None:
        require_kernel(self.kernel)
        if self.toward not in ("marginals", "uniform"):
            raise InputError(f"``toward`` must be marginals or uniform, not {self.toward!r}.")

    @property
    def betas(self) -> Array:
        return 1 - (1 - self.beta_min) * jnp.linspace(0, 1, self.rungs, dtype=jnp.float32) ** self.spacing

    @property
    def sweeps(self) -> float:
        return self.rungs * self.kernel.sweeps

    def work(self, rbm: RBM) -> float:
        return self.rungs * self.kernel.work(rbm)

    def supports(self, rbm: RBM) -> bool:
        return bool(rbm.visible_units.name) and self.kernel.supports(rbm)

    def base_biases(self, rbm: RBM) -> Array:
        return jnp.zeros_like(rbm.b) if self.toward == "uniform" else super().base_biases(rbm)

    def init(self, key: Array, rbm: RBM, v: Array) -> Exchange:
        return self._exchange(self._on_rungs(key, rbm, lambda key, rung: self.kernel.init(key, rung, v)))

    def equilibrium(self, key: Array, rbm: RBM, draw: ExactDraw) -> Exchange:
        return self._exchange(self._on_rungs(key, rbm, lambda key, rung: self.kernel.equilibrium(key, rung, draw)))

    def step(self, key: Array, rbm: RBM, chains: Exchange) -> tuple[Exchange, Info]:
        move_key, swap_key = jax.random.split(key)
        replicas, log_ratio = self._moved(move_key, rbm, chains.replicas)
        acceptance = jnp.exp(jnp.minimum(log_ratio, 0))
        source = chains.draw_sources(swap_key, acceptance)
        chains, round_trips = chains.swapped(jax.tree.map(lambda x: take_rungs(x, source), replicas), source)
        return chains, {"swap_rate": acceptance.mean(1), "round_trips": round_trips}

    def swap_log_ratio(self, rbm: RBM, replicas: Chains) -> Array:
        """log [p_r(x_{r+1}) p_{r+1}(x_r) / p_r(x_r) p_{r+1}(x_{r+1})] for the `replicas` x, per pair and chain."""
        return self._log_ratio(rbm.tempering_slope(self.base_biases(rbm), replicas.v, replicas.h))

    def _log_ratio(self, slope: Array) -> Array:
        return -jnp.diff(self.betas)[:, None] * jnp.diff(slope, axis=0)

    def _moved(self, key: Array, rbm: RBM, replicas: Chains) -> tuple[Chains, Array]:
        """Every rung after a step, and the log ratios of their swaps."""
        if not is_ours(self):  # A user's subclass may have a ratio of its own.
            replicas = self._on_rungs(key, rbm, lambda *args: self.kernel.step(*args)[0], replicas)
            return replicas, self.swap_log_ratio(rbm, replicas)
        on_rungs = jax.vmap(functools.partial(tempered_step, rbm, self.kernel), (0, 0, 0, None))
        replicas, slope = on_rungs(jax.random.split(key, self.rungs), replicas, self.betas, self.base_biases(rbm))
        return replicas, self._log_ratio(slope)

    def _on_rungs(self, key: Array, rbm: RBM, function: Callable[..., Chains], *replicas: Chains) -> Chains:
        # W is not mapped over, so all rungs share one matmul.
        def on_rung(key: Array, beta: Array, *chains: Chains) -> Chains:
            return function(key, rbm.tempered(beta, self.base_biases(rbm)), *chains)

        return jax.vmap(on_rung)(jax.random.split(key, self.rungs), self.betas, *replicas)

    def _exchange(self, replicas: Chains) -> Exchange:
        if not isinstance(replicas, Chains):
            raise InputError(f"Tempering swaps plain Chains, but {type(self.kernel).__name__} keeps more state.")
        return Exchange.start(replicas)
