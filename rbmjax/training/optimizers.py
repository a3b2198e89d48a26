"""Recipes for optax optimizers.

An optax optimizer closes over its numbers, so each new learning rate would compile training again.
A recipe keeps them as leaves, and builds the optimizer inside the compiled step.
"""

import dataclasses
from typing import Any, Self

import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from rbmjax._core.pytree import PyTree, static
from rbmjax.errors import InputError, require_between
from rbmjax.kernels.base import Info
from rbmjax.model import RBM
from rbmjax.training.centering import centered

# A training with a constant schedule may be extended, so its first updates cannot depend on its length.
_ENDLESS_SPAN = 2000
_SCHEDULES = {
    "constant": jnp.ones_like,
    "linear": lambda done: 1 - done,
    "cosine": lambda done: jnp.cos(jnp.pi / 2 * done) ** 2,
}


class Seen(PyTree):
    """What an update saw: the data's `marginals`, a `batch`, and any lasting `chains`, also before their move.

    In a mixed table, each row of W has one of the `boosts`, by which the natural step hastens a rare value.
    """

    marginals: Array
    batch: Array
    chains: Array | None
    earlier_chains: Array | None
    boosts: Array | float = 1.0

    @property
    def rows(self) -> list[Array]:
        return [self.batch] if self.chains is None else [self.batch, self.chains]


class Optimizer(PyTree):
    """A direction, scaled by `lr` and a `schedule` (cosine, linear or constant) that ends with the training.

    `weight_decay` adds weight_decay · |W|² / 2 to the loss, in nats per row. Biases do not decay.
    `l1` adds l1 · Σ |W|, and `l1_squared` adds l1_squared / (2 V) · Σ_j (Σ_i |W_ij|)², with V the rows of W.
    These two grow from 0 over the first share `penalty_ramp` of the updates: at full strength, they could hold the
    small first weights at zero. With a constant schedule, that share is of 2,000 updates.
    `fit` sets an `l1_squared` of None from the data. Elsewhere it is 0.
    """

    lr: float
    schedule: str = static("cosine")
    weight_decay: float = 0.0
    # Static, so that a penalty that is not used costs nothing.
    l1: float = dataclasses.field(default=0.0, kw_only=True, metadata={"static": True})
    # A leaf, so that a search over it compiles once. A `Trainer` turns 0 into None, which costs nothing.
    l1_squared: float | None = dataclasses.field(default=0.0, kw_only=True)
    penalty_ramp: float = dataclasses.field(default=0.1, kw_only=True)

    def check(self) -> None:
        require_between("penalty_ramp", self.penalty_ramp, 0, 1)
        require_between("lr", self.lr, 0, strict=True)
        for name in ("weight_decay", "l1", "l1_squared"):
            require_between(name, getattr(self, name), 0)
        if self.schedule not in _SCHEDULES:
            raise InputError(f"``schedule`` must be one of {', '.join(_SCHEDULES)}, not {self.schedule!r}.")

    def direction(self) -> optax.GradientTransformation:
        raise NotImplementedError(f"{type(self).__name__} must define direction(self).")

    def build(self, updates: Array | float) -> optax.GradientTransformation:
        """The optax optimizer for a training of `updates` updates."""

        descent = optax.scale_by_schedule(lambda count: -self.step_size(count, updates))
        # Checkpoints name this state's leaves by their places.
        chain = optax.chain(optax.identity(), self.direction(), descent)

        def update(gradient: RBM, state: Any, rbm: RBM, **extra: object) -> tuple[optax.Updates, optax.OptState]:
            pull = self.weight_decay * rbm.W
            if self.l1 or self.l1_squared is not None:
                squared = 0 if self.l1_squared is None else self.l1_squared
                span = _ENDLESS_SPAN if self.schedule == "constant" else updates
                grown = jnp.minimum((state[-1].count + 1) / (self.penalty_ramp * span + 1), 1)
                pull += grown * jnp.sign(rbm.W) * (self.l1 + squared * jnp.abs(rbm.W).mean(0))
            return chain.update(gradient.replace(W=gradient.W + pull), state, rbm, **extra)

        return optax.GradientTransformationExtraArgs(chain.init, update)  # type: ignore[arg-type]

    def steps(self, updates: Array | float, marginals: Array | None) -> optax.GradientTransformationExtraArgs:
        """What training runs: `build`, centered on any `marginals`. Its `update` is told `hidden_mean` and `seen`."""
        optimizer = optax.with_extra_args_support(self.build(updates))
        return centered(optimizer, marginals) if marginals is not None and self.allows_centering else optimizer

    def step_size(self, count: ArrayLike, updates: Array | float) -> Array:
        """The learning rate after `count` of `updates` updates."""
        return self.lr * _SCHEDULES[self.schedule](jnp.minimum(count / updates, 1))

    @property
    def allows_centering(self) -> bool:
        return True

    @property
    def own_step_limit(self) -> float:
        """The `step_limit` of a training that names none, in nats. 0 is no limit."""
        return 0.0

    def with_training(self, key: Array, rows: int) -> Self:
        """This recipe, told a `key` of its own and the number of training `rows`."""
        return self

    def products(self, rbm: RBM, seen_rows: int) -> int:
        """Its own work in one update of `rbm` with so many `seen_rows`, in products of a row with W."""
        return 0

    def logged(self, state: optax.OptState) -> Info:
        """Figures of the last update, from its `state`."""
        return {}

    def kept_draws(self, state: optax.OptState) -> dict[int, RBM]:
        """The models that its `state` has kept, by update."""
        return {}


class Adam(Optimizer):
    """Adam (Kingma and Ba 2015). `b1` and `b2` are the decays of its two averages, and `eps` guards its division."""

    lr: float = 0.003
    b1: float = 0.9
    b2: float = 0.999
    eps: float = 1e-8

    def check(self) -> None:
        super().check()
        require_between("b1", self.b1, 0, 0.999999)
        require_between("b2", self.b2, 0, 0.999999)
        require_between("eps", self.eps, 0, strict=True)

    @property
    def own_step_limit(self) -> float:
        return 4.0

    def direction(self) -> optax.GradientTransformation:
        return optax.scale_by_adam(self.b1, self.b2, self.eps)


class SGD(Optimizer):
    """Plain stochastic gradient descent."""

    lr: float = 0.05

    def direction(self) -> optax.GradientTransformation:
        return optax.identity()
