"""Rows from the model itself, which no slowly mixing chain has to find."""

from collections.abc import Iterator

import numpy as np

from rbmjax._core.random import next_key, seed_key
from rbmjax.likelihood.annealing import annealed_samples, model_marginals
from rbmjax.likelihood.estimate import Estimate
from rbmjax.likelihood.exact import exact_sample_blocks, exact_samples, is_enumerable
from rbmjax.likelihood.paths import block_size, paths_of
from rbmjax.likelihood.scouts import settled
from rbmjax.likelihood.weights import Weighted
from rbmjax.model import RBM

_BLOCK = 1024
# Each row has one effective chain behind it, unless that takes more chains than this.
_MOST_PER_ROW = 6
# Copies of one chain part ways in these.
_PARTING_SWEEPS = 50
# About two seconds of a core, in the unit of `Path.step_cost`.
_SPARE_WORK = 2e9
_ANNEALING_STEPS = 3000
# Annealing costs this many units per step at most, beyond the first hundred chains.
_ANNEALED_UNITS = 300_000


def kind_of_draws(estimate: Estimate) -> str:
    return "resampled from annealed chains" if estimate.schedule else "exact draws"


def draw_blocks(estimate: Estimate, count: int, seed: int) -> Iterator[np.ndarray]:
    """`count` rows, a block at a time. Each block is resampled from chains of its own, on the estimate's schedule."""
    if (schedule := estimate.schedule) is None:
        yield from exact_sample_blocks(estimate.rbm, count, seed)
        return
    generator, size = np.random.default_rng([seed, 2]), -(-count // -(-count // _BLOCK))
    path = paths_of(estimate.rbm, generator)[schedule.path]
    # More chains would not mend an unreliable estimate.
    most = size * (_MOST_PER_ROW if estimate.evaluation.reliable else 1)
    for first in range(0, count, size):
        weighted = path.visible(path.forward(schedule))
        while weighted.effective_size < size and len(weighted.states) < most:
            weighted += path.visible(path.forward(schedule))
        yield _unweighted(estimate.rbm, weighted, size, generator)[: count - first]


def rows_at_hand(estimate: Estimate, least: int, most: int, seed: int) -> np.ndarray:
    """As many rows as a new estimate's own chains and a few quick ones more are worth, within these limits."""
    if estimate.states is None or (schedule := estimate.schedule) is None:
        return exact_samples(estimate.rbm, most, seed)
    generator, weighted = np.random.default_rng([seed, 2]), estimate.states
    path = paths_of(estimate.rbm, generator)[schedule.path]
    for _ in range(int(_SPARE_WORK / (block_size() * schedule.steps * path.step_cost))):
        if weighted.effective_size < most:
            weighted += path.visible(path.forward(schedule))
    count = int(np.clip(weighted.effective_size // least * least, least, most))
    return _unweighted(estimate.rbm, weighted, count, generator)


def _unweighted(rbm: RBM, weighted: Weighted, count: int, generator: np.random.Generator) -> np.ndarray:
    states = settled(next_key(generator), rbm, weighted.resampled(generator, count), _PARTING_SWEEPS)
    return np.asarray(rbm.visible_units.rows(states))


def display_samples(rbm: RBM, marginals: np.ndarray | None, count: int, seed: int) -> np.ndarray:
    """Up to `count` quick rows for a figure, when no estimate is reliable: exact for a small model, else annealed."""
    if is_enumerable(rbm):
        return exact_samples(rbm, count, seed)
    count = min(count, max(100, _ANNEALED_UNITS // (rbm.visible + rbm.hidden)))
    base = model_marginals(rbm, seed) if marginals is None else marginals
    return np.asarray(rbm.visible_units.rows(annealed_samples(seed_key(seed), rbm, base, count, _ANNEALING_STEPS)))


def display_method(rbm: RBM) -> str:
    is_exact = is_enumerable(rbm)
    return "exact draws" if is_exact else f"annealed in {_ANNEALING_STEPS:,} sweeps, unweighted and unchecked"
