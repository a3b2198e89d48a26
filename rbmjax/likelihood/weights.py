"""What importance weights say. All of them are logarithms, in float64."""

import dataclasses

import numpy as np
from scipy.special import expit, softmax


@dataclasses.dataclass(frozen=True)
class Weighted:
    """States that stand for the model once their weights are taken into account."""

    states: np.ndarray
    log_weights: np.ndarray

    def __add__(self, other: "Weighted") -> "Weighted":
        return Weighted(np.concatenate([self.states, other.states]), np.append(self.log_weights, other.log_weights))

    @property
    def effective_size(self) -> float:
        return effective_size(self.log_weights)

    @property
    def effective_share(self) -> float:
        return self.effective_size / len(self.states)

    def resampled(self, generator: np.random.Generator, count: int) -> np.ndarray:
        """`count` states in proportion to their weights, shuffled. Evenly spaced picks repeat fewest of them."""
        picks = (generator.random() + np.arange(count)) / count
        edges = np.cumsum(softmax(self.log_weights))[:-1]
        return self.states[generator.permutation(np.searchsorted(edges, picks, side="right"))]


def log_mean_exp(log_weights: np.ndarray) -> float:
    return float(np.logaddexp.reduce(log_weights) - np.log(len(log_weights)))


def effective_size(log_weights: np.ndarray) -> float:
    """How many independent draws the weighted ones are worth."""
    return float(1 / (softmax(log_weights) ** 2).sum())


def standard_error(log_weights: np.ndarray) -> float:
    """Of `log_mean_exp`, by the delta method."""
    return float(np.sqrt(max(1 / effective_size(log_weights) - 1 / len(log_weights), 0)))


def bennett_log_ratio(of_target: np.ndarray, of_start: np.ndarray) -> float:
    """log(Z_target / Z_start) from log(p*_target / p*_start) at draws of each distribution (Bennett 1976)."""
    from scipy.optimize import brentq

    def imbalance(shifted: float) -> float:
        return expit(shifted - of_target).sum() - expit(of_start - shifted).sum()

    both = np.concatenate([of_target.ravel(), of_start.ravel()])
    reach = np.log(len(both)) + 1
    root = brentq(imbalance, both.min() - reach, both.max() + reach, xtol=1e-6, maxiter=1000)
    return float(root - np.log(of_start.size / of_target.size))
