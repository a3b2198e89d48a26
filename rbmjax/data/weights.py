"""How much each row counts."""

import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.rows import checked_weights, row_blocks
from rbmjax.errors import InputError
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical

_SIMILAR_SHARE = 0.8


def weights_of(rows: np.ndarray, units: Units, asked: ArrayLike | str) -> np.ndarray:
    if not isinstance(asked, str):
        return checked_weights(asked, len(rows))
    if asked != "similarity":
        raise InputError(f"``row_weights`` must be numbers or 'similarity', not {asked!r}.")
    if not units.is_discrete:
        raise InputError("``row_weights='similarity'`` counts equal cells, which real values do not have.")
    return similarity_weights(rows, units)


def weights_by_similarity(splits: dict[str, np.ndarray], units: Units) -> dict[str, np.ndarray]:
    """Counted over all splits together, since a small one alone would find fewer neighbours."""
    weights = weights_of(np.concatenate(list(splits.values())), units, "similarity")
    return dict(zip(splits, np.split(weights, np.cumsum([len(rows) for rows in splits.values()])), strict=False))


def similarity_weights(rows: np.ndarray, units: Units) -> np.ndarray:
    """1 over the number of rows that agree with each in 80% of the columns or more, itself included."""
    distinct, inverse, counts = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    is_on = units.features(distinct) > 0
    one_hot = (is_on if isinstance(units, Categorical) else np.hstack([is_on, ~is_on])).astype(np.float32)
    least = np.ceil(_SIMILAR_SHARE * rows.shape[1] - 1e-9)
    neighbours = [(block @ one_hot.T >= least) @ counts for block in row_blocks(one_hot, len(one_hot) // 4)]
    return 1 / np.concatenate(neighbours)[inverse.ravel()]


def resampled(rows: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """`count` rows that stand for the weighted ones, shuffled. Evenly spaced picks add the least noise."""
    places = np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count * weights.sum())
    return rows[np.random.default_rng(0).permutation(places)]
