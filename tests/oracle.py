"""The RBM by brute force, in NumPy float64. It shares no code and no formula but the energy with rbmjax."""

import itertools

import numpy as np


def states(width):
    return np.array(list(itertools.product((0.0, 1.0), repeat=width)))


def index_of(rows):
    rows = np.asarray(rows).astype(int)
    return rows @ (2 ** np.arange(rows.shape[-1])[::-1])


class Oracle:
    def __init__(self, rbm):
        W, b, c = (np.asarray(x, np.float64) for x in (rbm.W, rbm.b, rbm.c))
        self.v, self.h = states(len(b)), states(len(c))
        self.energy = -(self.v @ b)[:, None] - (self.h @ c)[None, :] - self.v @ W @ self.h.T
        self.log_z = np.logaddexp.reduce(-self.energy.ravel())
        self.joint = np.exp(-self.energy - self.log_z)
        self.free_energy = -np.logaddexp.reduce(-self.energy, axis=1)
        self.p_visible = self.joint.sum(1)

    def log_likelihood(self, rows):
        return (-self.free_energy[index_of(rows)] - self.log_z).mean()

    def moments(self):
        return self.v.T @ self.joint @ self.h, self.p_visible @ self.v, self.joint.sum(0) @ self.h


def standard_errors_off(indices, probabilities):
    """How far a histogram is from `probabilities`: its chi-square, as standard errors above the mean."""
    observed = np.bincount(indices, minlength=len(probabilities))
    expected = len(indices) * probabilities
    rare = expected < 20
    observed, expected = (np.append(x[~rare], x[rare].sum()) for x in (observed, expected))
    cells = len(expected) - 1
    return (((observed - expected) ** 2 / np.maximum(expected, 5)).sum() - cells) / np.sqrt(2 * cells)
