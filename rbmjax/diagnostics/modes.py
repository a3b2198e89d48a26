"""How a model shares its probability among known modes."""

import jax
import numpy as np
from scipy.special import softmax

from rbmjax.data.dataset import Modes
from rbmjax.likelihood.annealing import anneal, base_samples
from rbmjax.likelihood.enumeration import is_enumerable
from rbmjax.likelihood.exact import exact_samples
from rbmjax.model import RBM
from rbmjax.units.binary import independent_biases

_EXACT_DRAWS = 100_000
_AIS_CHAINS, _AIS_STEPS, _MIN_EFFECTIVE_CHAINS = 4000, 1000, 1000


def mode_weights(rbm: RBM, modes: Modes, marginals: np.ndarray, seed: int = 0) -> np.ndarray | None:
    """The model's probability of lying nearest to each centre, from no Markov chain at the model itself.

    A small model is drawn from exactly, with standard errors under 0.002. A larger one is annealed to with
    importance weights, with errors under 0.016; if the weights are too uneven for that, the answer is None.
    """
    if is_enumerable(rbm):
        rows, weights = exact_samples(rbm, _EXACT_DRAWS, seed), np.full(_EXACT_DRAWS, 1 / _EXACT_DRAWS)
    else:
        (start_key, key), base = jax.random.split(jax.random.key(seed)), independent_biases(marginals)
        annealed = anneal(key, rbm, base, base_samples(start_key, base, _AIS_CHAINS), np.linspace(0, 1, _AIS_STEPS + 1))
        rows, weights = np.asarray(annealed.v), softmax(annealed.log_weights)
        if 1 / (weights**2).sum() < _MIN_EFFECTIVE_CHAINS:
            return None
    return np.bincount(modes.nearest(rows), weights, len(modes.weights))
