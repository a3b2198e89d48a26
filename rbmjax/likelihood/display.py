"""Quick samples for figures, when there is no reliable estimate to draw from. No training sampler makes them."""

import numpy as np

from rbmjax._core.random import seed_key
from rbmjax.likelihood.enumeration import is_enumerable
from rbmjax.likelihood.exact import exact_samples
from rbmjax.likelihood.marginals import annealed_samples, model_marginals
from rbmjax.model import RBM

_ANNEALING_STEPS = 3000
# Annealing costs this many units per step at most, beyond the first hundred chains.
_ANNEALED_UNITS = 300_000


def display_samples(rbm: RBM, marginals: np.ndarray | None, count: int, seed: int) -> np.ndarray:
    """Up to `count` rows: exact for a small model, else annealed."""
    if is_enumerable(rbm):
        return exact_samples(rbm, count, seed)
    count = min(count, max(100, _ANNEALED_UNITS // (rbm.visible + rbm.hidden)))
    base = model_marginals(rbm, seed) if marginals is None else marginals
    return np.asarray(rbm.visible_units.rows(annealed_samples(seed_key(seed), rbm, base, count, _ANNEALING_STEPS)))


def display_method(rbm: RBM) -> str:
    is_exact = is_enumerable(rbm)
    return "exact draws" if is_exact else f"annealed in {_ANNEALING_STEPS:,} sweeps, unweighted and unchecked"
