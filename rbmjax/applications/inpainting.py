"""The missing visible units given the rest.

Where the known cells leave several modes open, a Gibbs chain stays in the one that it falls into, however small
that is. So a small hidden layer is summed out. Otherwise chains are annealed from independent units, and weighted as
in annealed importance sampling (Neal 2001). Rows whose chains disagree are done again with more and slower ones.
"""

import dataclasses
import math
from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike
from scipy.special import softmax

from rbmjax._core.numerics import contract
from rbmjax._core.progress import progress_bar
from rbmjax._core.random import seed_key
from rbmjax.errors import InputError, Message, whole_number
from rbmjax.generation import prepared_kernel
from rbmjax.kernels.base import HasRows, Kernel
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.kernels.running import advance_chains
from rbmjax.model import RBM, as_given_to, checked_model, in_table_units, marginals_for, schema_of
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical
from rbmjax.units.clamped import Clamped

_BLOCK_CELLS, _EXACT_CELLS = 2**20, 2**24
_STEPS_PER_READING = 4
# Each round's chains for a row, and its multiple of `steps`. A round has fewer chains where they would use a weight
# more than `_ROUND_WORK` times in all. A unit's draw costs about as much as `_UNIT_WORK` weights.
_ROUNDS, _ROUND_WORK, _UNIT_WORK = ((64, 1), (512, 2), (2048, 4)), 2e11, 50
_WANTED_ERROR, _DOUBTFUL_DISAGREEMENT = 0.02, 0.05


@dataclasses.dataclass(frozen=True)
class Inpainting:
    """`probabilities` are (rows, visible), and `draws` (draws, rows, columns). Both keep the known cells.

    A categorical column has a probability for each of its values. For spins and real values, these are means.
    `filled` holds the rows with each gap's most probable value, or with its mean if it is real.

    `disagreement` is the root mean square standard error of the missing cells' probabilities, from the spread of a
    row's chains and of their weights. It is 0 where they are exact, and None if no cell is missing.
    """

    probabilities: np.ndarray
    draws: np.ndarray
    disagreement: float | None
    filled: np.ndarray | None = None

    @property
    def warning(self) -> Message | None:
        if (self.disagreement or 0) <= _DOUBTFUL_DISAGREEMENT:
            return None
        return Message(
            f"A row's chains disagree, so probabilities are only good to about ±{self.disagreement:.2f}. "
            "Raise ``steps``, which helps a large model most, or else ``draws``."
        )


def best_guess(units: Units, means: np.ndarray) -> np.ndarray:
    """The rows that these `means` of the states point to."""
    if not units.is_discrete:
        return means
    return np.asarray(units.rows(units.most_likely(means - np.mean(units.span))))  # type: ignore[arg-type]


def fill_error(units: Units, filled: np.ndarray, truth: np.ndarray, known: np.ndarray) -> float:
    """The share of the missing cells that are wrong or, if real, their root mean square error in deviations."""
    if units.is_discrete:
        return float((filled != truth)[~known].mean())
    return float(np.sqrt(((units.features(filled) - units.features(truth))[~known] ** 2).mean()))


