"""The training update, as pure functions that can be jitted, vmapped and sharded."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike

from rbmjax.batches import Cursor, drawn_batch, next_batch
from rbmjax.centering import centered
from rbmjax.errors import InputError, require_between, whole_number
from rbmjax.kernels.base import Info
from rbmjax.model import RBM
from rbmjax.optimizers import Adam, Optimizer
from rbmjax.pytree import PyTree
from rbmjax.samplers.base import Phase, Sampler
from rbmjax.sharding import gathered, split_rows

_BEYOND_ANY_UPDATE = np.uint32(2**32 - 1)


class TrainState(PyTree):
    """All that the next update depends on, besides the trainer and the rows."""

    key_data: Array
    update: Array
    cursor: Cursor
    rbm: RBM
    optimizer: optax.OptState
    sampler: object
    info_total: Info


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _Prebuilt:
    """A user's own optax optimizer, in the place of a recipe."""

    optimizer: optax.GradientTransformation
    allows_centering = True

    def with_training(self, key: Array, rows: int) -> "_Prebuilt":
        return self

    def build(self, updates: float) -> optax.GradientTransformation:
        return self.optimizer


class Trainer(PyTree):
    """How to train. `marginals` are the data's column means; `updates` is the length of the schedule.
    Batches run through shuffled epochs or, with `replacement`, are independent draws.

    Randomness and the order of rows depend on the key and the update number alone, so splitting a training
    into calls of `advance` never changes its result.
    """

    sampler: Sampler
    marginals: ArrayLike
    optimizer: Optimizer | optax.GradientTransformation = dataclasses.field(default_factory=Adam)
    updates: float = 10_000
    batch: int = 100
    centering: bool = True
    replacement: bool = False

    def check(self) -> None:
        whole_number("batch", self.batch, 1)
        require_between("updates", self.updates, 1, 2**31 - 1)
        if not isinstance(self.sampler, Sampler):
            raise InputError(
                f"sampler must be an rbmjax.Sampler, not {type(self.sampler).__name__}. "
                "Wrap a kernel in rbmjax.Persistent."
            )
        if isinstance(self.optimizer, optax.GradientTransformation):
            self.__dict__["optimizer"] = _Prebuilt(self.optimizer)
        if self.centering and not self.optimizer.allows_centering:
            raise InputError(
                f"{type(self.optimizer).__name__} cannot be centered: moving offsets would change what it samples. "
                "Set centering to false."
            )

    @jax.jit
    def init(self, key: Array, rbm: RBM, rows: Array) -> TrainState:
        """The state before the first update, from the model `rbm`."""
        key, sampler_key = jax.random.split(key)
        batch, _ = self._next_batch(key, Cursor.start(), rows)
        sampler_state = self.sampler.with_marginals(jnp.asarray(self.marginals)).init(sampler_key, rbm, batch)
        optimizer_state = self._optax(key, rows).init(rbm)
        state = TrainState(
            jax.random.key_data(key), jnp.int32(0), Cursor.start(), rbm, optimizer_state, sampler_state, {}
        )
        _, info = jax.eval_shape(Trainer._update, self, state, rows)
        return gathered(state.replace(info_total=jax.tree.map(lambda x: jnp.zeros(x.shape, jnp.float32), info)))

    @jax.jit
    def advance(self, state: TrainState, rows: Array, updates: int | Array) -> TrainState:
        """Take `updates` updates in one compiled loop. The count is not static: any count runs the same program."""

        def body(_: Array, state: TrainState) -> TrainState:
            advanced, info = self._update(state.replace(info_total={}), rows)
            return advanced.replace(info_total=jax.tree.map(jnp.add, state.info_total, info))

        return gathered(jax.lax.fori_loop(0, updates, body, state))

    @jax.jit
    def _update(self, state: TrainState, rows: Array) -> tuple[TrainState, Info]:
        key, rbm = jax.random.wrap_key_data(state.key_data), state.rbm
        batch, cursor = self._next_batch(key, state.cursor, rows)
        phase = Phase(batch, rbm.moments(batch), state.update)
        sampler = self.sampler.with_marginals(jnp.asarray(self.marginals))
        moments, sampler_state, info = sampler.estimate(
            jax.random.fold_in(key, state.update), rbm, state.sampler, phase
        )

        gradient = jax.tree.map(jnp.subtract, moments, phase.moments)
        step, optimizer_state = self._optax(key, rows).update(
            gradient, state.optimizer, rbm, hidden_mean=phase.moments.c
        )
        rbm = optax.apply_updates(rbm, step)
        return TrainState(state.key_data, state.update + 1, cursor, rbm, optimizer_state, sampler_state, {}), info

    def _next_batch(self, key: Array, cursor: Cursor, rows: Array) -> tuple[Array, Cursor]:
        numbers, cursor = (drawn_batch if self.replacement else next_batch)(key, cursor, len(rows), self.batch)
        batch = rows.at[split_rows(numbers)].get(mode="promise_in_bounds")
        return split_rows(batch.astype(jnp.float32)), cursor

    def _optax(self, key: Array, rows: Array) -> optax.GradientTransformationExtraArgs:
        own_key = jax.random.fold_in(key, _BEYOND_ANY_UPDATE)
        optimizer = self.optimizer.with_training(own_key, len(rows)).build(self.updates)
        return (
            centered(optimizer, jnp.asarray(self.marginals))
            if self.centering
            else optax.with_extra_args_support(optimizer)
        )
