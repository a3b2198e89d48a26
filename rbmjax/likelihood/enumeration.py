"""Every state of the smaller layer, a block at a time."""

import math

import jax.numpy as jnp
from jax import Array

from rbmjax._core.sharding import is_on_cpu
from rbmjax.errors import InputError
from rbmjax.model import RBM

# Cells in one block's fields. Small enough to stay in a CPU's cache, and large enough to fill an accelerator.
_BLOCK_CELLS, _ACCELERATOR_CELLS = 2**19, 2**25
# The most units to enumerate again and again: for a gradient, and for log Z or samples, which cost less.
ROUTINE_UNITS = 20
ROUTINE_LOG_Z_UNITS = 22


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
