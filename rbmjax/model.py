"""The binary Restricted Boltzmann Machine."""

from functools import partial

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rbmjax.errors import InputError
from rbmjax.numerics import contract, sum_softplus
from rbmjax.pytree import PyTree
from rbmjax.random import bernoulli

# Keeps the bias of a constant column finite.
_MARGINAL_CLIP = 1e-3
# Anything larger counts as infinite, since sums over a layer would overflow float32.
LARGEST_PARAMETER = 1e30


class RBM(PyTree):
    """p(v, h) = exp(-E(v, h)) / Z with E = -b·v - c·h - vᵀWh, over units that are 0 or 1.

    States may have any leading axes. Gradients and moments are `RBM`s too, with the same three leaves.
    `gain` is set by `tempered` alone: it scales W without copying it.
    """

    W: Array
    b: Array
    c: Array
    gain: Array | None = None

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

    def scaled(self, product_with_weights: Array) -> Array:
        """Apply the gain to anything that is linear in `W`."""
        return product_with_weights if self.gain is None else self.gain * product_with_weights

    def hidden_input(self, v: Array) -> Array:
        """vᵀW: what the visible layer adds to the hidden biases."""
        chex.assert_axis_dimension(v, -1, self.visible)
        return self.scaled(contract(v, self.W))

    def hidden_field(self, v: Array) -> Array:
        """c + vᵀW, the log-odds of each hidden unit."""
        return self.c + self.hidden_input(v)

    def visible_field(self, h: Array) -> Array:
        """b + Wh, the log-odds of each visible unit."""
        chex.assert_axis_dimension(h, -1, self.hidden)
        return self.b + self.scaled(contract(h, self.W, right_axis=1))

    def hidden_given(self, v: Array) -> Array:
        """p(h = 1 | v)."""
        return jax.nn.sigmoid(self.hidden_field(v))

    def visible_given(self, h: Array) -> Array:
        """p(v = 1 | h)."""
        return jax.nn.sigmoid(self.visible_field(h))

    def sample_hidden(self, key: Array, v: Array) -> Array:
        return bernoulli(key, self.hidden_given(v))

    def sample_visible(self, key: Array, h: Array) -> Array:
        return bernoulli(key, self.visible_given(h))

    def energy(self, v: Array, h: Array) -> Array:
        return -contract(v, self.b) - (self.hidden_field(v) * h).sum(-1)

    def free_energy(self, v: Array) -> Array:
        """F(v) = -log Σ_h exp(-E(v, h)), so that log p(v) = -F(v) - log Z."""
        hidden_terms = sum_softplus(self.hidden_field(v))
        return -contract(v, self.b) - hidden_terms

    def hidden_free_energy(self, h: Array) -> Array:
        """F(h) = -log Σ_v exp(-E(v, h))."""
        visible_terms = sum_softplus(self.visible_field(h))
        return -contract(h, self.c) - visible_terms

    def moments(self, v: Array) -> "RBM":
        """The means of v hᵀ, v and h over the rows of `v`, with h averaged out. This is -∇ mean F(v)."""
        chex.assert_rank(v, 2)
        weights = jnp.full(len(v), 1 / len(v), jnp.float32)
        h = self.hidden_given(v)
        return RBM(contract(v, h / len(v), left_axis=0), contract(weights, v), contract(weights, h))

    def transposed(self) -> "RBM":
        """The same distribution with the layers exchanged."""
        return RBM(self.W.T, self.c, self.b, self.gain)

    def tempered(self, beta: Array, base: Array) -> "RBM":
        """The model ∝ exp(-β E(v, h) + (1 - β) base·v). At β = 0 its units are independent."""
        return RBM(self.W, beta * self.b + (1 - beta) * base, beta * self.c, self.scaled(beta))

    def tempering_slope(self, base: Array, v: Array, h: Array) -> Array:
        """-E(v, h) - base·v: the derivative in β of `tempered`'s unnormalized log-probability."""
        return contract(v, self.b - base) + contract(self.hidden_field(v) * h, jnp.ones(self.hidden))


def independent_biases(marginals: ArrayLike) -> Array:
    """The biases of independent units that are on with the given probabilities."""
    clipped = jnp.clip(jnp.asarray(marginals, jnp.float32), _MARGINAL_CLIP, 1 - _MARGINAL_CLIP)
    return jnp.log(clipped) - jnp.log1p(-clipped)


@partial(jax.jit, static_argnames=("hidden", "scale", "uniform"))
def initial_rbm(key: Array, marginals: ArrayLike, hidden: int, scale: float = 0.01, uniform: bool = False) -> RBM:
    """W ~ N(0, scale²) or uniform within ±scale, c = 0, and the b that matches the data's column means."""
    b = independent_biases(marginals)
    shape = (len(b), hidden)
    draws = (
        jax.random.uniform(key, shape, jnp.float32, -1, 1) if uniform else jax.random.normal(key, shape, jnp.float32)
    )
    return RBM(scale * draws, b, jnp.zeros(hidden, jnp.float32))


def checked_model(rbm: RBM) -> RBM:
    """`rbm` in float32 on the device, or an error if a parameter is not a finite real number."""
    if not isinstance(rbm, RBM):
        raise InputError(f"Expected an rbmjax.RBM, not {type(rbm).__name__}. A loaded model has it as `.rbm`.")
    arrays = {}
    for name, values in (("W", rbm.scaled(rbm.W)), ("b", rbm.b), ("c", rbm.c)):
        array = np.asarray(values)
        if array.dtype.kind not in "biuf" or array.size == 0:
            raise InputError(f"{name} must hold real numbers, but it is {array.dtype} of shape {array.shape}.")
        if bad := np.count_nonzero(~(np.abs(array.astype(np.float64)) < LARGEST_PARAMETER)):
            raise InputError(f"{name} has {bad:,} NaN or infinite values. The training that made it diverged.")
        arrays[name] = jnp.asarray(array.astype(np.float32))
    return rbm.replace(**arrays, gain=None)
