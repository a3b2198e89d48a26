"""Starts for chains that look for modes which an estimate may have missed."""

from functools import partial

import jax
import numpy as np
from jax import Array
from scipy.special import expit

from rbmjax._core.random import next_key
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.model import RBM

SETTLING_SWEEPS = 200
_free_energy = jax.jit(RBM.free_energy)


def chosen_scouts(
    generator: np.random.Generator, rbm: RBM, rows: np.ndarray | None, tried: int, count: int, sweeps: int
) -> np.ndarray:
    """`count` visible states. Of each kind of start, `tried` take `sweeps`. The deepest and some others stay."""
    kinds, chosen = _starts(generator, rbm, rows, tried), []
    for starts, places in zip(kinds, np.array_split(range(count), len(kinds)), strict=True):
        ends = np.asarray(settled(next_key(generator), rbm, starts, sweeps))
        deepest = np.argsort(_free_energy(rbm, ends))[: -(-len(places) // 2)]
        chosen.append(ends[np.concatenate([deepest, np.arange(len(places) // 2)])])
    return np.concatenate(chosen)


def _starts(generator: np.random.Generator, rbm: RBM, rows: np.ndarray | None, count: int) -> list[np.ndarray]:
    """`count` visible states of each kind: noise, those of random hidden states, probes, and rows."""
    random = _random_bits(generator, rbm, count) if rbm.is_binary else _random_states(next_key(generator), rbm, count)
    kinds = [*random, _probes(rbm, count)]
    if rows is not None:
        kinds.append(rbm.visible_units.states(generator.choice(rows, count)))
    return [np.asarray(kind, np.float32) for kind in kinds]


def _random_bits(generator: np.random.Generator, rbm: RBM, count: int) -> list:
    """The noise has every density."""
    shape, hidden = (count, rbm.visible), generator.integers(2, size=(count, rbm.hidden)).astype(np.float32)
    noise = generator.random(shape) < generator.random((count, 1))
    return [noise, generator.random(shape) < expit(hidden @ np.asarray(rbm.W).T + np.asarray(rbm.b))]


@partial(jax.jit, static_argnames="count")
def _random_states(key: Array, rbm: RBM, count: int) -> list[Array]:
    noise_key, hidden_key, visible_key = jax.random.split(key, 3)
    hidden = rbm.hidden_units.noise(hidden_key, (count, rbm.hidden))
    return [rbm.visible_units.noise(noise_key, (count, rbm.visible)), rbm.sample_visible(visible_key, hidden)]


def _probes(rbm: RBM, count: int) -> np.ndarray:
    """The most probable of the states that W points at, in one hidden unit's weights or in a singular vector.

    A mode can be too narrow for any chain to fall into, but only large weights can make it deep.
    """
    W = np.asarray(rbm.W)
    directions = np.concatenate([W, np.linalg.svd(W, full_matrices=False)[0]], axis=1).T
    states, free_energies = map(np.asarray, _pointed_at(rbm, np.concatenate([directions, -directions])))
    return states[np.resize(np.argsort(free_energies), count)]


@jax.jit
def _pointed_at(rbm: RBM, directions: Array) -> tuple[Array, Array]:
    """The states, and their free energies after a short climb."""

    def climb(_: int, field: Array) -> Array:
        return rbm.visible_field(rbm.hidden_given(rbm.visible_units.mean(field)))

    states = rbm.visible_units.most_likely(directions)
    field = jax.lax.fori_loop(0, 2, climb, rbm.visible_field(rbm.hidden_given(states)))
    return states, rbm.free_energy(rbm.visible_units.most_likely(field))


@partial(jax.jit, static_argnames="sweeps")
def settled(key: Array, rbm: RBM, rows: Array, sweeps: int = SETTLING_SWEEPS) -> Array:
    """The states of Gibbs chains from `rows` after a while."""
    start_key, run_key = jax.random.split(key)
    chains = Gibbs().init(start_key, rbm, rbm.visible_units.states(rows))
    return Gibbs().run(run_key, rbm, chains, sweeps)[0].v
