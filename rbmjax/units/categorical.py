"""Sites that each take one of several values."""

import functools
import itertools
import math
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax._core.pytree import static, untraced
from rbmjax._core.random import uniform
from rbmjax._core.rows import has_gaps, known_cells, probabilities, row_blocks, row_matrix
from rbmjax._native.backend import operation
from rbmjax.errors import InputError
from rbmjax.units.base import Choices
from rbmjax.units.sparse import Sparse

# The probability that a site's values share beyond their frequencies, which keeps every bias finite.
_UNSEEN_SHARE = 1e-3


class Categorical(Sparse):
    """A site has one unit for each of its `values`, and exactly one of them is on.

    A row holds one of those codes for each site. The schema's `coding` knows what they stand for.
    """

    name = "categorical"

    values: tuple[tuple[int, ...], ...] = static()
    coding: Any = untraced(default=None)

    @property
    def alphabet(self) -> str:
        return self.coding.alphabet if self.coding else ""

    def check(self) -> None:
        if not self.values or min(self.sizes) < 1 or max(self.sizes) < 2:
            raise InputError("Every column has one value only, so there is nothing to model.")

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        return np.array([len(own) for own in self.values], np.int32)

    @functools.cached_property
    def starts(self) -> np.ndarray:
        """Each site's first unit."""
        return np.cumsum(self.sizes, dtype=np.int32) - self.sizes

    @functools.cached_property
    def sites(self) -> np.ndarray:
        """Each unit's site."""
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)

    @functools.cached_property
    def codes(self) -> np.ndarray:
        """Each unit's code."""
        codes = np.concatenate(self.values)
        return codes.astype(np.uint8 if 0 <= codes.min() <= codes.max() <= 255 else np.int32)

    def by_site(self, array: Any, padding: float) -> Array:
        """The last axis as (sites, values), with `padding` where a site has fewer values than the largest."""
        places = np.arange(self.sizes.max())
        if (self.sizes == len(places)).all():
            return array.reshape(*array.shape[:-1], -1, len(places))
        is_real = places < self.sizes[:, None]
        return jnp.where(is_real, array[..., self.starts[:, None] + places * is_real], padding)

    def by_unit(self, array: Array) -> Array:
        """The inverse of `by_site`."""
        if (self.sizes == self.sizes[0]).all():
            return array.reshape(*array.shape[:-2], -1)
        return array[..., self.sites, np.arange(len(self.sites)) - self.starts[self.sites]]

    def site_means(self, array: Any) -> Array:
        """For each unit on the last axis, the mean over its site. The zero-sum gauge subtracts it."""
        return (self.by_site(array, 0).sum(-1) / self.sizes)[..., self.sites]

    def mean(self, field: Array) -> Array:
        return self.by_unit(jax.nn.softmax(self.by_site(field, -jnp.inf)))

    def sample(self, key: Array, field: Array) -> Array:
        return self._chosen(field, uniform(key, (*field.shape[:-1], len(self.sizes))))

    def log_partition(self, field: Array) -> Array:
        return self._log_partition(field)

    def field_for(self, means: ArrayLike) -> Array:
        return jnp.log(jnp.asarray(means, jnp.float32) + np.float32(_UNSEEN_SHARE / self.sizes[self.sites]))

    def most_likely(self, field: Array) -> Array:
        return self._at(self.by_site(field, -jnp.inf).argmax(-1))

    def rows(self, states: Any) -> Any:
        if states.shape[-1] == len(self.sizes):
            return states.astype(self.codes.dtype)
        return jnp.asarray(self.codes)[self.starts + self.by_site(states, 0).argmax(-1)]

    def states(self, rows: Any) -> Array:
        return jnp.asarray(self.features(rows), jnp.float32)

    def features(self, rows: Any) -> Any:
        if rows.shape[-1] != len(self.sizes):
            return rows
        # Traced rows cannot be looked at, so their type alone says that they may have gaps.
        if has_gaps(rows) if isinstance(rows, np.ndarray) else rows.dtype.kind == "f":
            return self._one_hot(rows) + self.per_unit(rows * 0)
        return self._one_hot(rows)

    def _one_hot(self, rows: Any) -> Any:
        if (self.sizes == self.sizes[0]).all():
            matches = rows[..., None] == self.codes.reshape(len(self.sizes), -1)
            return matches.reshape(*rows.shape[:-1], len(self.codes)).astype(np.uint8)
        return (rows[..., self.sites] == self.codes).astype(np.uint8)

    def words(self, rows: np.ndarray) -> np.ndarray:
        """`rows` as the text of their values."""
        return (self.coding.decode(rows) if self.coding else rows).astype(str)

    def columns(self, size: int) -> int:
        return len(self.sizes)

    def checked_complete_rows(self, data: ArrayLike, size: int | None = None) -> np.ndarray:
        rows = row_matrix(data, len(self.sizes))
        for block in row_blocks(rows, len(self.codes)):
            for row, site in np.argwhere(np.add.reduceat(self.features(block), self.starts, axis=1) == 0)[:1]:
                raise InputError(f"Column {site + 1} holds {block[row, site]}, a code that the model lacks there.")
        return rows.astype(self.codes.dtype, copy=False)

    def with_placeholders(self, rows: np.ndarray, size: int | None = None) -> np.ndarray:
        known = known_cells(row_matrix(rows, len(self.sizes)))
        return self.checked_complete_rows(np.where(known, rows, self.codes[self.starts]))

    def checked_input(self, x: Any, size: int) -> Any:
        if x.shape[-1:] == (size,):
            return probabilities(x)
        return self.checked_rows(x.reshape(-1, *x.shape[-1:])).reshape(x.shape)

    def per_unit(self, per_column: Any) -> Any:
        return per_column[..., self.sites]

    def part(self, is_kept: np.ndarray) -> Self:
        return type(self)(tuple(itertools.compress(self.values, is_kept)))

    def column_log_partitions(self, field: Array) -> Array:
        return jax.nn.logsumexp(self.by_site(field, -jnp.inf), axis=-1)

    def choices(self, size: int) -> Choices:
        return Choices(self.sizes, self.codes, np.arange(size), np.ones(size))

    def count(self, size: int) -> float:
        return math.prod(self.sizes.tolist())

    def numbered(self, numbers: Array, size: int) -> Array:
        strides = np.cumprod(self.sizes, dtype=np.int32) // self.sizes
        return self._at(numbers[..., None] // strides % self.sizes)

    def _at(self, places: Array) -> Array:
        return self.by_unit(jax.nn.one_hot(places, self.sizes.max(), dtype=jnp.float32))

    @operation("chosen")
    def _chosen(self, field: Array, noise: Array) -> Array:
        field = self.by_site(field, -jnp.inf)
        totals = jnp.cumsum(jnp.exp(field - field.max(-1, keepdims=True)), axis=-1)
        return self._at(jnp.minimum((totals < noise[..., None] * totals[..., -1:]).sum(-1), self.sizes - 1))

    @operation("site_sums")
    def _log_partition(self, field: Array) -> Array:
        return self.column_log_partitions(field).sum(-1)
