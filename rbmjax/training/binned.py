"""What the training of a mixed table adds, since its bins are ordered and some of its values are rare."""

from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax._core.pytree import PyTree
from rbmjax.data.dataset import Dataset
from rbmjax.schema.mixed import Mixed

# Chosen on validation rows and on hidden cells: see docs/tables.md.
_SMOOTHNESS, _FEWEST_ROWS = 10, 100
_COMMON_SHARE, _FEW_ROWS = 0.03, 10
_PENALTY_OF_BINS = 0.2
_MOST_UPDATES = 30_000
_SECOND_DIFFERENCE = np.array([[1], [-2], [1]], np.float32)


class Binned(PyTree):
    """Each of the `triples` is the units of three neighbouring bins. The loss gains `smoothness` / 2 times the squared
    second difference of their weights, so on few rows a number acts almost linearly, and on many in any way.

    A value in one row of a thousand has a thousandth of the gradient. The natural step makes up for that by `boosts`.
    """

    triples: Array
    smoothness: Array
    boosts: Array

    @classmethod
    def of(cls, data: Dataset) -> Self | None:
        if not isinstance(coding := data.schema.coding, Mixed):
            return None
        starts, rows = coding.layer(data.schema.width).starts, len(data.train)
        chains = [starts[column] + bins.neighbours for column, bins in coding.bins.items()]
        triples = np.array([chain[n : n + 3] for chain in chains for n in range(len(chain) - 2)], np.int32)
        boosts = np.sqrt(np.maximum(_COMMON_SHARE / (data.marginals + _FEW_ROWS / rows), 1))
        smoothness = jnp.float32(_SMOOTHNESS / max(rows, _FEWEST_ROWS))
        return cls(jnp.asarray(triples.reshape(-1, 3)), smoothness, jnp.asarray(boosts[:, None], jnp.float32))

    def pull(self, W: Array) -> Array:
        """The gradient of that penalty."""
        bends = (_SECOND_DIFFERENCE * W[self.triples]).sum(1, keepdims=True)
        return jnp.zeros_like(W).at[self.triples].add(self.smoothness * _SECOND_DIFFERENCE * bends)


def auto_updates(data: Dataset, usual: int) -> int:
    """A long mixed table has more to teach, and gets up to one update for each row."""
    is_mixed = isinstance(data.schema.coding, Mixed)
    return int(np.clip(round(len(data.train), -4), usual, _MOST_UPDATES)) if is_mixed else usual


def penalty_share(data: Dataset) -> float:
    """Of the usual `l1_squared`. Bins have the other penalty, so it falls with their share of the units."""
    bins = getattr(data.schema.coding, "bins", {}).values()
    return _PENALTY_OF_BINS ** (sum(own.size for own in bins) / len(data.marginals))
