"""The Restricted Boltzmann Machine."""

import dataclasses
from functools import partial
from typing import cast

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rbmjax._core.numerics import contract
from rbmjax._core.pytree import PyTree, untraced
from rbmjax._core.rows import checked_marginals, complete, numeric_array
from rbmjax._native.backend import operation
from rbmjax.errors import InputError
from rbmjax.schema.columns import is_table
from rbmjax.schema.schema import Rows, Schema
from rbmjax.units.base import Units
from rbmjax.units.binary import Binary
from rbmjax.units.categorical import Categorical
from rbmjax.units.kinds import HIDDEN, VISIBLE, hidden_layer, require_pair
from rbmjax.units.spin import Spin

# Anything larger counts as infinite, since sums over a layer would overflow float32.
LARGEST_PARAMETER = 1e30


class RBM(PyTree):
    """p(v, h) = exp(-E(v, h)) / Z with E = U(v) + U(h) - b·v - c·h - vᵀWh. Only units with real values have a U.

    States may have any leading axes. Gradients and moments are `RBM`s too, with the same units and leaves.

    Args:
        W, b, c: The weights (visible, hidden), the visible biases and the hidden biases.
        gain: Set by `tempered` alone. It scales W without copying it.
        visible_units, hidden_units: What a unit of each layer can be. By default, 0 or 1.
        schema: How a table becomes its rows. It is no part of the pytree, so it compiles nothing, and a model that
            comes out of `jit` or `jax.tree.map` has none until `with_schema`.
        kept_log_z: A reliable log Z, with a hash of the parameters. It is ignored once they change.
    """

    W: Array
    b: Array
    c: Array
    gain: Array | None = None
    visible_units: Units = dataclasses.field(default=Binary(), kw_only=True)
    hidden_units: Units = dataclasses.field(default=Binary(), kw_only=True)
    schema: Schema | None = untraced(default=None, kw_only=True)
    kept_log_z: dict | None = untraced(default=None, kw_only=True)

    def check(self) -> None:
        shape, b_shape, c_shape = jnp.shape(self.W), jnp.shape(self.b), jnp.shape(self.c)
        if len(shape) == 2 and (b_shape, c_shape) == (shape[:1], shape[1:]):
            return
        found = f"W is {shape}, b is {b_shape} and c is {c_shape}"
        if len(shape) == 2 and (c_shape, b_shape) == (shape[:1], shape[1:]):
            raise InputError(f"W looks transposed, or b and c swapped: {found}. W must be (visible, hidden).")
        raise InputError(f"The shapes disagree: {found}. They must be (V, H), (V,) and (H,).")

    @property
    def visible(self) -> int:
        return self.W.shape[-2]

    @property
    def hidden(self) -> int:
        return self.W.shape[-1]

    @property
    def is_binary(self) -> bool:
        """Whether every unit is a free bit."""
        return type(self.visible_units) is type(self.hidden_units) is Binary

    def with_parameters(self, W: Array, b: Array, c: Array, gain: Array | None = None) -> "RBM":
        """A model with these units, and the given `W`, `b`, `c` and `gain`."""
        return RBM(W, b, c, gain, visible_units=self.visible_units, hidden_units=self.hidden_units)

    def with_schema(self, schema: Schema) -> "RBM":
        """This model, reading every table by `schema`."""
        units, own = schema.units, self.visible_units
        if (units.name, units.features(np.zeros(schema.width)).size) != (own.name, self.visible):
            raise InputError(f"A schema of {schema.width} {units.name} columns does not fit this model.")
        return self.replace(schema=schema, visible_units=units if units.is_discrete else own)

    def scaled(self, product_with_weights: Array) -> Array:
        """Apply the gain to `product_with_weights`, which is anything that is linear in W."""
        return product_with_weights if self.gain is None else self.gain * product_with_weights

    def hidden_input(self, v: Array) -> Array:
        """vᵀW: what the visible state `v` adds to the hidden biases."""
        return self.scaled(self.visible_units.weighted(self._checked(v), self.W))

    def hidden_field(self, v: Array) -> Array:
        """c + vᵀW, the field on each hidden unit given `v`. For a bit, that is its log-odds."""
        return self.c + self.hidden_input(v)

    def visible_field(self, h: Array) -> Array:
        """b + Wh, the field on each visible unit given `h`."""
        return self.visible_units.biases(self.b) + self.scaled(self.visible_units.pull(self.W, h))

    def hidden_given(self, v: Array) -> Array:
        """The mean of h given `v`. For bits, that is p(h = 1 | v)."""
        return self.hidden_units.mean(self.hidden_field(v))

    def visible_given(self, h: Array) -> Array:
        """The mean of v given `h`."""
        return self.visible_units.mean(self.visible_field(h))

    def sample_hidden(self, key: Array, v: Array) -> Array:
        """A draw from p(h | `v`), made with the random `key`."""
        return self.hidden_units.sample(key, self.hidden_field(v))

    def sample_visible(self, key: Array, h: Array) -> Array:
        """A draw from p(v | `h`), made with the random `key`."""
        return self.visible_units.sample(key, self.visible_field(h))

    def energy(self, v: Array, h: Array) -> Array:
        """E(`v`, `h`)."""
        v = self._checked(v)
        potentials = self.visible_units.potential(v) + self.hidden_units.potential(h)
        return potentials - self.visible_units.weighted(v, self.b) - (self.hidden_field(v) * h).sum(-1)

    def free_energy(self, v: Array) -> Array:
        """F(`v`) = -log Σ_h exp(-E(v, h)), so that log p(v) = -F(v) - log Z."""
        v = self._checked(v)
        hidden_terms = self.hidden_units.log_partition(self.hidden_field(v))
        return self.visible_units.potential(v) - self.visible_units.weighted(v, self.b) - hidden_terms

    def hidden_free_energy(self, h: Array) -> Array:
        """F(`h`) = -log Σ_v exp(-E(v, h))."""
        return self.hidden_units.potential(h) - contract(h, self.c) - _visible_terms(self, h)

    def moments(self, v: Array) -> "RBM":
        """The means of v hᵀ, v and h over the rows of `v`, with h averaged out. This is -∇ mean F(v)."""
        chex.assert_rank(v := self._checked(v), 2)
        field = self.hidden_field(v)
        return RBM(
            *self.visible_units.moments(v, self.hidden_units.mean(field)),
            visible_units=self.visible_units.statistics(v),
            hidden_units=self.hidden_units.expected_statistics(field),
        )

    def transposed(self) -> "RBM":
        """The same distribution with the layers exchanged."""
        return RBM(
            self.W.T, self.c, self.b, self.gain, visible_units=self.hidden_units, hidden_units=self.visible_units
        )

    def tempered(self, beta: Array, base: Array) -> "RBM":
        """The model ∝ exp(-`beta` E(v, h) + (1 - beta) `base`·v), with each U left whole.

        At 0 its units are independent.
        """
        return self.with_parameters(self.W, beta * self.b + (1 - beta) * base, beta * self.c, self.scaled(beta))

    def tempering_slope(self, base: Array, v: Array, h: Array) -> Array:
        """The derivative in β of the unnormalized log-probability of (`v`, `h`) under `tempered` toward `base`."""
        visible_terms = self.visible_units.weighted(v, self.b - base)
        return visible_terms + contract(self.hidden_field(v) * h, jnp.ones(self.hidden))

    def _checked(self, v: Array) -> Array:
        """Concrete rows go through the gate, since traced ones cannot be looked at. Codes become one-hot."""
        units = self.visible_units
        if not isinstance(v, jax.core.Tracer) and units.name in VISIBLE:
            rows = units.checked_input(complete(numbers_for(self, v)), self.visible)
            v = v if isinstance(v, jax.Array) else cast(Array, rows)
        return units.states(v) if isinstance(units, Categorical) else v


