"""A natural-gradient step, whose length is set in nats."""

import dataclasses
from collections.abc import Callable
from typing import Self, TypeVar

import jax
import jax.numpy as jnp
import optax
from jax import Array

from rbmjax._core.pytree import PyTree
from rbmjax.errors import require_between
from rbmjax.kernels.base import Info
from rbmjax.model import RBM
from rbmjax.training.optimizers import Optimizer, Seen
from rbmjax.training.step_limit import free_energy_changes
from rbmjax.training.whitening import RANK, Whitener

State = TypeVar("State")

# Per unit of `lr`: the step's length in nats over the root of the columns, and the parameters' largest rms change.
_NATS, _LARGEST_CHANGE = 30, 7
_VISIBLE_DAMPING, _HIDDEN_DAMPING = 0.001, 0.1
# The data's covariance is learned from this many rows, and the hidden units' is renewed once in this many updates.
_VISIBLE_ROWS, _HIDDEN_PERIOD, _HIDDEN_SHARE = 10_000, 20, 0.2
# The lag that is allowed, in nats per update, grows as a power of the features' summed variance.
_LARGEST_LAG, _LAG_POWER = 0.014, 1.25
# No feature counts for more than this variance.
_FAIR_BIT = 0.25
# A higher `lr` is only reached as the chains show that they can follow.
_LARGEST_FIRST_RATE = 0.01
# The period is odd, so that the watch on the chains meets every phase of a sampler's own.
_WATCH_PERIOD, _WATCH_GAIN, _LARGEST_SLACK = 5, 0.01, 10
_FEW_ROWS, _TINY = 500, 1e-20


class Whiteners(PyTree):
    count: Array
    visible: Whitener
    hidden: Whitener


class Pace(PyTree):
    """The `share` of a full step that the chains can follow, and the last step's length in `nats`."""

    count: Array
    share: Array
    nats: Array


