"""A model's own visible means, for when the data's are unknown."""

import jax
import jax.numpy as jnp
import numpy as np

from rbmjax._core.random import seed_key
from rbmjax.likelihood.annealing import anneal, base_samples
from rbmjax.model import RBM
from rbmjax.units.binary import independent_biases

_CHAINS = 256
_STEPS = 500


def model_marginals(rbm: RBM, seed: int) -> np.ndarray:
    """Anneal from uniform noise, then again from the means that this found.

    The start is not the model's own `b`, which changes when a hidden unit is relabelled.
    Any answer leaves AIS and tempering correct; a good one makes them efficient.
    """
    marginals = np.full(rbm.visible, 0.5, np.float32)
    for key in jax.random.split(jax.random.fold_in(seed_key(seed), 1), 2):
        marginals = np.asarray(jnp.mean(annealed_samples(key, rbm, marginals, _CHAINS, _STEPS), 0))
    return marginals


def annealed_samples(key: jax.Array, rbm: RBM, marginals: np.ndarray, chains: int, steps: int) -> jax.Array:
    """The ends of chains cooled from independent units to the model: close to its distribution, not exact."""
    start_key, anneal_key = jax.random.split(key)
    base = independent_biases(marginals)
    betas = np.sqrt(np.linspace(0, 1, steps + 1))  # Mixing is slowest near β = 1.
    return anneal(anneal_key, rbm, base, base_samples(start_key, base, chains), betas).v
