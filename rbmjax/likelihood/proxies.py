"""Figures that need no log Z. They watch a training; none of them ranks models."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax._core.random import bits, uniform
from rbmjax._core.rows import mean_over_rows, probability_rows
from rbmjax.errors import require_instance
from rbmjax.model import RBM

_FLIPS_PER_ROW = 8


def reconstruction_error(rbm: RBM, rows: np.ndarray) -> float:
    """The mean squared difference per unit between `rows` and p(v | h), with h ~ p(h | v) under `rbm`."""
    return mean_over_rows(partial(_reconstruction_errors, rbm), _checked_rows(rbm, rows))


def pseudo_log_likelihood(rbm: RBM, rows: np.ndarray) -> float:
    """Σᵢ log p(vᵢ | the other units) under `rbm`, as a mean over `rows` in nats (Besag 1975).

    Past 128 columns, 8 units a row estimate it.
    """
    return mean_over_rows(partial(_pseudo_log_likelihoods, rbm), _checked_rows(rbm, rows))


def _checked_rows(rbm: RBM, rows: np.ndarray) -> np.ndarray:
    require_instance("rbm", rbm, RBM, "A loaded model has it as `.rbm`.")
    return probability_rows(rows, rbm.visible)


def _row_keys(v: Array) -> Array:
    # Noise follows a row's contents, so a row scores the same in any batch, at any update.
    fingerprints = (v.astype(jnp.uint32) * bits(jax.random.key(0), v.shape[1:])).sum(-1, dtype=jnp.uint32)
    return jax.vmap(jax.random.fold_in, (None, 0))(jax.random.key(1), fingerprints)


@jax.jit
def reconstructions(rbm: RBM, v: Array) -> Array:
    return rbm.visible_given(jax.vmap(rbm.sample_hidden)(_row_keys(v), v))


@jax.jit
def _reconstruction_errors(rbm: RBM, v: Array) -> Array:
    return ((v - reconstructions(rbm, v)) ** 2).mean(-1)


@jax.jit
def _pseudo_log_likelihoods(rbm: RBM, v: Array) -> Array:
    # Narrow rows afford every unit, and repeat too often for noise that follows their contents to average out.
    flips = rbm.visible if rbm.visible <= 16 * _FLIPS_PER_ROW else _FLIPS_PER_ROW
    first = (jax.vmap(partial(uniform, shape=()))(_row_keys(v)) * rbm.visible).astype(jnp.int32)
    field = rbm.hidden_field(v)
    hidden_terms = jax.nn.softplus(field)

    def log_conditional(offset: Array) -> Array:
        unit = (first + offset) % rbm.visible
        direction = 1 - 2 * v[jnp.arange(len(v)), unit].astype(jnp.float32)
        change = (jax.nn.softplus(field + direction[:, None] * rbm.W[unit]) - hidden_terms).sum(-1)
        return -jax.nn.softplus(direction * rbm.b[unit] + change)

    offsets = np.arange(flips, dtype=np.int32) * rbm.visible // flips
    return rbm.visible * jax.lax.map(log_conditional, offsets).mean(0)