class Natural(Optimizer):
    """A step along the gradient with the correlations of both layers taken out, and with `momentum`.

    The Fisher matrix is taken as the Kronecker product of the layers' covariances (Martens and Grosse 2015).
    The step is scaled so that the change in F(v), over the batch and the chains, has a standard deviation of
    30 · `lr` · √columns nats, times the schedule. It is shortened while lasting chains lag behind the model.
    `with_training` sets `rows`.
    """

    lr: float = 0.003
    momentum: float = 0.8
    rows: float | None = None
    l1_squared: float | None = dataclasses.field(default=None, kw_only=True)

    def check(self) -> None:
        super().check()
        require_between("momentum", self.momentum, 0, 0.999999)

    def with_training(self, key: Array, rows: int) -> Self:
        return self.replace(rows=float(rows))

    def direction(self) -> optax.GradientTransformation:
        return optax.chain(self._whitening(), optax.trace(self.momentum))

    def steps(self, updates: Array | float, marginals: Array | None) -> optax.GradientTransformationExtraArgs:
        return optax.chain(super().steps(updates, marginals), self._pacing(updates))

    def products(self, rbm: RBM, seen_rows: int) -> int:
        return seen_rows + 2 * min(rbm.visible, RANK) + min(rbm.hidden, 2 * RANK)

    def logged(self, state: optax.OptState) -> Info:
        return {"step_nats": state[-1].nats, "step_share": state[-1].share}

    def _whitening(self) -> optax.GradientTransformationExtraArgs:
        def init(rbm: RBM) -> Whiteners:
            return Whiteners(jnp.int32(0), Whitener.blank(rbm.visible), Whitener.blank(rbm.hidden))

        def update(gradient: RBM, state: Whiteners, rbm: RBM, *, seen: Seen, **_: object) -> tuple[RBM, Whiteners]:
            count = state.count

            def learn_visible(old: Whitener) -> Whitener:
                features = rbm.visible_units.features(seen.batch)
                # Below this variance, a direction of the rows cannot be told from chance.
                chance = features.var(0).sum() / self.rows
                return old.taught(features, 4 / (count + 4), _VISIBLE_DAMPING + chance)

            def learn_hidden(old: Whitener) -> Whitener:
                share = jnp.maximum(1 / (count + 1), _HIDDEN_SHARE)
                return old.taught(rbm.hidden_given(seen.batch), share, _HIDDEN_DAMPING)

            visible = _when(count < max(_VISIBLE_ROWS // len(seen.batch), 20), learn_visible, state.visible)
            hidden = _when((count < 10) | (count % _HIDDEN_PERIOD == 0), learn_hidden, state.hidden)
            gradient = gradient.replace(b=gradient.b - self._unseen_share(rbm, seen.marginals))
            W = hidden.whitened(seen.boosts * visible.whitened(seen.boosts * gradient.W), axis=-1)
            direction = gradient.replace(W=W, b=visible.whitened(gradient.b), c=hidden.whitened(gradient.c))
            return direction, Whiteners(count + 1, visible, hidden)

        return optax.GradientTransformationExtraArgs(init, update)  # type: ignore[arg-type]

    def _unseen_share(self, rbm: RBM, marginals: Array) -> Array:
        """What is added to the data's means, so that a value that few rows never show does not become impossible."""
        units = rbm.visible_units
        smoothed = units.features(units.mean(units.field_for(marginals)))
        return (smoothed - marginals) * jnp.minimum(_FEW_ROWS / (self.rows or 1), 1)

    def _pacing(self, updates: Array | float) -> optax.GradientTransformationExtraArgs:
        def init(rbm: RBM) -> Pace:
            return Pace(jnp.int32(0), jnp.float32(jnp.minimum(_LARGEST_FIRST_RATE / self.lr, 1)), jnp.float32(0))

        def update(step: RBM, state: Pace, rbm: RBM, *, seen: Seen, **_: object) -> tuple[RBM, Pace]:
            columns, rate = rbm.visible_units.columns(rbm.visible), self.step_size(state.count, updates)

            def follow_chains(share: Array) -> Array:
                # Chains in equilibrium lose no free energy on average. Those that lag are still sliding down.
                assert seen.chains is not None and seen.earlier_chains is not None
                lag = (rbm.free_energy(seen.earlier_chains) - rbm.free_energy(seen.chains)).mean()
                variances = ((rbm.visible_units.features(seen.batch) - seen.marginals) ** 2).mean(0)
                allowed = _LARGEST_LAG * jnp.minimum(variances, _FAIR_BIT).sum() ** _LAG_POWER + _TINY
                remaining = rate / self.lr
                slack = jnp.clip(remaining - lag / allowed, -_LARGEST_SLACK, _LARGEST_SLACK)
                return jnp.minimum(share * jnp.exp(_WATCH_GAIN * remaining * slack), 1)

            is_due = state.count % _WATCH_PERIOD == 0
            share = jnp.float32(1) if seen.chains is None else _when(is_due, follow_chains, state.share)
            spread = jnp.concatenate([free_energy_changes(rbm, step, v) for v in seen.rows]).std()
            size = optax.tree.norm(step) / optax.tree.size(step) ** 0.5
            length = jnp.maximum(spread / (_NATS * columns**0.5), size / _LARGEST_CHANGE)
            scale = share * rate / jnp.maximum(length, _TINY)
            return optax.tree.scale(scale, step), Pace(state.count + 1, share, scale * spread)

        return optax.GradientTransformationExtraArgs(init, update)  # type: ignore[arg-type]


def _when(is_due: Array, change: Callable[[State], State], state: State) -> State:
    """Under `vmap` a `cond` runs both branches, but a loop of no turns is still skipped."""

    def changed() -> State:
        return jax.lax.fori_loop(0, is_due.astype(jnp.int32), lambda _, old: change(old), state)

    return jax.lax.cond(is_due, changed, lambda: state)
