"""The centering trick, as a wrapper around any optax optimizer."""

import jax.numpy as jnp
import optax
from jax import Array

from rbmjax._core.numerics import contract
from rbmjax._core.pytree import PyTree
from rbmjax.model import RBM

_OFFSET_RATE = 0.01


class CenteredState(PyTree):
    hidden_offset: Array
    inner: optax.OptState


def centered(
    inner: optax.GradientTransformationExtraArgs, visible_offset: Array
) -> optax.GradientTransformationExtraArgs:
    """Take `inner`'s steps in the coordinates of the centered RBM (Melchior, Fischer and Wiskott 2016).

    With μ the data's means and λ a running mean of p(h | v), the centered weight gradient is
    gW - μ gcᵀ - gb λᵀ, and a step (uW, ub, uc) there is (uW, ub - uW λ, uc - uWᵀ μ) here.
    The model itself stays uncentered. `update` needs the batch's mean of p(h | v) as `hidden_mean`.
    """

    def init(params: RBM) -> CenteredState:
        return CenteredState(params.hidden_units.mean(jnp.zeros_like(params.c)), inner.init(params))

    def update(
        gradient: RBM, state: CenteredState, params: RBM | None = None, *, hidden_mean: Array, **extra: object
    ) -> tuple[RBM, CenteredState]:
        offset = state.hidden_offset + _OFFSET_RATE * (hidden_mean - state.hidden_offset)
        weights = gradient.W - jnp.outer(visible_offset, gradient.c) - jnp.outer(gradient.b, offset)
        step, inner_state = inner.update(gradient.replace(W=weights), state.inner, params, **extra)
        step = step.replace(b=step.b - contract(step.W, offset), c=step.c - contract(visible_offset, step.W))
        return step, CenteredState(offset, inner_state)

    return optax.GradientTransformationExtraArgs(init, update)
