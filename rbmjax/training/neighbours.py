"""A first model whose hidden units each watch a few columns that go together."""

import numpy as np

from rbmjax.model import RBM

_NEIGHBOURS = 5
_WEIGHT = 1.5
_MOST_ROWS = 10_000


def with_neighbours(rbm: RBM, rows: np.ndarray) -> RBM:
    """Tie each hidden unit of a binary `rbm` to one column, the most variable first, and to those most like it."""
    sample = np.asarray(rbm.visible_units.known_features(rows[:: -(-len(rows) // _MOST_ROWS)]), np.float32)
    means, spreads = sample.mean(0), sample.std(0)
    standard = (sample - means) / np.where(spreads > 0, spreads, 1)
    centres = np.resize(np.argsort(-spreads, kind="stable"), rbm.hidden)
    alike = standard.T @ standard[:, centres]

    nearest = np.argsort(-np.abs(alike), axis=0, kind="stable")[:_NEIGHBOURS]
    units = np.arange(rbm.hidden)
    ties = np.zeros_like(alike)
    ties[nearest, units] = _WEIGHT * np.sign(alike[nearest, units])
    # The biases cancel the ties' mean fields, with each hidden unit on half of the time.
    return rbm.replace(W=rbm.W + ties, b=rbm.b - ties.sum(1) / 2, c=rbm.c - means @ ties)
