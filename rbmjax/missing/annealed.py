"""Chains for the unknown cells of rows, weighted as in annealed importance sampling (Neal 2001).

Where the known cells leave several modes open, a Gibbs chain stays in the one that it falls into, however small that
is. So the unknown cells start as independent units with the field `base`, and the hidden layer at first feels only
their means m. The known cells act in full all along. With β going from 0 to 1,

    log p*(v, h) = (base + β (b - base))·v + c·h + (m + β (v - m))ᵀWh.
"""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax._core.random import next_key
from rbmjax._core.rows import known_cells, known_weights
from rbmjax.kernels.base import HasRows, Kernel
from rbmjax.kernels.running import advance_chains
from rbmjax.missing.enumerated import UNIT_WORK, clamped_rows, even_blocks
from rbmjax.model import RBM, marginals_for
from rbmjax.units.clamped import Clamped

_STEPS_PER_READING = 3
_STAGES_PER_ROOT = 8
# The shares of two fields that make `base`. With either in full, few chains would find a small cluster.
_BROAD, _NARROW = 0.5, 0.8
_PRIOR_ROWS = 10


class Annealed(NamedTuple):
    """The rows with these `numbers`. The other fields start with the axes (chains, rows)."""

    numbers: np.ndarray
    log_weights: np.ndarray
    ends: np.ndarray
    means: np.ndarray


def sweep_work(rbm: RBM) -> int:
    return rbm.W.size + UNIT_WORK * (rbm.visible + rbm.hidden)


def fewest_stages(unknown: ArrayLike) -> np.ndarray:
    """For rows with so many `unknown` cells."""
    return _STAGES_PER_ROOT * np.sqrt(unknown)


def usual_field(rbm: RBM, rows: np.ndarray, marginals: ArrayLike | None) -> Array:
    """Of independent units with the data's means. Without those `marginals`, the `rows` give what they can."""
    units = rbm.visible_units
    if marginals is None:
        counts, even = units.per_unit(known_weights(rows)), units.features(units.mean(jnp.zeros(rbm.visible)))
        return units.field_for((counts * units.feature_means(rows) + _PRIOR_ROWS * even) / (counts + _PRIOR_ROWS))
    return units.field_for(marginals_for(rbm, marginals))


class Annealer:
    """Runs chains for some of the `rows`. With a `kernel` they go on at β = 1, to find their units' means."""

    def __init__(
        self,
        rbm: RBM,
        rows: np.ndarray,
        marginals: ArrayLike | None,
        generator: np.random.Generator,
        kernel: Kernel | None = None,
    ) -> None:
        self.rbm, self.rows, self.generator, self.kernel = rbm, rows, generator, kernel
        self._usual = usual_field(rbm, rows, marginals)

    def blocks(self, numbers: np.ndarray, chains: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        copies = chains * (self.kernel.sweeps if self.kernel else 1)
        return even_blocks(numbers, copies * (self.rbm.visible + self.rbm.hidden))

    def run(self, block: tuple[np.ndarray, np.ndarray], chains: int, stages: int) -> Annealed:
        own, rows = block[0], self.rows[np.tile(block[1], chains)]
        clamped, key = clamped_rows(self.rbm.visible_units, rows), next_key(self.generator)
        outcome = _annealed(key, self.kernel, self.rbm, clamped, known_cells(rows), self._usual, stages)
        return Annealed(own, *(np.asarray(x).reshape(chains, len(block[1]), -1)[:, : len(own)] for x in outcome))


def _base(rbm: RBM, clamped: Clamped, known: Array, usual: Array) -> Array:
    """The more of a row is known, the closer its chains start to what those cells suggest."""
    suggested, trust = rbm.visible_field(rbm.hidden_given(clamped.mean(usual))), known.mean(-1, keepdims=True)
    return trust * _NARROW * suggested + (1 - trust) * _BROAD * usual


@jax.jit
def _annealed(
    key: Array, kernel: Kernel | None, rbm: RBM, clamped: Clamped, known: Array, usual: Array, stages: int
) -> tuple[Array, Array, Array]:
    """The logarithm of each chain's weight, whose mean is exp(-F of the known cells), its last row, and its means."""
    units, hidden = rbm.visible_units, rbm.hidden_units
    start_key, stage_key, reading_key = jax.random.split(key, 3)
    base = _base(rbm, clamped, known, usual)
    first_field = rbm.hidden_field(clamped.mean(base))

    def cool(stage: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        (v, log_weight), keys = carry, jax.random.split(jax.random.fold_in(stage_key, stage))
        beta, pull = (stage + 1) / stages, rbm.hidden_field(v) - first_field
        field = first_field + beta * pull
        log_weight += hidden.log_partition(field) - hidden.log_partition(field - pull / stages)
        log_weight += (units.features(v) * (rbm.b - base)).sum(-1) / stages
        visible_field = base + beta * (rbm.visible_field(hidden.sample(keys[0], field)) - base)
        return clamped.sample(keys[1], visible_field), log_weight

    v, gain = jax.lax.fori_loop(0, stages, cool, (clamped.sample(start_key, base), jnp.zeros(len(base))))
    by_column = jnp.where(known, -units.column_potentials(v), units.column_log_partitions(base))
    first = (clamped.known * units.features(v) * base).sum(-1) + by_column.sum(-1) + hidden.log_partition(first_field)
    means = jnp.zeros((len(v), 1))
    if kernel is not None:
        v, means = _read(reading_key, kernel, rbm.replace(visible_units=clamped), v, stages)
    return first + gain, units.rows(v), means


def _read(key: Array, kernel: Kernel, rbm: RBM, v: Array, steps: int) -> tuple[Array, Array]:
    """The chains after about so many `steps` more, and their means of E[v | h] meanwhile."""
    init_key, run_key, reading_key = jax.random.split(key, 3)

    def read(number: Array, carry: tuple[HasRows, Array]) -> tuple[HasRows, Array]:
        first = number * _STEPS_PER_READING
        state = advance_chains(run_key, kernel, rbm, carry[0], first, first + _STEPS_PER_READING, 0)
        mean = rbm.visible_given(rbm.sample_hidden(jax.random.fold_in(reading_key, number), state.v))
        return state, carry[1] + (mean - carry[1]) / (number + 1)

    readings = jnp.maximum(1, steps // _STEPS_PER_READING)
    state, mean = jax.lax.fori_loop(0, readings, read, (kernel.init(init_key, rbm, v), jnp.zeros_like(v)))
    return state.v, mean
