"""A model's own visible means, for when the data's are unknown."""

import jax
import jax.numpy as jnp
import numpy as np

from rbmjax._core.random import seed_key
from rbmjax.kernels.heating import independent_states
from rbmjax.likelihood.annealing import anneal
from rbmjax.model import RBM

_CHAINS = 256
_STEPS = 500


def model_marginals(rbm: RBM, seed: int) -> np.ndarray:
    """Anneal from uniform noise, then again from the means that this found.

    The start is not the model's own `b`, which changes when a hidden unit is relabelled.
    Any answer leaves AIS and tempering correct; a good one makes them efficient.
    """
    units = rbm.visible_units
    marginals = np.asarray(units.features(units.mean(jnp.zeros_like(rbm.b))))
    for key in jax.random.split(jax.random.fold_in(seed_key(seed), 1), 2):
        marginals = np.asarray(jnp.mean(units.features(annealed_samples(key, rbm, marginals, _CHAINS, _STEPS)), 0))
    return marginals


def annealed_samples(key: jax.Array, rbm: RBM, marginals: np.ndarray, chains: int, steps: int) -> jax.Array:
    """The ends of chains cooled from independent units to the model: close to its distribution, not exact."""
    start_key, anneal_key = jax.random.split(key)
    base = rbm.visible_units.field_for(marginals)
    betas = np.sqrt(np.linspace(0, 1, steps + 1))  # Mixing is slowest near β = 1.
    return anneal(anneal_key, rbm, base, independent_states(start_key, rbm, base, chains), betas).v