def inpaint(
    rbm: RBM,
    data: ArrayLike,
    known: ArrayLike | None = None,
    kernel: Kernel | None = None,
    *,
    draws: int = 4,
    steps: int = 200,
    marginals: ArrayLike | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Inpainting:
    """Sample the missing cells of each row, with its known cells clamped.

    Args:
        rbm: The model.
        data: A table of the kind that the model was trained on.
        known: True where a cell is known, in the shape of the data or of one row. By default, where it is not missing.
        kernel: What moves the chains once they are annealed: Gibbs (the default), Flip, or tempering around either.
        draws: How many draws of each row to return. A row gets at least so many chains.
        steps: Of a chain in the first round. Half of them anneal it, and the probabilities average over the rest.
        marginals: The data's column means, which missing cells start from.
        seed: Of every random draw.
        progress: Show a progress bar.
    """
    rbm, draws, steps = checked_model(rbm), whole_number("draws", draws, 1), whole_number("steps", steps, 2)
    units, kernel = rbm.visible_units, prepared_kernel(kernel or Gibbs(), rbm, marginals, seed)
    rows, known = schema_of(rbm).encode_with_gaps(as_given_to(rbm, data), known)
    task = _Task(rbm, rows, known, draws, seed, progress)
    if not kernel.supports(rbm.replace(visible_units=task.clamped(np.zeros(1, int)))):
        raise InputError(f"{type(kernel).__name__} cannot hold known units fixed. Use Gibbs, Flip or tempering.")
    # Halfway to the data's means. From the means themselves, few chains find a small cluster.
    base = jnp.zeros(rbm.visible) if marginals is None else units.field_for(marginals_for(rbm, marginals)) / 2

    doubtful, earlier_chains = np.flatnonzero(~known.all(1)), 0
    if type(kernel) is Gibbs and rbm.hidden_units.count(rbm.hidden) <= _EXACT_CELLS // rbm.visible:
        task.solve(doubtful)
        doubtful = doubtful[:0]
    work = kernel.sweeps * steps * (rbm.W.size + _UNIT_WORK * (rbm.visible + rbm.hidden))
    for most, slowness in _ROUNDS:
        chains = max(draws, 4, int(min(most, _ROUND_WORK / (work * slowness * max(len(doubtful), 1)))))
        if chains <= earlier_chains or not len(doubtful):
            break
        task.anneal(doubtful, kernel, base, chains, steps * slowness)
        doubtful, earlier_chains = np.flatnonzero(task.variances.max(1) > _WANTED_ERROR**2), chains
    disagreement = None if known.all() else float(np.sqrt(task.variances.sum() / (~known).sum()))
    means = in_table_units(rbm, task.means)
    return Inpainting(means, in_table_units(rbm, task.draws), disagreement, best_guess(units, means))


class _Task:
    """Rows to fill, and the answer so far: each unit's mean, the variance of that estimate, and draws."""

    def __init__(self, rbm: RBM, rows: np.ndarray, known: np.ndarray, draws: int, seed: int, progress: bool) -> None:
        self.rbm, self.rows, self.known, self.progress = rbm, rows, known, progress
        self.means, self.draws = np.array(rbm.visible_units.states(rows)), np.repeat(rows[None], draws, axis=0)
        self.variances, self.key = np.zeros_like(self.means), seed_key(seed)

    def clamped(self, numbers: np.ndarray) -> Clamped:
        units, known = self.rbm.visible_units, self.known[numbers]
        known = known[:, units.sites] if isinstance(units, Categorical) else known
        return Clamped(jnp.asarray(known), units.states(self.rows[numbers]), units)

    def solve(self, numbers: np.ndarray) -> None:
        states = int(self.rbm.hidden_units.count(self.rbm.hidden))
        for key, own, padded in self._blocks(numbers, (states + len(self.draws) * self.rbm.visible) // 16):
            means, draws = _solved(key, self.rbm, self.clamped(padded), self.known[padded], len(self.draws))
            self.means[own], self.draws[:, own] = np.asarray(means)[: len(own)], np.asarray(draws)[:, : len(own)]

    def anneal(self, numbers: np.ndarray, kernel: Kernel, base: Array, chains: int, steps: int) -> None:
        rbm, count = self.rbm, len(self.draws)
        for key, own, padded in self._blocks(numbers, chains * kernel.sweeps * (rbm.visible + rbm.hidden)):
            outcome = _annealed(key, kernel, rbm, self.clamped(np.tile(padded, chains)), base, steps)
            means, ends, log_weights = (np.asarray(x).reshape(chains, len(padded), -1)[:, : len(own)] for x in outcome)
            weights, features = _steadied(log_weights), rbm.visible_units.features(means)
            is_known = np.asarray(self.clamped(own).known)
            self.means[own] = np.where(is_known, means[0], (weights * means).sum(0))
            spread = (weights * (features - (weights * features).sum(0)) ** 2).sum(0)
            self.variances[own] = spread / np.maximum(_effective_size(log_weights) - 1, 1)
            # Evenly spaced picks repeat the fewest chains.
            marks = (np.arange(count)[:, None] + np.asarray(jax.random.uniform(key, (len(own),)))) / count
            totals = weights[:-1, :, 0].cumsum(0)
            picks = np.column_stack(
                [np.searchsorted(total, mark) for total, mark in zip(totals.T, marks.T, strict=True)]
            )
            self.draws[:, own] = ends[picks, np.arange(len(own))]

    def _blocks(self, numbers: np.ndarray, cells: float) -> Iterator[tuple[Array, np.ndarray, np.ndarray]]:
        """A key and some `numbers`, whose rows take so many `cells` each. Padded, they compile nothing new."""
        parts = np.array_split(numbers, min(len(numbers), math.ceil(len(numbers) * cells / _BLOCK_CELLS)) or 1)
        for own in progress_bar("Inpainting", self.progress, parts if len(numbers) else [], unit="block"):
            self.key, key = jax.random.split(self.key)
            yield key, own, np.resize(own, len(parts[0]))


def _effective_size(log_weights: np.ndarray) -> np.ndarray:
    return 1 / (softmax(log_weights.astype(np.float64), axis=0) ** 2).sum(0)


def _steadied(log_weights: np.ndarray) -> np.ndarray:
    """Each row's weights, flattened where one or two chains would have them all. Such a row counts as doubtful."""
    while (is_lopsided := _effective_size(log_weights) < min(0.75 * len(log_weights), 4)).any():
        log_weights = np.where(is_lopsided, log_weights / 2, log_weights)
    return softmax(log_weights.astype(np.float64), axis=0)


@partial(jax.jit, static_argnames="draws")
def _solved(key: Array, rbm: RBM, clamped: Clamped, known: Array, draws: int) -> tuple[Array, Array]:
    """The means and draws, from p(h | the known cells) for every h."""
    units, hidden = rbm.visible_units, rbm.hidden_units
    h = hidden.numbered(jnp.arange(hidden.count(rbm.hidden)), rbm.hidden)
    field = rbm.visible_field(h)
    # What summing a column out adds to log p(h), up to a constant.
    if isinstance(units, Categorical):
        log_sums = jax.nn.logsumexp(units.by_site(field, -jnp.inf), axis=-1)
    elif units.is_discrete:
        log_sums = units.log_partition(field[..., None])
    else:
        log_sums = field * units.features(units.mean(field)) / 2
    evidence = contract(clamped.known * units.features(clamped.values), field, right_axis=1)
    log_p = evidence + contract(1.0 - known, log_sums, right_axis=1) + contract(h, rbm.c)
    shares, (hidden_key, visible_key) = jax.nn.softmax(log_p), jax.random.split(key)
    picks = jax.vmap(lambda key, p: jax.random.choice(key, len(h), (draws,), p=p), out_axes=1)(
        jax.random.split(hidden_key, len(shares)), shares
    )
    return clamped.held(contract(shares, units.mean(field))), units.rows(clamped.sample(visible_key, field[picks]))


@jax.jit
def _annealed(key: Array, kernel: Kernel, rbm: RBM, clamped: Clamped, base: Array, steps: int) -> tuple[Array, ...]:
    """Each chain's mean of the units, its last row and the logarithm of its weight."""
    rbm, hidden, stages = rbm.replace(visible_units=clamped), rbm.hidden_units, steps // 2
    start_key, stage_key, init_key, run_key, reading_key = jax.random.split(key, 5)

    def cool(stage: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        (v, log_weight), before, beta = carry, stage / stages, (stage + 1) / stages
        field, keys = rbm.hidden_field(v), jax.random.split(jax.random.fold_in(stage_key, stage))
        gain = hidden.log_partition(beta * field) - hidden.log_partition(before * field)
        gain += clamped.weighted(v, rbm.b - base) / stages
        return rbm.tempered(beta, base).sample_visible(keys[0], hidden.sample(keys[1], beta * field)), log_weight + gain

    v = clamped.sample(start_key, jnp.broadcast_to(base, clamped.values.shape))
    v, log_weight = jax.lax.fori_loop(0, stages, cool, (v, jnp.zeros(len(v))))

    def read(number: Array, carry: tuple[HasRows, Array]) -> tuple[HasRows, Array]:
        first = number * _STEPS_PER_READING
        state = advance_chains(run_key, kernel, rbm, carry[0], first, first + _STEPS_PER_READING, 0)
        mean = rbm.visible_given(rbm.sample_hidden(jax.random.fold_in(reading_key, number), state.v))
        return state, carry[1] + (mean - carry[1]) / (number + 1)

    readings = jnp.maximum(1, stages // _STEPS_PER_READING)
    state, mean = jax.lax.fori_loop(0, readings, read, (kernel.init(init_key, rbm, v), jnp.zeros_like(v)))
    return clamped.held(mean), clamped.free.rows(state.v), log_weight
