"""Rows from the model itself, which no slowly mixing chain has to find."""

from collections.abc import Iterator

import numpy as np

from rbmjax._core.random import next_key, seed_key
from rbmjax.likelihood.ais import AIS
from rbmjax.likelihood.annealing import annealed_samples, model_marginals
from rbmjax.likelihood.estimate import Estimate
from rbmjax.likelihood.exact import exact_sample_blocks, exact_samples, is_enumerable
from rbmjax.likelihood.scouts import settled_rows
from rbmjax.likelihood.weights import Weighted
from rbmjax.model import RBM

_KINDS = {"exact": "exact draws", "proposal": "resampled from a learned proposal", "ais": "resampled from AIS chains"}
_BLOCK = 512
# Weighted draws behind each row: the effective number to aim at, and the most in all.
_EFFECTIVE_PER_ROW, _MOST_PER_ROW = 2, 16
_ANNEALING_STEPS = 3000
# Annealing costs this many units per step at most, beyond the first hundred chains.
_ANNEALED_UNITS = 300_000


def kind_of_draws(estimate: Estimate) -> str:
    return _KINDS[estimate.evaluation.log_z_method]


def draw_blocks(estimate: Estimate, count: int, seed: int) -> Iterator[np.ndarray]:
    """`count` rows, a block at a time. Each block is resampled from annealed draws of its own, then moved apart."""
    if (annealer := estimate.annealer) is None:
        yield from exact_sample_blocks(estimate.rbm, count, seed)
        return
    generator, size = np.random.default_rng([seed, 2]), min(count, _BLOCK)
    # An AIS chain is far dearer, and more draws would not mend an unreliable estimate.
    most = size * (1 if isinstance(annealer, AIS) or not estimate.evaluation.reliable else _MOST_PER_ROW)
    for first in range(0, count, size):
        weighted = annealer.more_rows() if first else annealer.rows
        while weighted.effective_size < _EFFECTIVE_PER_ROW * size and len(weighted.states) < most:
            weighted += annealer.more_rows()
        yield _unweighted(estimate, weighted, size, generator)[: count - first]


def rows_at_hand(estimate: Estimate, least: int, most: int, seed: int) -> np.ndarray:
    """As many rows as the estimate's own draws are worth, within these limits. They cost no further annealing."""
    if estimate.annealer is None:
        return exact_samples(estimate.rbm, most, seed)
    weighted = estimate.annealer.rows
    count = int(np.clip(weighted.effective_size, least, most))
    return _unweighted(estimate, weighted, count, np.random.default_rng([seed, 2]))


def _unweighted(estimate: Estimate, weighted: Weighted, count: int, generator: np.random.Generator) -> np.ndarray:
    return settled_rows(next_key(generator), estimate.rbm, weighted.resampled(generator, count))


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
