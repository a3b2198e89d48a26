"""Starts for chains that look for modes which an estimate may have missed."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import expit

from rbmjax.kernels.gibbs import Gibbs
from rbmjax.model import RBM

_SETTLING_SWEEPS = 200


def scout_starts(generator: np.random.Generator, rbm: RBM, rows: np.ndarray | None, count: int) -> list[np.ndarray]:
    """`count` visible states of each kind: noise of every density, those of random hidden states, probes, and rows."""
    shape, hidden = (count, rbm.visible), generator.integers(2, size=(count, rbm.hidden)).astype(np.float32)
    noise = generator.random(shape) < generator.random((count, 1))
    dreamt = generator.random(shape) < expit(hidden @ np.asarray(rbm.W).T + np.asarray(rbm.b))
    kinds = [noise, dreamt, _probes(rbm, count)]
    if rows is not None:
        kinds.append(generator.choice(rows, count))
    return [kind.astype(np.float32) for kind in kinds]


def _probes(rbm: RBM, count: int) -> np.ndarray:
    """The most probable of the states that W points at, in one hidden unit's weights or in a singular vector.

    A mode can be too narrow for any chain to fall into, but only large weights can make it deep.
    """
    W = np.asarray(rbm.W)
    directions = np.concatenate([W, np.linalg.svd(W, full_matrices=False)[0]], axis=1).T
    states = np.concatenate([directions > 0, directions < 0]).astype(np.float32)
    return states[np.resize(np.argsort(_climbed_free_energy(rbm, states)), count)]


@jax.jit
def _climbed_free_energy(rbm: RBM, v: Array) -> Array:
    def climb(_: int, v: Array) -> Array:
        return rbm.visible_given(rbm.hidden_given(v))

    return rbm.free_energy(jax.lax.fori_loop(0, 3, climb, v).round())


@jax.jit
def settled(key: Array, rbm: RBM, v: Array) -> Array:
    """Where Gibbs chains from `v` are after a while."""
    start_key, run_key = jax.random.split(key)
    v = v.astype(jnp.float32)
    return Gibbs().run(run_key, rbm, Gibbs().init(start_key, rbm, v), _SETTLING_SWEEPS)[0].v
