"""Shuffled batches, computed on the device at a cost that does not depend on the number of rows."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax._core.pytree import PyTree
from rbmjax._core.random import bits
from rbmjax._core.rows import checked_weights

_SHUFFLE_ROUNDS = 24


class Cursor(PyTree):
    """A place in the endless stream of rows, in which each epoch holds every row once."""

    epoch: Array
    offset: Array

    @staticmethod
    def start() -> "Cursor":
        return Cursor(jnp.uint32(0), jnp.uint32(0))


def next_batch(key: Array, cursor: Cursor, rows: int, batch: int) -> tuple[Array, Cursor]:
    """The next `batch` row numbers. A batch runs on into the next epoch, so none is ever short."""
    extra_epochs, places = jnp.divmod(cursor.offset + jnp.arange(batch, dtype=jnp.uint32), np.uint32(rows))
    first, second = jax.random.key_data(key)[:2]
    epoch_seeds = _mix(_mix(first + cursor.epoch + extra_epochs) ^ second)
    finished, offset = jnp.divmod(cursor.offset + np.uint32(batch), np.uint32(rows))
    return _shuffle(epoch_seeds, places, np.uint32(rows)), Cursor(cursor.epoch + finished, offset)


def drawn_batch(key: Array, cursor: Cursor, rows: int, batch: int) -> tuple[Array, Cursor]:
    """Row numbers drawn with replacement. The cursor counts batches."""
    numbers = jax.random.randint(_batch_key(key, cursor), (batch,), 0, rows, jnp.int32)
    return numbers, Cursor(cursor.epoch + 1, cursor.offset)


class Lottery(PyTree):
    """Rows in proportion to their weights. Row r owns the 32-bit numbers from `edges[r - 1]` to below `edges[r]`."""

    edges: Array

    @staticmethod
    def of(weights: ArrayLike) -> "Lottery":
        totals = np.cumsum(checked_weights(weights, len(np.atleast_1d(weights))))
        # Rows of weight 0 at the end get no edge, and so are never drawn.
        edges = np.round(totals / totals[-1] * 2**32)
        return Lottery(jnp.asarray(edges[edges < 2**32].astype(np.uint32)))

    def batch(self, key: Array, cursor: Cursor, rows: int, batch: int) -> tuple[Array, Cursor]:
        """As `drawn_batch`."""
        tickets = bits(_batch_key(key, cursor), (batch,))
        return jnp.searchsorted(self.edges, tickets, side="right"), Cursor(cursor.epoch + 1, cursor.offset)


def _batch_key(key: Array, cursor: Cursor) -> Array:
    # Updates fold numbers below 2³¹ into the same key.
    return jax.random.fold_in(jax.random.fold_in(key, np.uint32(2**31)), cursor.epoch)


def _shuffle(seeds: Array, places: Array, rows: np.uint32) -> Array:
    """The swap-or-not shuffle (Hoang, Morris and Rogaway 2012): a permutation that is never stored."""

    def swap_or_not(round_number: Array, place: Array) -> Array:
        secret = _mix(seeds + round_number.astype(jnp.uint32) * np.uint32(0x9E3779B9))
        partner = (secret % rows + rows - place) % rows
        return jnp.where(_mix(secret ^ jnp.maximum(place, partner)) & 1, partner, place)

    return jax.lax.fori_loop(0, _SHUFFLE_ROUNDS, swap_or_not, places, unroll=True)


def _mix(x: Array) -> Array:
    """A 32-bit hash, with the constants of MurmurHash3's finalizer."""
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        x = (x ^ (x >> shift)) * np.uint32(multiplier)
    return x ^ (x >> 16)
