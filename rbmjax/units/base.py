"""What every kind of unit provides."""

import math
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax._core.numerics import contract
from rbmjax._core.pytree import PyTree
from rbmjax._core.rows import has_gaps, known_cells, known_weights, row_blocks, row_matrix, with_gaps


class Choices(NamedTuple):
    """Each column has so many `sizes`. Column after column, each value has its `cells`, and gives one of the `units`
    one of the `features`."""

    sizes: np.ndarray
    cells: np.ndarray
    units: np.ndarray
    features: np.ndarray


class Units(PyTree):
    """A layer whose units are independent given their field: p(x | field) ∝ exp(field·x - U(x)).

    Its leaves are the parameters of U. A layer's values take three forms, which are all one for bits:
    *rows* are what users give and get, *states* are what chains hold, and *features* are what multiplies W.
    Rows with missing cells are float32, with NaN in those cells, whose features are NaN too.

    In every method, `x` and `other` are states of this layer and of the other, `size` counts this layer's units, and
    `key` is a random key. `parameters` are `W` or `b`. `shape` is that of the result, and `weights` are the rows'.
    """

    name: ClassVar[str] = ""
    is_discrete: ClassVar[bool] = True
    # The range of a feature's mean.
    span: ClassVar[tuple[float, float]] = (0, 1)

    @property
    def alphabet(self) -> str:
        """The letters of every site, if rows are sequences."""
        return ""

    @classmethod
    def standard(cls, size: int) -> Self:
        """The hidden layer of `size` units that a training starts from. For real values, U(x) = x² / 2."""
        return cls()

    def mean(self, field: Array) -> Array:
        """The mean of x given its `field`."""
        raise NotImplementedError

    def sample(self, key: Array, field: Array) -> Array:
        """A float32 draw of x given its `field`, made with the random `key`."""
        raise NotImplementedError

    def log_partition(self, field: Array) -> Array:
        """log Σ_x exp(field·x - U(x)), over the whole layer."""
        raise NotImplementedError

    def potential(self, x: Array) -> Array | float:
        """U(x), over the whole layer."""
        return 0.0

    def field_for(self, means: ArrayLike) -> Array:
        """The field under which the features have these means."""
        raise NotImplementedError

    def most_likely(self, field: Array) -> Array:
        raise NotImplementedError

    def noise(self, key: Array, shape: tuple[int, ...]) -> Array:
        return self.sample(key, jnp.zeros(shape, jnp.float32))

    def flipped(self, key: Array, x: Array, field: Array) -> Array:
        """A move from `x` that keeps p(x | field), and stays in place less often than a draw where that is possible."""
        return self.sample(key, field)

    def statistics(self, x: Array) -> Self:
        """The mean of -∂U/∂(its parameters) over the states `x`, in the shape of itself."""
        return jax.grad(lambda units: -units.potential(x).mean())(self) if not self.is_discrete else self

    def expected_statistics(self, field: Array, weights: Array | None = None) -> Self:
        """The same under p(x | field): averaged over the rows of `field`, or summed with their `weights`."""
        if self.is_discrete:
            return self
        shares = 1 / len(field) if weights is None else weights
        return jax.grad(lambda units: (shares * units.log_partition(field)).sum())(self)

    # The three forms. Each of these also accepts the form that it returns.

    def rows(self, states: Any) -> Any:
        return states

    def states(self, rows: Any) -> Array:
        return jnp.asarray(rows, jnp.float32)

    def features(self, rows: Any) -> Any:
        return rows

    def feature_means(self, rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Over each column's known cells. They are 0 for a column without any."""
        weights, total, first = np.ones(len(rows)) if weights is None else weights, np.float64(0), 0
        for block in row_blocks(rows, self.features(rows[:1]).shape[1]):
            features = np.nan_to_num(self.features(block)) if has_gaps(block) else self.features(block)
            total, first = total + weights[first : first + len(block)] @ features, first + len(block)
        known = self.per_unit(known_weights(rows, weights)) if has_gaps(rows) else weights.sum()
        return np.clip(total / np.where(known > 0, known, 1), *self.span).astype(np.float32)

    def known_features(self, rows: np.ndarray) -> np.ndarray:
        """With its column's means for each missing cell. That serves rough figures, and never a likelihood."""
        features = self.features(rows)
        return np.where(np.isnan(features), self.feature_means(rows), features) if has_gaps(rows) else features

    def columns(self, size: int) -> int:
        """The length of a row, for a layer of `size` units."""
        return size

    def checked_rows(self, data: ArrayLike, size: int | None = None) -> np.ndarray:
        """`data` as a matrix of rows for a layer of `size` units, or an error that says why it is not one."""
        rows = row_matrix(data, None)
        if not has_gaps(rows):
            return self.checked_complete_rows(rows, size)
        return with_gaps(self.with_placeholders(rows, size), known_cells(rows))

    def checked_complete_rows(self, data: ArrayLike, size: int | None = None) -> np.ndarray:
        raise NotImplementedError

    def with_placeholders(self, rows: np.ndarray, size: int | None = None) -> np.ndarray:
        """Complete rows, with some valid value in each missing cell."""
        return self.checked_complete_rows(np.where(known_cells(rows), rows, 1), size)

    def checked_input(self, x: Any, size: int) -> Any:
        """What a model's methods may be given outside `jit`: rows, states or their means, with any leading axes."""
        return x

    # Column by column, for rows of which some cells are missing.

    def per_unit(self, per_column: Any) -> Any:
        """`per_column` with an entry for each unit on its last axis, which is that of the unit's column."""
        return per_column

    def part(self, is_kept: np.ndarray) -> Self:
        """The layer of the columns for which `is_kept` is true."""
        return self

    def column_log_partitions(self, field: Array) -> Array:
        """The terms of `log_partition`."""
        return self.log_partition(field[..., None])

    def column_potentials(self, x: Array) -> Array | float:
        """The terms of `potential`."""
        return 0.0

    def choices(self, size: int) -> Choices:
        """Every value of every column of a discrete layer."""
        raise NotImplementedError

    # Enumeration.

    def count(self, size: int) -> float:
        """How many states a layer of `size` units has."""
        return math.inf

    def numbered(self, numbers: Array, size: int) -> Array:
        """The states with these numbers. The first unit changes fastest."""
        raise NotImplementedError

    # How a layer meets the parameters.

    def weighted(self, x: Array, parameters: Array) -> Array:
        """xᵀW, or x·b."""
        return contract(self.features(x), parameters)

    def biases(self, b: Array) -> Array:
        """The field with the other layer off."""
        return b

    def pull(self, W: Array, other: Array) -> Array:
        """What the other layer's state adds to the field."""
        return contract(other, W, right_axis=1)

    def moments(self, x: Array, other: Array) -> tuple[Array, Array, Array]:
        """The means over rows of x otherᵀ, of x and of `other`."""
        x, weights = self.features(x), jnp.full(len(x), 1 / len(x), jnp.float32)
        return contract(x, other / len(x), left_axis=0), contract(weights, x), contract(weights, other)
