"""The unknown cells of rows given the known ones: their probabilities, and draws of them.

They are exact where that is affordable. Other rows get annealed chains, and those whose chains disagree are done again
with more and slower ones.
"""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from rbmjax._core.progress import progress_bar
from rbmjax._core.rows import has_gaps, known_cells
from rbmjax.errors import Message, checked_seed
from rbmjax.kernels.base import Kernel
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.missing.annealed import Annealed, Annealer, fewest_stages, sweep_work
from rbmjax.missing.enumerated import exact_ways, solved
from rbmjax.missing.starts import usual_field
from rbmjax.model import RBM, checked_model
from rbmjax.schema.schema import Rows
from rbmjax.units.base import Units

# Each round's chains for a row, and its multiple of `steps`. A round has fewer chains where it would exceed this work.
_ROUNDS, _ROUND_WORK = ((64, 1), (512, 2), (2048, 4)), 1e11
_FEWEST_CHAINS, _ENOUGH_CHAINS, _ENOUGH_STEPS = 4, 16, 200
_WANTED_ERROR, _DOUBTFUL_DISAGREEMENT = 0.02, 0.05


@dataclasses.dataclass(frozen=True)
class Conditionals:
    """`means` are (rows, visible), and `draws` (draws, rows, columns). Both keep the known cells.

    `errors` holds the largest standard error among each row's means, from the spread of its chains and of their
    weights. `disagreement` is the root mean square for a missing cell. Both are 0 where the answer is exact.
    """

    means: np.ndarray
    draws: np.ndarray
    errors: np.ndarray
    disagreement: float | None

    @property
    def warning(self) -> Message | None:
        return warning_about(self.disagreement, "Fewer rows at a time get more chains each.")


def warning_about(disagreement: float | None, remedy: str) -> Message | None:
    if (disagreement or 0) <= _DOUBTFUL_DISAGREEMENT:
        return None
    return Message(f"A row's chains disagree, so probabilities are only good to about ±{disagreement:.2f}. {remedy}")


def conditionals(
    rbm: RBM,
    rows: np.ndarray,
    draws: int = 1,
    *,
    kernel: Kernel | None = None,
    steps: int | None = None,
    marginals: ArrayLike | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Conditionals:
    """For the model's own `rows`, with NaN in each unknown cell. The other arguments are those of `inpaint`."""
    rbm, rows, kernel = checked_model(rbm), np.asarray(rows), kernel or Gibbs()
    known, generator = known_cells(rows), _generator(seed)
    answers, doubtful = _Answers(rbm.visible_units, rows, draws), np.flatnonzero(~known.all(1))
    if not len(doubtful):
        return Conditionals(answers.means, answers.draws, answers.errors, None)

    unknown = (~known).sum(1)
    if type(kernel) is Gibbs:
        least = sweep_work(rbm) * _FEWEST_CHAINS * (steps or 2 * fewest_stages(unknown[doubtful].mean()))
        ways = exact_ways(rbm, known, float(max(_ROUND_WORK / len(doubtful), least)), any_hidden=True)
        for block in solved(rbm, rows, ways, draws, generator):
            answers.means[block.numbers], answers.draws[:, block.numbers] = block.means, block.draws
        doubtful = doubtful[~np.logical_or(*ways)[doubtful]]

    annealer, earlier_chains = Annealer(rbm, rows, usual_field(rbm, rows, marginals), generator, kernel), 0
    for most, slowness in _ROUNDS:
        if not len(doubtful):
            break
        affordable = _ROUND_WORK / (len(doubtful) * kernel.sweeps * sweep_work(rbm))
        enough = min(affordable / _ENOUGH_CHAINS, _ENOUGH_STEPS)
        steps = steps or int(max(enough, 2 * fewest_stages(unknown[doubtful].mean())))
        chains = max(draws, _FEWEST_CHAINS, int(min(most, affordable / (steps * slowness))))
        if chains <= earlier_chains:
            break
        if not earlier_chains:
            annealer.choose_starts(doubtful)
        for numbers in progress_bar("Filling in", progress, annealer.blocks(doubtful, chains), unit="block"):
            answers.take(annealer.run(numbers, chains, steps * slowness // 2), generator)
        doubtful, earlier_chains = np.flatnonzero(answers.errors > _WANTED_ERROR), chains
    disagreement = float(np.sqrt(answers.variances.sum() / unknown.sum()))
    return Conditionals(answers.means, answers.draws, answers.errors, disagreement)


def completed(rbm: RBM, rows: np.ndarray, seed: int = 0) -> np.ndarray:
    """`rows` with one quick, rough draw in each missing cell, for where rows only start chains or are shown."""
    if not has_gaps(rows):
        return rows
    units, unknown = rbm.visible_units, (~known_cells(rows)).sum(1)
    annealer = Annealer(rbm, np.asarray(rows), usual_field(rbm, rows, None), _generator(seed))
    whole = units.with_placeholders(rows)
    for numbers in annealer.blocks(np.flatnonzero(unknown), 1):
        whole[numbers[0]] = annealer.run(numbers, 1, int(fewest_stages(unknown[numbers[0]].mean()))).ends[0]
    return Rows.of(whole, rows.schema) if isinstance(rows, Rows) else whole


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(checked_seed(seed) % 2**32)


class _Answers:
    """The answer so far for each row: its units' means, their summed `variances` and largest error, and draws."""

    def __init__(self, units: Units, rows: np.ndarray, draws: int) -> None:
        whole = units.with_placeholders(rows)
        self.means = np.array(units.features(whole) if units.is_discrete else whole, np.float32)
        self.units, self.draws = units, np.repeat(whole[None], draws, axis=0)
        self.variances, self.errors = np.zeros((2, len(rows)))

    def take(self, chains: Annealed, generator: np.random.Generator) -> None:
        own, log_weights, ends, means = chains
        weights = _steadied(log_weights).astype(np.float32)
        # As a change from one chain's means, so that the known cells stay exact.
        self.means[own] = means[0] + (weights * (means - means[0])).sum(0)
        deviations = self.units.features(means) - self.units.features(self.means[own])
        variances = (weights * deviations**2).sum(0) / np.maximum(_effective_size(log_weights) - 1, 1)
        self.variances[own], self.errors[own] = variances.sum(1), np.sqrt(variances.max(1))
        if count := len(self.draws):
            # Evenly spaced picks repeat the fewest chains.
            marks = (np.arange(count) + generator.random((len(own), 1))) / count
            picks = np.column_stack([*map(np.searchsorted, weights[:-1, :, 0].cumsum(0).T, marks)])
            self.draws[:, own] = ends[picks, np.arange(len(own))]


def _effective_size(log_weights: np.ndarray) -> np.ndarray:
    return 1 / (softmax(log_weights.astype(np.float64), axis=0) ** 2).sum(0)


def _steadied(log_weights: np.ndarray) -> np.ndarray:
    """Each row's weights, flattened where one or two chains would have them all. Such a row counts as doubtful."""
    while (is_lopsided := _effective_size(log_weights) < min(0.75 * len(log_weights), 4)).any():
        log_weights = np.where(is_lopsided, log_weights / 2, log_weights)
    return softmax(log_weights.astype(np.float64), axis=0)
