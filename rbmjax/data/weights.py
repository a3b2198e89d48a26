"""How much each row counts."""

import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.rows import checked_weights
from rbmjax.data.similarity import neighbour_counts
from rbmjax.errors import InputError
from rbmjax.units.base import Units

# Rows that agree at this share of their sites are relatives.
SIMILAR_SHARE = 0.8


def weights_of(rows: np.ndarray, units: Units, asked: ArrayLike | str) -> np.ndarray:
    """The numbers `asked` for or, for "similarity", 1 over the number of each row's relatives, itself included."""
    if not isinstance(asked, str):
        return checked_weights(asked, len(rows))
    if asked != "similarity":
        raise InputError(f"``row_weights`` must be numbers or 'similarity', not {asked!r}.")
    if not units.is_discrete:
        raise InputError("``row_weights='similarity'`` counts equal cells, which real values do not have.")
    return 1 / neighbour_counts(rows, SIMILAR_SHARE)


def resampled(rows: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """`count` rows that stand for the weighted ones, shuffled. Evenly spaced picks add the least noise."""
    places = np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count * weights.sum())
    return rows[np.random.default_rng(0).permutation(places)]
