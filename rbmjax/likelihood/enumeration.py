"""Every state of the smaller layer, a block at a time."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax._core.sharding import is_on_cpu
from rbmjax.errors import InputError
from rbmjax.model import RBM

# Cells in one block's fields. Small enough to stay in a CPU's cache, and large enough to fill an accelerator.
_BLOCK_CELLS, _ACCELERATOR_CELLS = 2**19, 2**25
# The most units to enumerate again and again: for a gradient, and for log Z or samples, which cost less.
ROUTINE_UNITS = 20
ROUTINE_LOG_Z_UNITS = 22


def smaller_layer(rbm: RBM) -> int:
    return min(rbm.visible, rbm.hidden)


def is_enumerable(rbm: RBM) -> bool:
    return smaller_layer(rbm) <= ROUTINE_LOG_Z_UNITS


def require_enumerable(rbm: RBM, limit: int, what: str, remedy: str) -> None:
    if smaller_layer(rbm) > limit:
        raise InputError(
            f"{what} enumerates the smaller layer, which may have at most {limit} units, but this model has "
            f"{rbm.visible} visible and {rbm.hidden} hidden. {remedy}"
        )


def smaller_layer_hidden(rbm: RBM) -> RBM:
    """The same distribution, turned so that the hidden layer is the one to enumerate."""
    return rbm if rbm.hidden <= rbm.visible else rbm.transposed()


def block_layout(rbm: RBM) -> tuple[int, int]:
    """How many blocks cover the hidden states, and the states in each."""
    cells = _BLOCK_CELLS if is_on_cpu() else _ACCELERATOR_CELLS
    size = 2 ** min(rbm.hidden, max(cells // rbm.visible, 16).bit_length() - 1)
    return 2**rbm.hidden // size, size


def binary_digits(numbers: Array, width: int) -> Array:
    """One 0/1 row per number, lowest bit first."""
    return ((numbers[..., None] >> np.arange(width, dtype=np.int32)) & 1).astype(jnp.float32)


def hidden_block(rbm: RBM, block: Array) -> Array:
    size = block_layout(rbm)[1]
    return binary_digits(block * size + jnp.arange(size, dtype=jnp.int32), rbm.hidden)