@operation("visible_terms")
def _visible_terms(rbm: RBM, h: Array) -> Array:
    return rbm.visible_units.log_partition(rbm.visible_field(h))


@partial(jax.jit, static_argnames=("hidden", "scale", "uniform", "hidden_units"))
def initial_rbm(
    key: Array,
    marginals: ArrayLike,
    hidden: int,
    scale: float = 0.01,
    uniform: bool = False,
    *,
    visible_units: Units | None = None,
    hidden_units: str = "binary",
) -> RBM:
    """A model to start training from, with c = 0.

    Args:
        key: The random key of the weights.
        marginals: The data's column means, which b matches.
        hidden: The number of hidden units.
        scale: The weights' standard deviation or, with `uniform`, their bound.
        uniform: Draw uniform weights, and not normal ones.
        visible_units: The `units` of a `Dataset`. By default, bits.
        hidden_units: "binary", "spin", "gaussian", "relu" or "drelu".
    """
    visible_units = visible_units or Binary()
    require_pair(visible_units.name, hidden_units)
    b = visible_units.field_for(marginals)
    shape = (len(b), hidden)
    draws = (
        jax.random.uniform(key, shape, jnp.float32, -1, 1) if uniform else jax.random.normal(key, shape, jnp.float32)
    )
    layers: dict = {"visible_units": visible_units, "hidden_units": hidden_layer(hidden_units, hidden)}
    return RBM(scale * draws, b, jnp.zeros(hidden, jnp.float32), **layers)


