"""Rows with missing cells by brute force, in float64: every completion is listed, and real cells lie on a grid."""

import itertools

import numpy as np
from scipy.special import logsumexp, softmax

from rbmjax.diagnostics.small_models import random_model
from tests.unit_oracle import UnitOracle

_GRID = np.linspace(-12, 12, 41)


class Case(UnitOracle):
    """A small model, and `rows` that each have another pattern of missing cells, from none to all."""

    def __init__(self, visible, hidden="binary", count=8):
        super().__init__(random_model(visible, hidden, 1.0))
        self.units, generator = self.rbm.visible_units, np.random.default_rng(0)
        if visible == "gaussian":
            whole = self.units.centre + generator.normal(size=(count, 3)) * self.units.scale
        else:
            whole = generator.choice(self.all_rows(), count)
        unknown = np.linspace(0, whole.shape[1], count).round()[:, None]
        order = generator.random(whole.shape).argsort(1)
        self.rows = np.where(order < unknown, np.nan, whole).astype(np.float32)

    def completions(self, row):
        """With the logarithm of the volume that each stands for."""
        if self.units.is_discrete:
            whole = self.all_rows()
            return whole[((whole == row) | np.isnan(row)).all(1)], 0.0
        grids = self.units.centre + _GRID[:, None] * self.units.scale
        options = [grid if np.isnan(cell) else [cell] for cell, grid in zip(row, grids.T, strict=True)]
        return np.array(list(itertools.product(*options))), np.log(grids[1] - grids[0])[np.isnan(row)].sum()

    def known_log_weights(self, rows, flat=None):
        return np.array([logsumexp(self.log_weights(own, flat)) + size for own, size in map(self.completions, rows)])

    def means(self):
        """Of the features."""
        listed = (self.completions(row)[0] for row in self.rows)
        return np.array([softmax(self.log_weights(own)) @ self._features(own) for own in listed])
