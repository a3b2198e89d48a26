"""Every state of the smaller layer, a block at a time: log Z and exact samples, in bounded memory."""

import math
from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax._core.progress import progress_bar
from rbmjax._core.random import next_key
from rbmjax._core.sharding import is_on_cpu
from rbmjax.errors import InputError
from rbmjax.likelihood.factorised import factorised_log_weights
from rbmjax.model import RBM

# Cells in one block's fields. Small enough to stay in a CPU's cache, and large enough to fill an accelerator.
_BLOCK_CELLS, _ACCELERATOR_CELLS = 2**19, 2**25
# The most units to enumerate again and again: for a gradient, and for log Z or samples, which cost less.
ROUTINE_UNITS = 20
ROUTINE_LOG_Z_UNITS = 22
MAX_UNITS = 27
_STATES_PER_CALL = 2**17
_SAMPLED_CELLS = 2**22


def smaller_layer(rbm: RBM) -> float:
    """The bits that number the states of the layer that has fewer. For bits and spins, that is its units."""
    return math.log2(min(rbm.visible_units.count(rbm.visible), hidden_count(rbm)))


def hidden_count(rbm: RBM) -> float:
    return rbm.hidden_units.count(rbm.hidden)


def is_enumerable(rbm: RBM) -> bool:
    return smaller_layer(rbm) <= ROUTINE_LOG_Z_UNITS


def require_enumerable(rbm: RBM, limit: int, what: str, remedy: str) -> None:
    if smaller_layer(rbm) > limit:
        columns, kinds = rbm.visible_units.columns(rbm.visible), (rbm.visible_units.name, rbm.hidden_units.name)
        size = f"{limit} units" if rbm.is_binary else f"2^{limit} states"
        found = f"{columns} visible and {rbm.hidden} hidden" + f" ({' and '.join(kinds)})" * (not rbm.is_binary)
        raise InputError(
            f"{what} enumerates the smaller layer, which may have at most {size}, but this model has {found}. {remedy}"
        )


def smaller_layer_hidden(rbm: RBM) -> RBM:
    """The same distribution, turned so that the hidden layer is the one to enumerate."""
    return rbm if hidden_count(rbm) <= rbm.visible_units.count(rbm.visible) else rbm.transposed()


def block_layout(rbm: RBM) -> tuple[int, int]:
    """How many blocks cover the hidden states, and the states in each, which is a power of two."""
    cells, count = _BLOCK_CELLS if is_on_cpu() else _ACCELERATOR_CELLS, int(hidden_count(rbm))
    size = 2 ** min((count - 1).bit_length(), max(cells // rbm.visible, 16).bit_length() - 1)
    return -(-count // size), size


def weighed_states(rbm: RBM, numbers: Array) -> tuple[Array, Array]:
    """The hidden states with these numbers, and log p*(h). Numbers past the last state have no weight."""
    h = rbm.hidden_units.numbered(numbers, rbm.hidden)
    return h, jnp.where(numbers < hidden_count(rbm), -rbm.hidden_free_energy(h), -jnp.inf)


@partial(jax.jit, static_argnames="count")
def _plain_log_weights(rbm: RBM, first: Array, count: int) -> Array:
    size = min(count, block_layout(rbm)[1])
    numbers = first + jnp.arange(count, dtype=jnp.int32).reshape(-1, size)
    return jax.lax.map(lambda block: weighed_states(rbm, block)[1], numbers).ravel()


def _stretches(rbm: RBM, progress: bool) -> Iterator[tuple[int, float, np.ndarray]]:
    """For each run of consecutive states: its first state, its log mass, and the shares of that mass."""
    require_enumerable(rbm, MAX_UNITS, "The exact method", "Use ``method='auto'``.")
    turned = smaller_layer_hidden(rbm)
    states = int(hidden_count(turned))
    count = min(2 ** (states - 1).bit_length(), _STATES_PER_CALL)
    with progress_bar("Exact log Z", progress, total=states, unit="state", unit_scale=True) as bar:
        for first in range(0, states, count):
            # The sum over states is in float64 on the host, since a TPU has none.
            weigh = factorised_log_weights if rbm.is_binary else _plain_log_weights
            log_weights = np.asarray(weigh(turned, first, count), np.float64)
            if np.isnan(log_weights).any():
                log_weights = np.asarray(_plain_log_weights(turned, first, count), np.float64)
            weights = np.exp(log_weights - log_weights.max())
            yield first, log_weights.max() + np.log(weights.sum()), weights / weights.sum()
            bar.update(count)


def exact_log_z(rbm: RBM, progress: bool = False) -> float:
    return float(np.logaddexp.reduce([log_mass for _, log_mass, _ in _stretches(rbm, progress)]))


def exact_samples(rbm: RBM, count: int, seed: int) -> np.ndarray:
    return np.concatenate(list(exact_sample_blocks(rbm, count, seed)))


def exact_sample_blocks(rbm: RBM, count: int, seed: int) -> Iterator[np.ndarray]:
    """Independent draws of v from the model itself, with no Markov chain."""
    generator = np.random.default_rng(seed)
    states, log_total = np.zeros(count, np.int32), -np.inf
    for first, log_mass, shares in _stretches(rbm, progress=False):
        log_total = np.logaddexp(log_total, log_mass)
        replaced = generator.random(count) < np.exp(log_mass - log_total)
        states[replaced] = first + generator.choice(len(shares), replaced.sum(), p=shares)
    size = max(1, _SAMPLED_CELLS // rbm.visible)
    for first in range(0, count, size):
        yield np.asarray(_visible_rows(next_key(generator), rbm, states[first : first + size]))


@jax.jit
def _visible_rows(key: Array, rbm: RBM, states: Array) -> Array:
    turned = smaller_layer_hidden(rbm)
    layer = turned.hidden_units.numbered(states, turned.hidden)
    return rbm.visible_units.rows(rbm.sample_visible(key, layer) if turned is rbm else layer)
