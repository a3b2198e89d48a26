"""Chains for the unknown cells of rows, weighted as in annealed importance sampling (Neal 2001).

Where the known cells leave several modes open, a Gibbs chain stays in the one that it falls into, however small that
is. So the unknown cells start as independent units with the field `base`, and the hidden layer at first feels only
their means m. The known cells act in full all along. With β going from 0 to 1,

    log p*(v, h) = (base + β (b - base))·v + c·h + (m + β (v - m))ᵀWh.
"""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from rbmjax._core.random import next_key
from rbmjax._core.rows import known_cells
from rbmjax.kernels.base import HasRows, Kernel
from rbmjax.kernels.running import advance_chains
from rbmjax.missing.enumerated import UNIT_WORK, Block, clamped_rows, even_blocks
from rbmjax.missing.starts import log_sum_at_start, modes_of, starts_for
from rbmjax.model import RBM
from rbmjax.units.clamped import Clamped

_STEPS_PER_READING = 3
_STAGES_PER_ROOT = 8
_TRIAL_CHAINS = 4
_BLOCK_CELLS, _BLOCK_CHAINS = 2**19, 1024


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


@dataclasses.dataclass
class Annealer:
    """Runs chains for some of the `rows`. With a `kernel` they go on at β = 1, to find their units' means."""

    rbm: RBM
    rows: np.ndarray
    usual: Array
    generator: np.random.Generator
    kernel: Kernel | None = None
    modes: np.ndarray | None = None

    def blocks(self, numbers: np.ndarray, chains: int) -> list[Block]:
        """Without a kernel, any power of two of `chains` makes blocks of one size, which share a compiled program."""
        copies = self.kernel.sweeps if self.kernel else 1
        room = min(_BLOCK_CELLS / copies / (self.rbm.visible + self.rbm.hidden), _BLOCK_CHAINS)
        size = max(2 ** int(np.log2(max(room, 1))) // chains, 1)
        return even_blocks(numbers, min(size, len(numbers)) if self.kernel else size)

    def choose_starts(self, numbers: np.ndarray) -> None:
        """Try both kinds on a spread of these rows. Estimates err low on average, so the higher ones are the better."""
        trial, totals = dataclasses.replace(self, kernel=None), []
        count = len(trial.blocks(numbers[:1], _TRIAL_CHAINS)[0][1])
        spread = numbers[np.arange(count) * len(numbers) // count]
        stages = int(fewest_stages(np.isnan(self.rows[spread]).sum(1).mean()))
        kinds = None, modes_of(self.rbm, self.rows[numbers], self.usual, self.generator)
        for modes in kinds:
            found = dataclasses.replace(trial, modes=modes).run((spread, spread), _TRIAL_CHAINS, stages)
            totals.append(logsumexp(found.log_weights, axis=0).sum())
        self.modes = kinds[np.argmax(totals)]

    def run(self, block: Block, chains: int, stages: int) -> Annealed:
        (own, padded), units = block, self.rbm.visible_units
        starts, shape = starts_for(self.rbm, self.rows[padded], self.usual, self.modes), (chains, len(padded))
        # Even spacing makes means less noisy. The error and bias of a mean weight are judged from independent chains.
        spaced = (np.arange(chains)[:, None] + self.generator.random(len(padded))) / chains
        parts = starts.picked(spaced if self.kernel else self.generator.random(shape))
        base, rows = np.concatenate(starts.fields[parts, np.arange(len(padded))]), self.rows[np.tile(padded, chains)]
        arguments = self.kernel, self.rbm, clamped_rows(units, rows), known_cells(rows), base, stages
        outcome = _annealed(next_key(self.generator), *arguments)
        log_weights, unknown_features, ends, means = (np.asarray(x).reshape(*shape, -1) for x in outcome)
        if self.modes is not None:
            log_weights = log_weights + starts.log_claims(parts, unknown_features)[..., None]
        return Annealed(own, *(x[:, : len(own)] for x in (log_weights, ends, means)))


@jax.jit
def _annealed(
    key: Array, kernel: Kernel | None, rbm: RBM, clamped: Clamped, known: Array, base: Array, stages: int
) -> tuple[Array, ...]:
    """Each chain's log weight, its unknown cells' features on reaching β = 1, its last row, and its means.

    The mean weight is exp(-F) of the known cells.
    """
    units, hidden = rbm.visible_units, rbm.hidden_units
    start_key, stage_key, reading_key = jax.random.split(key, 3)
    first_field = rbm.hidden_field(clamped.mean(base))

    def cool(stage: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        (v, log_weight), keys = carry, jax.random.split(jax.random.fold_in(stage_key, stage))
        beta, pull = (stage + 1) / stages, rbm.hidden_field(v) - first_field
        field = first_field + beta * pull
        log_weight += hidden.log_partition(field) - hidden.log_partition(field - pull / stages)
        log_weight += (units.features(v) * (rbm.b - base)).sum(-1) / stages
        visible_field = base + beta * (rbm.visible_field(hidden.sample(keys[0], field)) - base)
        return clamped.sample(keys[1], visible_field), log_weight

    start = clamped.sample(start_key, base), log_sum_at_start(rbm, clamped, known, base)
    v, log_weight = jax.lax.fori_loop(0, stages, cool, start)
    unknown_features, means = ~clamped.known * units.features(v), jnp.zeros((len(v), 1))
    if kernel is not None:
        v, means = _read(reading_key, kernel, rbm.replace(visible_units=clamped), v, stages)
    return log_weight, unknown_features, units.rows(v), means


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
