"""How a model shares its probability among known modes."""

import numpy as np

from rbmjax.data.dataset import Modes
from rbmjax.likelihood.draws import draw_blocks
from rbmjax.likelihood.estimate import Estimate

_EXACT_DRAWS, _RESAMPLED_DRAWS = 100_000, 2000


def mode_weights(estimate: Estimate, modes: Modes, seed: int) -> np.ndarray | None:
    """The model's probability of lying nearest to each centre, or None if `estimate` is not reliable.

    Standard errors are under 0.002 from exact draws, and under 0.02 from resampled ones.
    """
    if not estimate.evaluation.reliable:
        return None
    count = _EXACT_DRAWS if estimate.annealer is None else _RESAMPLED_DRAWS
    nearest = np.concatenate([modes.nearest(rows) for rows in draw_blocks(estimate, count, seed)])
    return np.bincount(nearest, minlength=len(modes.weights)) / count
