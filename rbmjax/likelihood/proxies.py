"""Figures that need no estimate of log Z. They watch a training; none of them ranks models."""

from functools import partial
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax._core.random import bits, uniform
from rbmjax._core.rows import has_gaps, over_rows, probabilities, row_matrix
from rbmjax.errors import InputError, require_instance
from rbmjax.missing.conditionals import completed
from rbmjax.model import RBM, numbers_for, rows_for
from rbmjax.units.binary import Binary
from rbmjax.units.categorical import Categorical
from rbmjax.units.two_valued import TwoValued

_FLIPS_PER_ROW = 8
_SITES_PER_ROW, _FEW_SITES = 2, 8
_CLIMBS = 5


def reconstruction_error(rbm: RBM, rows: np.ndarray) -> float:
    """The mean squared difference per unit between `rows` and p(v | h), with h ~ p(h | v) under `rbm`."""
    return float(over_rows(partial(_reconstruction_errors, rbm), _checked_rows(rbm, rows), rbm.visible).mean())


def pseudo_log_likelihood(rbm: RBM, rows: np.ndarray) -> float:
    """Σᵢ log p(vᵢ | the other units) under `rbm`, as a mean over `rows` in nats (Besag 1975).

    Past 128 columns, 8 units a row estimate it. For categorical data, 2 sites a row do past 8. A missing cell
    takes a draw from the model.
    """
    rows = _checked_rows(rbm, rows)
    if not rbm.visible_units.is_discrete:
        raise InputError("Real values have no pseudo-likelihood in closed form. Use rbmjax.evaluate.")
    of_rows = _site_pseudo_likelihoods if isinstance(rbm.visible_units, Categorical) else _pseudo_log_likelihoods
    return float(over_rows(partial(of_rows, rbm), rows, rbm.visible).mean())


def _checked_rows(rbm: RBM, rows: np.ndarray) -> np.ndarray:
    require_instance("rbm", rbm, RBM, "A loaded model has it as `.rbm`.")
    is_binary = isinstance(rbm.visible_units, Binary)
    if is_binary and not has_gaps(numbers := row_matrix(numbers_for(rbm, rows), rbm.visible)):
        return probabilities(numbers)
    return completed(rbm, rows_for(rbm, rows))


def _row_keys(v: Array, is_real: bool = False) -> Array:
    # Noise follows a row's contents, so a row scores the same in any batch, at any update.
    words = jax.lax.bitcast_convert_type(v, jnp.uint32) >> 8 if is_real else v.astype(jnp.uint32)
    fingerprints = (words * bits(jax.random.key(0), v.shape[1:])).sum(-1, dtype=jnp.uint32)
    return jax.vmap(jax.random.fold_in, (None, 0))(jax.random.key(1), fingerprints)


@jax.jit
def reconstructions(rbm: RBM, v: Array) -> Array:
    return rbm.visible_given(jax.vmap(rbm.sample_hidden)(_row_keys(v, not rbm.visible_units.is_discrete), v))


@jax.jit
def _reconstruction_errors(rbm: RBM, v: Array) -> Array:
    features = rbm.visible_units.features
    return ((features(v) - features(reconstructions(rbm, v))) ** 2).mean(-1)


@jax.jit
def _pseudo_log_likelihoods(rbm: RBM, v: Array) -> Array:
    # Narrow rows afford every unit, and repeat too often for noise that follows their contents to average out.
    flips = rbm.visible if rbm.visible <= 16 * _FLIPS_PER_ROW else _FLIPS_PER_ROW
    first = (jax.vmap(partial(uniform, shape=()))(_row_keys(v)) * rbm.visible).astype(jnp.int32)
    field, units = rbm.hidden_field(v), cast(TwoValued, rbm.visible_units)
    hidden_terms = _unit_terms(rbm, field)

    def log_conditional(offset: Array) -> Array:
        unit = (first + offset) % rbm.visible
        direction = units.gap * (1 - 2 * units.bits(v[jnp.arange(len(v)), unit].astype(jnp.float32)))
        change = (_unit_terms(rbm, field + direction[:, None] * rbm.W[unit]) - hidden_terms).sum(-1)
        return -jax.nn.softplus(direction * rbm.b[unit] + change)

    offsets = np.arange(flips, dtype=np.int32) * rbm.visible // flips
    return rbm.visible * jax.lax.map(log_conditional, offsets).mean(0)


def _unit_terms(rbm: RBM, field: Array) -> Array:
    """Each hidden unit's log partition. Differences of these keep more digits than differences of their sums."""
    return jax.vmap(lambda units, own: units.log_partition(own[..., None]), (0, -1), -1)(rbm.hidden_units, field)


@jax.jit
def _site_pseudo_likelihoods(rbm: RBM, rows: Array) -> Array:
    units = cast(Categorical, rbm.visible_units)
    sites = len(units.sizes)
    count = sites if sites <= _FEW_SITES else _SITES_PER_ROW
    first = (jax.vmap(partial(uniform, shape=()))(_row_keys(rows)) * sites).astype(jnp.int32)
    field, places = rbm.hidden_field(rows), units.by_site(units.features(rows), 0).argmax(-1)
    weights, biases = jnp.moveaxis(units.by_site(rbm.W.T, 0), 0, -1), units.by_site(rbm.b, -jnp.inf)

    def log_conditional(offset: Array) -> Array:
        site, row = (first + offset) % sites, jnp.arange(len(rows))
        rest = field - weights[site, places[row, site]]
        log_weights = biases[site] + rbm.hidden_units.log_partition(rest[:, None] + weights[site])
        return jax.nn.log_softmax(log_weights)[row, places[row, site]]

    return sites * jax.lax.map(log_conditional, np.arange(count, dtype=np.int32) * sites // count).mean(0)


@jax.jit
def log_z_bound(rbm: RBM, v: Array) -> Array:
    """A lower bound on log Z: the best of those from independent hidden units, each fitted from one row of `v`.

    For hidden units with the field f and the means m, Jensen's inequality gives log Z ≥ (c - f)·m + A(f) + A(b + W m),
    where A is a layer's log partition. The bound is nearly tight when one narrow mode has taken all the probability,
    which is how a training collapses.
    """
    hidden = rbm.hidden_units

    def climb(_: int, field: Array) -> Array:
        return rbm.hidden_field(rbm.visible_given(hidden.mean(field)))

    means = hidden.mean(field := jax.lax.fori_loop(0, _CLIMBS, climb, rbm.hidden_field(v)))
    layers = hidden.log_partition(field) + rbm.visible_units.log_partition(rbm.visible_field(means))
    return (((rbm.c - field) * means).sum(-1) + layers).max()