def checked_model(rbm: RBM, any_units: bool = False) -> RBM:
    """`rbm` in float32 on the device, or an error if a parameter is not a finite real number."""
    if not isinstance(rbm, RBM):
        raise InputError(f"Expected an rbmjax.RBM, not {type(rbm).__name__}. A loaded model has it as `.rbm`.")
    if not any_units:
        if rbm.visible_units.name not in VISIBLE or rbm.hidden_units.name not in HIDDEN:
            raise InputError(f"This cannot use a model whose units are {type(rbm.visible_units).__name__}.")
        require_pair(rbm.visible_units.name, rbm.hidden_units.name)

    def checked(name: str, values: ArrayLike) -> Array:
        array = np.asarray(values)
        if array.dtype.kind not in "biuf" or array.size == 0:
            raise InputError(f"{name} must hold real numbers, but it is {array.dtype} of shape {array.shape}.")
        if bad := np.count_nonzero(~(np.abs(array.astype(np.float64)) < LARGEST_PARAMETER)):
            raise InputError(f"{name} has {bad:,} NaN or infinite values. The training that made it diverged.")
        return jnp.asarray(array.astype(np.float32))

    arrays = {name: checked(name, values) for name, values in (("W", rbm.scaled(rbm.W)), ("b", rbm.b), ("c", rbm.c))}
    real = {name: units for name in ("visible_units", "hidden_units") if not (units := getattr(rbm, name)).is_discrete}
    layers = {name: jax.tree.map(partial(checked, name), units) for name, units in real.items()}
    return rbm.replace(**arrays, **layers, gain=None)


def kinds_of(rbm: RBM) -> str:
    return f"{rbm.visible_units.name} visible and {rbm.hidden_units.name} hidden units"


def schema_of(rbm: RBM) -> Schema:
    return rbm.schema or Schema.of_layer(rbm.visible_units, rbm.visible)


def as_given_to(rbm: RBM, data: np.typing.ArrayLike) -> np.typing.ArrayLike:
    """A model without a schema, as in training, takes the rows of a `Dataset` for its own."""
    is_bare = rbm.schema is None and getattr(rbm.visible_units, "coding", None) is None
    return np.asarray(data) if is_bare and isinstance(data, Rows) else data


def rows_for(rbm: RBM, data: np.typing.ArrayLike) -> np.ndarray:
    """`data` as rows of this model, or an error that says why they are not."""
    if rbm.schema is None and isinstance(data, Rows) and data.schema and data.schema.coding.kind == "mixed":
        rbm = rbm.with_schema(data.schema)  # Its bins are part of the likelihood.
    return schema_of(rbm).encode(as_given_to(rbm, data))


def numbers_for(rbm: RBM, data: np.typing.ArrayLike) -> np.ndarray:
    """The same for a table. A bare array may also hold probabilities, and is left for the caller to check."""
    return rows_for(rbm, data) if rbm.schema and is_table(data) else numeric_array(data)


def in_table_units(rbm: RBM, rows: np.ndarray) -> np.ndarray:
    """`rows` as users get them: codes stay codes, and real values get back what float32 could not hold."""
    return rows if rbm.visible_units.is_discrete else schema_of(rbm).coding.decode(rows)


def marginals_for(rbm: RBM, marginals: np.typing.ArrayLike) -> np.ndarray:
    return checked_marginals(marginals, rbm.visible, rbm.visible_units.span)


def with_hidden_bits(rbm: RBM) -> RBM:
    """The same distribution, with hidden spins s written as bits h = (s + 1) / 2. That raises log Z by Σ c."""
    if not isinstance(rbm.hidden_units, Spin):
        return rbm
    return rbm.replace(W=2 * rbm.W, b=rbm.b - rbm.scaled(rbm.W.sum(1)), c=2 * rbm.c, hidden_units=Binary())


def in_zero_sum_gauge(rbm: RBM) -> RBM:
    """The same energy, with the weights of each categorical site adding up to 0."""
    if not isinstance(units := rbm.visible_units, Categorical):
        return rbm
    means = units.site_means(rbm.W.T).T
    return rbm.replace(W=rbm.W - means, c=rbm.c + means[units.starts].sum(0))
