"""Independent units, or a mixture of such, from which the unknown cells of a row are annealed.

One broad start reaches modes that lie close together, as in most tables. Between far clusters it errs by many nats.
There, each chain starts at one mode that mean-field iteration has found, and its weight counts only for the rows that
its own mode explains (the balance heuristic of Veach and Guibas 1995). The mean weight is unbiased either way.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from rbmjax._core.random import next_key
from rbmjax._core.rows import known_cells, known_weights
from rbmjax.missing.enumerated import clamped_rows
from rbmjax.model import RBM, marginals_for
from rbmjax.units.clamped import Clamped

# The shares of a field that a start takes. With a field in full, few chains would find its rarer values.
_BROAD, _NARROW = 0.5, 0.8
_PRIOR_ROWS = 10
_SEARCHES, _MODES, _CLIMBS = 64, 16, 8
# A mode's share of the chains grows as this power of its mass, so that a small one gets some.
_EVENNESS = 0.75


class Starts(NamedTuple):
    """For each part of the mixture and each row: its `fields`, its share, and the log sum over the unknown cells."""

    fields: np.ndarray
    log_shares: np.ndarray
    log_sums: np.ndarray

    def picked(self, marks: np.ndarray) -> np.ndarray:
        """The part for each of the uniform `marks`, which are (chains, rows)."""
        return (np.cumsum(np.exp(self.log_shares[:-1]), axis=0)[:, None] < marks).sum(0)

    def log_claims(self, parts: np.ndarray, unknown_features: np.ndarray) -> np.ndarray:
        """log(a chain's own part / the mixture), at the features of its unknown cells."""
        log_p = np.einsum("crv,prv->pcr", unknown_features, self.fields, optimize=True) - self.log_sums[:, None]
        return np.take_along_axis(log_p, parts[None], 0)[0] - logsumexp(log_p + self.log_shares[:, None], axis=0)


def usual_field(rbm: RBM, rows: np.ndarray, marginals: ArrayLike | None) -> Array:
    """Of independent units with the data's means. Without those `marginals`, the `rows` give what they can."""
    units = rbm.visible_units
    if marginals is None:
        counts, even = units.per_unit(known_weights(rows)), units.features(units.mean(jnp.zeros(rbm.visible)))
        return units.field_for((counts * units.feature_means(rows) + _PRIOR_ROWS * even) / (counts + _PRIOR_ROWS))
    return units.field_for(marginals_for(rbm, marginals))


def starts_for(rbm: RBM, rows: np.ndarray, usual: Array, modes: np.ndarray | None) -> Starts:
    """At these `modes` and at each row's own or, without any, the broad one."""
    arguments = rbm, clamped_rows(rbm.visible_units, rows), known_cells(rows), usual
    return Starts(*map(np.asarray, _broad(*arguments) if modes is None else _at_modes(*arguments, modes)))


def modes_of(rbm: RBM, rows: np.ndarray, usual: Array, generator: np.random.Generator) -> np.ndarray:
    """The visible fields of the heaviest modes that the model and some `rows` lead to. NaN pads them to one shape."""
    clamped = clamped_rows(rbm.visible_units, generator.choice(rows, _SEARCHES))
    fields, hidden, log_masses = map(np.asarray, _searched(next_key(generator), rbm, clamped, usual))
    kept: list[int] = []
    for number in np.argsort(-log_masses).tolist():
        if len(kept) < _MODES and (np.abs(hidden[kept] - hidden[number]).max(1) > 0.5).all():
            kept.append(number)
    return np.pad(fields[kept], ((0, _MODES - len(kept)), (0, 0)), constant_values=np.nan)


def log_sum_at_start(rbm: RBM, clamped: Clamped, known: Array, field: Array) -> Array:
    """log Z of independent unknown cells with this `field`, and of hidden units that feel their means."""
    units = rbm.visible_units
    columns = jnp.where(known, -units.column_potentials(clamped.values), units.column_log_partitions(field)).sum(-1)
    evidence = (clamped.known * units.features(clamped.values) * field).sum(-1)
    return columns + evidence + rbm.hidden_units.log_partition(rbm.hidden_field(clamped.mean(field)))


def _log_mass(rbm: RBM, clamped: Clamped, known: Array, field: Array) -> Array:
    """The lower bound that Jensen's inequality gives."""
    means = rbm.visible_units.features(clamped.mean(field))
    return log_sum_at_start(rbm, clamped, known, field) + (means * (rbm.b - field)).sum(-1)


def _climbed(rbm: RBM, clamped: Clamped, field: Array, steps: int) -> Array:
    def climb(_: int, field: Array) -> Array:
        return rbm.visible_field(rbm.hidden_given(clamped.mean(field)))

    return jax.lax.fori_loop(0, steps, climb, jnp.broadcast_to(field, clamped.values.shape))


@jax.jit
def _broad(rbm: RBM, clamped: Clamped, known: Array, usual: Array) -> tuple[Array, Array, Array]:
    """The more of a row is known, the closer it lies to what those cells suggest."""
    trust, zeros = known.mean(-1, keepdims=True), jnp.zeros((1, len(known)))
    return (trust * _NARROW * _climbed(rbm, clamped, usual, 1) + (1 - trust) * _BROAD * usual)[None], zeros, zeros


@jax.jit
def _at_modes(rbm: RBM, clamped: Clamped, known: Array, usual: Array, modes: Array) -> tuple[Array, Array, Array]:
    own = _climbed(rbm, clamped, usual, _CLIMBS)
    fields = jnp.concatenate([own[None], jnp.broadcast_to(jnp.nan_to_num(modes)[:, None], (len(modes), *own.shape))])
    log_masses = jax.lax.map(lambda field: _log_mass(rbm, clamped, known, field), fields)
    log_masses = jnp.where(jnp.append(False, jnp.isnan(modes[:, 0]))[:, None], -jnp.inf, log_masses)
    log_sums = (~known * rbm.visible_units.column_log_partitions(_NARROW * fields)).sum(-1)
    return _NARROW * fields, jax.nn.log_softmax(_EVENNESS * log_masses, axis=0), log_sums


@jax.jit
def _searched(key: Array, rbm: RBM, clamped: Clamped, usual: Array) -> tuple[Array, Array, Array]:
    """The ends of climbs with no cell held: their visible fields, their hidden means, and their log masses."""
    units, from_rows = rbm.visible_units, _climbed(rbm, clamped, usual, _CLIMBS)
    # A narrow mode, which no noise leads to, may be the work of one hidden unit.
    hidden = jnp.concatenate([rbm.hidden_units.noise(key, (_SEARCHES, rbm.hidden)), jnp.eye(rbm.hidden)])
    fields = jnp.concatenate([from_rows, rbm.visible_field(hidden)])
    free = Clamped(jnp.zeros(fields.shape, bool), fields, units)
    fields, known = _climbed(rbm, free, fields, 3 * _CLIMBS), jnp.zeros(units.columns(rbm.visible), bool)
    return fields, rbm.hidden_given(units.mean(fields)), _log_mass(rbm, free, known, fields)
