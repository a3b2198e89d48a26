"""How far chains move from where they started: reconstructions after several steps, and a sampler's memory."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax._core.random import seed_key
from rbmjax.kernels.base import HasRows
from rbmjax.model import RBM
from rbmjax.samplers.base import Phase, Sampler

_BATCH = 100
_LAGS_WATCHED = 10


@partial(jax.jit, static_argnames="sampled")
def reconstructed(key: Array, rbm: RBM, rows: Array, steps: int, sampled: bool) -> Array:
    """`rows` after `steps` Gibbs steps: as sampled pixels, or as the means that the last step draws from."""

    def step(number: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        hidden_key, visible_key = jax.random.split(jax.random.fold_in(key, number))
        h = rbm.sample_hidden(hidden_key, carry[0])
        return rbm.sample_visible(visible_key, h), h

    v, h = jax.lax.fori_loop(0, steps, step, (rows.astype(jnp.float32), jnp.zeros((len(rows), rbm.hidden))))
    return v if sampled else rbm.visible_given(h)


def squared_error(rbm: RBM, rows: np.ndarray, steps: int, sampled: bool, seed: int) -> float:
    rebuilt = np.asarray(reconstructed(seed_key(seed), rbm, rows, steps, sampled), np.float64)
    return float(((rebuilt - rows) ** 2).mean())


def chain_memory(sampler: Sampler, rbm: RBM, rows: np.ndarray, lag: int, seed: int) -> float:
    """The correlation of a chain's v with its own v `lag` updates later, while the model is held fixed.

    It is taken about the mean of all chains, so it is 1 for chains that never move and 0 for ones that forget.
    Unlike an autocorrelation time it needs no chain to have mixed, and it applies to fast weights too.
    """
    states = np.asarray(_watched(seed_key(seed), sampler, rbm, rows, lag), np.float64)[_LAGS_WATCHED:]
    centred = states - states.mean((0, 1))
    return float((centred[1:] * centred[:-1]).mean() / (centred**2).mean())


@jax.jit
def _watched(key: Array, sampler: Sampler, rbm: RBM, rows: Array, lag: int) -> Array:
    def batch_for(key: Array) -> Array:
        return jax.random.choice(key, rows, (_BATCH,)).astype(jnp.float32)

    def stretch(state: HasRows, key: Array) -> tuple[HasRows, Array]:
        def update(number: Array, state: HasRows) -> HasRows:
            batch_key, step_key = jax.random.split(jax.random.fold_in(key, number))
            batch = batch_for(batch_key)
            return sampler.estimate(step_key, rbm, state, Phase(batch, rbm.moments(batch), number))[1]

        state = jax.lax.fori_loop(0, lag, update, state)
        return state, state.v

    batch_key, start_key, run_key = jax.random.split(key, 3)
    start = sampler.init(start_key, rbm, batch_for(batch_key))
    return jax.lax.scan(stretch, start, jax.random.split(run_key, 2 * _LAGS_WATCHED))[1]
