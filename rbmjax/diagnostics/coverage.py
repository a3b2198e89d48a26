"""How chains and models share themselves among the clusters of the data."""

import warnings

import numpy as np

from rbmjax.data.dataset import Modes
from rbmjax.likelihood.draws import draw_blocks
from rbmjax.likelihood.estimate import Estimate

_CLUSTERS = 5
# A cluster counts as lost only if at least so many chains belong in it.
_LEAST_EXPECTED = 8
_EXACT_DRAWS, _RESAMPLED_DRAWS = 100_000, 2000


class Coverage:
    """The data, cut into a few clusters by k-means."""

    def __init__(self, rows: np.ndarray) -> None:
        from scipy.cluster.vq import kmeans2

        distinct = np.unique(rows, axis=0).astype(np.float32)
        starts = np.random.default_rng(0).permutation(distinct)[:_CLUSTERS]
        with warnings.catch_warnings(action="ignore"):  # A cluster that ends empty does no harm.
            self._centres = kmeans2(rows.astype(np.float32), starts, minit="matrix")[0]
        self._shares = self._counts(rows) / len(rows)

    def lost_share(self, chains: np.ndarray) -> float:
        """The share of the data that lies in clusters without a chain."""
        is_lost = (self._counts(chains) == 0) & (self._shares * len(chains) >= _LEAST_EXPECTED)
        return float(self._shares[is_lost].sum())

    def misplaced_share(self, rows: np.ndarray) -> float:
        """The total variation between the clusters' shares of `rows` and of the data."""
        return float(np.abs(self._counts(rows) / len(rows) - self._shares).sum() / 2)

    def _counts(self, rows: np.ndarray) -> np.ndarray:
        closeness = rows.astype(np.float32) @ self._centres.T - (self._centres**2).sum(1) / 2
        return np.bincount(closeness.argmax(1), minlength=len(self._centres))


def mode_weights(estimate: Estimate, modes: Modes, seed: int) -> np.ndarray | None:
    """The model's probability of lying nearest to each centre, or None if `estimate` is not reliable.

    Standard errors are under 0.002 from exact draws, and under 0.02 from resampled ones.
    """
    if not estimate.evaluation.reliable:
        return None
    count = _EXACT_DRAWS if estimate.schedule is None else _RESAMPLED_DRAWS
    nearest = np.concatenate([modes.nearest(rows) for rows in draw_blocks(estimate, count, seed)])
    return np.bincount(nearest, minlength=len(modes.weights)) / count
