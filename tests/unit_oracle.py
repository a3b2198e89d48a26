"""Any pair of layers by brute force, in NumPy float64: real units are integrated on a grid."""

import itertools

import jax
import numpy as np
from scipy.special import logsumexp

# Gauss-Legendre on each side of 0, where rectified units have their kink.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(120)
HALF_LINE, HALF_WEIGHTS = 8 * (_NODES + 1), 8 * _WEIGHTS


def _unit_grid(units, name, own, unit):
    """One unit's values, and the log of each one's measure times exp(-U)."""
    if name in ("binary", "spin"):
        return np.array([0.0 if name == "binary" else -1.0, 1.0]), np.zeros(2)
    x, weights = HALF_LINE, HALF_WEIGHTS
    if name != "relu":
        x, weights = np.append(-x, x), np.append(weights, weights)
    if name == "drelu":
        precision = np.exp(np.where(x > 0, own["log_precision_above"][unit], own["log_precision_below"][unit]))
        return x, np.log(weights) - precision * x**2 / 2 - own["kink"][unit] * np.abs(x)
    return x, np.log(weights) - np.exp(own["log_precision"][unit]) * x**2 / 2


class UnitOracle:
    """Parameters are one flat vector, in the order of the model's leaves, so that they can be differenced."""

    def __init__(self, rbm):
        self.rbm, self.leaves = rbm, jax.tree.leaves_with_path(rbm)
        self.parameters = np.concatenate([np.ravel(leaf).astype(np.float64) for _, leaf in self.leaves])

    def _named(self, flat):
        named = {"visible_units": {}, "hidden_units": {}}
        parts = np.split(flat, np.cumsum([leaf.size for _, leaf in self.leaves])[:-1])
        for (path, leaf), part in zip(self.leaves, parts, strict=True):
            (named[path[0].name] if len(path) > 1 else named)[path[-1].name] = part.reshape(leaf.shape)
        return named

    def all_rows(self):
        units = self.rbm.visible_units
        if units.name == "categorical":
            options = [range(len(own)) if isinstance(own[0], str) else own for own in units.values]
        else:
            options = [(0 if units.name == "binary" else -1, 1)] * self.rbm.visible
        return np.array(list(itertools.product(*options)))

    def _features(self, rows):
        units = self.rbm.visible_units
        if units.name == "gaussian":
            return (np.asarray(rows, float) - units.centre) / units.scale
        if units.name != "categorical":
            return np.asarray(rows, float)
        columns = [
            rows[:, site] == (place if isinstance(value, str) else value)
            for site, own in enumerate(units.values)
            for place, value in enumerate(own)
        ]
        return np.array(columns, float).T

    def _layer_sum(self, layer, named, fields):
        units, total = getattr(self.rbm, layer), 0
        for unit in range(fields.shape[1]):
            x, log_measure = _unit_grid(units, units.name, named[layer], unit)
            total += logsumexp(fields[:, unit, None] * x + log_measure, axis=1)
        return total

    def log_weights(self, rows, flat=None):
        named, z = self._named(self.parameters if flat is None else flat), self._features(rows)
        total = z @ named["b"] + self._layer_sum("hidden_units", named, named["c"] + z @ named["W"])
        if self.rbm.visible_units.name == "gaussian":
            total -= z**2 @ np.exp(named["visible_units"]["log_precision"]) / 2
            total -= np.log(self.rbm.visible_units.scale).sum()
        return total

    def log_z(self, flat=None):
        if self.rbm.visible_units.name != "gaussian":
            return logsumexp(self.log_weights(self.all_rows(), flat))
        named, off = self._named(self.parameters if flat is None else flat), -(self.rbm.hidden_units.name == "spin")
        h = np.array(list(itertools.product((off, 1), repeat=self.rbm.hidden)), float)
        return logsumexp(h @ named["c"] + self._layer_sum("visible_units", named, named["b"] + h @ named["W"].T))

    def log_probability(self, rows):
        return self.log_weights(rows) - self.log_z()

    def gradient(self, function, step=1e-5):
        shifts = step * np.eye(len(self.parameters))
        return np.array([function(self.parameters + d) - function(self.parameters - d) for d in shifts]) / (2 * step)


def flat(tree):
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)])
