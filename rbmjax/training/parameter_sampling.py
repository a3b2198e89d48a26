"""Stochastic gradient Hamiltonian Monte Carlo on the parameters (Chen, Fox and Guestrin 2014)."""

from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.scipy.special import ndtri

from rbmjax._core.pytree import PyTree, static
from rbmjax._core.random import uniform
from rbmjax.errors import InputError, require_between, whole_number
from rbmjax.model import RBM
from rbmjax.training.natural import Natural
from rbmjax.training.optimizers import Optimizer

# Of the burn-in. In the rest, SGHMC's own noise reaches its level.
_CLIMBING_SHARE = 0.8


class SGHMCState(PyTree):
    count: Array
    key_data: Array
    velocity: optax.Updates


def sghmc(
    key: Array, lr: optax.ScalarOrSchedule, rows: float, friction: float = 0.5, prior_std: float = 1.0
) -> optax.GradientTransformation:
    """Turns gradients of the mean loss over `rows` rows into steps through the posterior of any parameters.

        velocity ← (1 - friction) velocity - lr (gradient + θ / (rows prior_std²)) + N(0, 2 friction lr / rows)

    The gradient's own noise is not subtracted, so it widens the posterior by an amount that shrinks with `lr`.

    Args:
        key: The random key of the injected noise.
        lr: The step size, or an optax schedule.
        rows: The number of training rows.
        friction: The share of the velocity lost per update.
        prior_std: The standard deviation of every parameter's normal prior.
    """

    def init(params: optax.Params) -> SGHMCState:
        return SGHMCState(jnp.int32(0), jax.random.key_data(key), jax.tree.map(jnp.zeros_like, params))

    def update(
        gradient: optax.Updates, state: SGHMCState, params: optax.Params = None
    ) -> tuple[optax.Updates, SGHMCState]:
        step = lr(state.count) if callable(lr) else lr
        step_key = jax.random.fold_in(jax.random.wrap_key_data(state.key_data), state.count)

        def move(velocity: Array, gradient: Array, value: Array, key: Array) -> Array:
            pull = gradient + value / (rows * prior_std**2)
            kick = jnp.sqrt(2 * friction * step / rows) * ndtri(uniform(key, value.shape))
            return (1 - friction) * velocity - step * pull + kick

        keys = optax.tree.split_key_like(step_key, params)
        velocity = jax.tree.map(move, state.velocity, gradient, params, keys)
        return velocity, SGHMCState(state.count + 1, state.key_data, velocity)

    return optax.GradientTransformation(init, update)


class KeptDraws(PyTree):
    """A ring of parameters, and the update after which each was kept: 0 for an empty place."""

    count: Array
    updates: Array
    models: RBM


class SGHMC(Optimizer):
    """`sghmc` for training, with its `friction`, and a N(0, `prior_std`²) prior on every weight and bias.

    It keeps up to `draws` models, evenly spaced after the share `burn_in` of the updates, and ending with the last.
    The burn-in first climbs as `Natural` does at the rate `burn_in_lr`. With 0 it takes SGHMC's far slower steps.
    `with_training` sets `rows` and `key`.
    """

    lr: float = 0.01
    schedule: str = static("constant")
    friction: float = 0.5
    prior_std: float = 1.0
    burn_in: float = 0.5
    draws: int = static(10)
    rows: float | None = None
    key: Array | None = None
    burn_in_lr: float = static(0.003)

    def check(self) -> None:
        super().check()
        require_between("friction", self.friction, 0, strict=True)
        require_between("friction", self.friction, 0, 1)
        require_between("prior_std", self.prior_std, 0, strict=True)
        require_between("burn_in", self.burn_in, 0, 1)
        require_between("burn_in_lr", self.burn_in_lr, 0)
        whole_number("draws", self.draws, 1)
        if isinstance(self.weight_decay, float) and self.weight_decay:
            raise InputError("SGHMC takes no ``weight_decay``, since its prior does that job. Lower ``prior_std``.")
        if self.l1 or self.l1_squared:
            raise InputError("SGHMC takes no ``l1`` or ``l1_squared``, since its prior is Gaussian.")

    @property
    def allows_centering(self) -> bool:
        return False

    def with_training(self, key: Array, rows: int) -> Self:
        return self.replace(key=key, rows=float(rows))

    def steps(self, updates: Array | float, marginals: Array | None) -> optax.GradientTransformationExtraArgs:
        assert self.key is not None and self.rows is not None, "with_training comes first"
        moves = sghmc(self.key, lambda count: self.step_size(count, updates), self.rows, self.friction, self.prior_std)
        if self.burn_in_lr:
            until = _CLIMBING_SHARE * self.burn_in * updates
            prior = _shifted_prior(jax.random.split(self.key)[1], self.rows, self.prior_std)
            climbs = optax.chain(prior, Natural(self.burn_in_lr, rows=self.rows).steps(until, marginals))
            moves = optax.chain(
                optax.conditionally_transform(climbs, lambda count: count < until),
                optax.conditionally_transform(moves, lambda count: count >= until),
            )
        return optax.chain(moves, self._keeping_draws(jnp.asarray(updates).astype(jnp.int32)))

    def kept_draws(self, state: optax.OptState) -> dict[int, RBM]:
        kept = jax.device_get(state[-1])
        places = [place for place in np.argsort(kept.updates) if kept.updates[place]]
        return {int(kept.updates[place]): jax.tree.map(lambda x, at=place: x[at], kept.models) for place in places}

    def _keeping_draws(self, updates: Array) -> optax.GradientTransformation:
        span = jnp.maximum(updates - (self.burn_in * updates).astype(jnp.int32), 1)
        spacing = jnp.maximum(span // self.draws, 1)

        def init(rbm: RBM) -> KeptDraws:
            models = jax.tree.map(lambda x: jnp.zeros((self.draws, *x.shape), x.dtype), rbm)
            return KeptDraws(jnp.int32(0), jnp.zeros(self.draws, jnp.int32), models)

        def update(step: RBM, state: KeptDraws, rbm: RBM) -> tuple[RBM, KeptDraws]:
            count, place = state.count + 1, jnp.argmin(state.updates)
            is_due = (updates - count < span) & ((updates - count) % spacing == 0)
            kept, models = jax.tree.map(
                lambda ring, new: ring.at[place].set(jnp.where(is_due, new, ring[place])),
                (state.updates, state.models),
                (count, optax.apply_updates(rbm, step)),
            )
            return step, KeptDraws(count, kept, models)

        return optax.GradientTransformation(init, update)  # type: ignore[arg-type]


def _shifted_prior(key: Array, rows: float, std: float) -> optax.GradientTransformation:
    """The weights' prior, centered on a draw of itself: what the data leave open then starts with its spread."""

    def pulled(gradient: RBM, rbm: RBM) -> RBM:
        centre = std * ndtri(uniform(key, rbm.W.shape))
        return gradient.replace(W=gradient.W + (rbm.W - centre) / (rows * std**2))

    return optax.stateless(pulled)  # type: ignore[arg-type]
