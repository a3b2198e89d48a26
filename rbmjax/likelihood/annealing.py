"""Passes of annealed importance sampling (Neal 2001; Salakhutdinov and Murray 2008), in either direction."""

import dataclasses
import itertools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax._core.random import seed_key
from rbmjax.kernels.base import Chains
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.kernels.heating import independent_states, tempered_step
from rbmjax.model import RBM

_MAX_STRETCH = 250
_MIN_STRETCHES = 40
# The share of steps that stay evenly spread, in case the last pass misjudged where they are needed.
_EVEN_SHARE = 0.25
_MARGINAL_CHAINS, _MARGINAL_STEPS = 256, 500


@dataclasses.dataclass(frozen=True)
class Pass:
    """Where the chains ended, and the log weight that each gained over each stretch of the schedule."""

    v: Array
    gains: np.ndarray

    @property
    def log_weights(self) -> np.ndarray:
        return self.gains.sum(0)


def stretch_edges(steps: int) -> np.ndarray:
    """Cuts a schedule into stretches. Sums are float32 within one, and float64 across them."""
    count = min(steps, max(_MIN_STRETCHES, -(-steps // _MAX_STRETCH)))
    return np.linspace(0, steps, count + 1).round().astype(int)


def anneal(
    key: Array, rbm: RBM, base: Array, v: Array, betas: np.ndarray, on_steps: Callable[[int], object] = int
) -> Pass:
    """Carry chains that start at `v` through `rbm.tempered(β, base)` for each β in turn, one sweep per step."""
    edges, gains = stretch_edges(len(betas) - 1), []
    for stretch, (start, stop) in enumerate(itertools.pairwise(edges)):
        padded = np.zeros(_MAX_STRETCH + 2, np.float32)
        padded[: stop - start + 1] = betas[start : stop + 1]
        v, gain = _anneal_stretch(key, stretch, rbm, base, v, padded, int(stop - start))
        gains.append(np.asarray(gain, np.float64))
        on_steps(int(stop - start))
    return Pass(v, np.array(gains))


@jax.jit
def _anneal_stretch(
    key: Array, stretch: Array, rbm: RBM, base: Array, v: Array, betas: Array, steps: Array
) -> tuple[Array, Array]:
    # Weights use the joint state. They are then Δβ times an energy, with no difference of two large free energies.
    def step(index: Array, carry: tuple[Chains, Array, Array]) -> tuple[Chains, Array, Array]:
        chains, slope, gain = carry
        gain += (betas[index + 1] - betas[index]) * slope
        return *tempered_step(rbm, Gibbs(), jax.random.fold_in(sweep_key, index), chains, betas[index + 1], base), gain

    start_key, sweep_key = jax.random.split(jax.random.fold_in(key, stretch))
    chains = Gibbs().init(start_key, rbm.tempered(betas[0], base), v)
    start = (chains, rbm.tempering_slope(base, chains.v, chains.h), jnp.zeros(len(v), jnp.float32))
    chains, _, gain = jax.lax.fori_loop(0, steps, step, start)
    return chains.v, gain


def refined_schedule(betas: np.ndarray, forward: Pass, steps: int) -> np.ndarray:
    """A schedule of `steps` steps that is densest where the weights of `forward`, run on `betas`, spread most.

    The variance that a stretch adds falls as 1 / (its steps), so the sum is least when each gets steps in
    proportion to √(variance × steps). This sees slow mixing as well as large changes of energy.
    """
    edges = stretch_edges(len(betas) - 1)
    knots = betas[edges]
    need = np.sqrt(forward.gains.var(1) * np.diff(edges)) + 1e-12
    share = (1 - _EVEN_SHARE) * need / need.sum() + _EVEN_SHARE * np.diff(knots)
    refined = np.interp(np.linspace(0, 1, steps + 1), np.concatenate([[0], np.cumsum(share)]), knots)
    refined[-1] = 1
    return refined


def model_marginals(rbm: RBM, seed: int) -> np.ndarray:
    """A model's own visible means, for when the data's are unknown: annealed from noise, then from the means found.

    The start is not the model's own `b`, which changes when a hidden unit is relabelled.
    Any answer leaves AIS and tempering correct; a good one makes them efficient.
    """
    units = rbm.visible_units
    marginals = np.asarray(units.features(units.mean(jnp.zeros_like(rbm.b))))
    for key in jax.random.split(jax.random.fold_in(seed_key(seed), 1), 2):
        samples = annealed_samples(key, rbm, marginals, _MARGINAL_CHAINS, _MARGINAL_STEPS)
        marginals = np.asarray(jnp.mean(units.features(samples), 0))
    return marginals


def annealed_samples(key: Array, rbm: RBM, marginals: np.ndarray, chains: int, steps: int) -> Array:
    """The ends of chains cooled from independent units to the model: close to its distribution, not exact."""
    start_key, anneal_key = jax.random.split(key)
    base = rbm.visible_units.field_for(marginals)
    betas = np.sqrt(np.linspace(0, 1, steps + 1))  # Mixing is slowest near β = 1.
    return anneal(anneal_key, rbm, base, independent_states(start_key, rbm, base, chains), betas).v
