"""The training update, as pure functions that can be jitted, vmapped and sharded."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.typing import ArrayLike

from rbmjax._core.pytree import PyTree, static
from rbmjax._core.sharding import gathered, split_rows
from rbmjax.errors import InputError, require_between, require_instance, whole_number
from rbmjax.kernels.base import Info, in_sweeps
from rbmjax.model import RBM
from rbmjax.samplers.base import Phase, Sampler
from rbmjax.samplers.names import require_fitting
from rbmjax.training.batches import Cursor, Lottery, drawn_batch, next_batch
from rbmjax.training.binned import Binned
from rbmjax.training.gaps import Gaps
from rbmjax.training.hidden_scale import toward_unit_variance
from rbmjax.training.optimizers import Adam, Optimizer, Seen
from rbmjax.training.step_limit import limited

_BEYOND_ANY_UPDATE = np.uint32(2**32 - 1)


class TrainState(PyTree):
    """All that the next update depends on, besides the trainer and the rows. `fills` are their missing cells."""

    key_data: Array
    update: Array
    cursor: Cursor
    rbm: RBM
    optimizer: optax.OptState
    sampler: object
    info_total: Info
    fills: Array | None = None


class _Prebuilt(Optimizer):
    """A user's own optax optimizer, in the place of a recipe."""

    lr: float = 1.0
    optimizer: optax.GradientTransformation = static(optax.identity())

    def build(self, updates: Array | float) -> optax.GradientTransformation:
        return self.optimizer


class Trainer(PyTree):
    """How to train.

    Randomness and the order of rows depend on the key and the update number alone, so splitting a training
    into calls of `advance` never changes its result.

    Args:
        sampler: What estimates the model's moments.
        marginals: The data's column means.
        optimizer: `Natural`, `Adam`, `SGD`, `SGHMC` or any optax optimizer.
        updates: The length of the schedule.
        batch: The rows in one update.
        centering: Take steps in the coordinates of the centered RBM.
        replacement: Draw batches independently, and not through shuffled epochs.
        step_limit: How far one update may move the model, in nats. 0 is no limit, and None the optimizer's own.
        row_weights: One for each row. Batches are then drawn in proportion to them, with replacement.
        missing: `np.isnan(rows)`, if they have missing cells. Each such row then gets a chain that draws them.
        binned: For a mixed table, which of its units are neighbouring bins, and which are rare. `fit` sets it.
    """

    sampler: Sampler
    marginals: ArrayLike
    optimizer: Optimizer | optax.GradientTransformation = dataclasses.field(default_factory=Adam)
    updates: float = 10_000
    batch: int = static(100)
    centering: bool = static(True)
    replacement: bool = static(False)
    step_limit: float | None = static(None)
    row_weights: np.ndarray | Lottery | None = None
    missing: np.ndarray | Gaps | None = None
    binned: Binned | None = None

    def check(self) -> None:
        whole_number("batch", self.batch, 1)
        require_between("updates", self.updates, 1, 2**31 - 1)
        require_instance("sampler", self.sampler, Sampler, "Wrap a kernel in rbmjax.Persistent.")
        if isinstance(self.optimizer, optax.GradientTransformation):
            self.__dict__["optimizer"] = _Prebuilt(optimizer=self.optimizer)
        if not isinstance(self.optimizer, Optimizer):
            raise InputError("``optimizer`` must be an instance, such as rbmjax.Adam() or optax.adam(0.003).")
        if isinstance(self.optimizer.l1_squared, int | float) and self.optimizer.l1_squared == 0:
            self.__dict__["optimizer"] = self.optimizer.replace(l1_squared=None)
        if self.missing is not None and not isinstance(self.missing, Gaps):
            weights = None if isinstance(self.row_weights, Lottery) else self.row_weights
            self.__dict__["missing"] = Gaps.of(self.missing, weights)
        if self.row_weights is not None and not isinstance(self.row_weights, Lottery):
            self.__dict__["row_weights"] = Lottery.of(self.row_weights)
        if self.step_limit is not None:
            require_between("step_limit", self.step_limit, 0)
        if self.centering and not self.optimizer.allows_centering:
            raise InputError(
                f"{type(self.optimizer).__name__} cannot be centered: moving offsets would change what it samples. "
                "Set ``centering=False``."
            )

    def work(self, rbm: RBM, logged: Mapping[str, Any] | None = None) -> float:
        """All the work of one update of `rbm`, in Gibbs sweeps. Some samplers' depends on what they `logged`."""
        # Each row of the batch meets W for its hidden units and for its moments.
        seen_rows = self.batch + (getattr(self.sampler, "chains", None) or self.batch)
        products = 2 * self.batch + self.optimizer.products(rbm, seen_rows) + (seen_rows if self._limit else 0)
        rest = in_sweeps(rbm, products=products, functions=(self.batch + rbm.visible) * rbm.hidden)
        filling = self.missing.work(self.batch) if isinstance(self.missing, Gaps) else 0
        return self.sampler.work(rbm, self.batch, logged or {}) + rest + filling

    @property
    def _limit(self) -> float:
        return self.optimizer.own_step_limit if self.step_limit is None else self.step_limit

    @jax.jit
    def init(self, key: Array, rbm: RBM, rows: Array) -> TrainState:
        """The state before the first update on `rows`, from the model `rbm` and the random `key`."""
        require_fitting(self.sampler, rbm)
        key, sampler_key = jax.random.split(key)
        fills = None
        if isinstance(self.missing, Gaps):
            fills = self.missing.first_fills(_filling_key(key, _BEYOND_ANY_UPDATE), rbm, self.marginals, rows)
        stored, _, fills = self._next_batch(key, Cursor.start(), rows, rbm, fills, _BEYOND_ANY_UPDATE - 1)
        batch = split_rows(rbm.visible_units.states(stored))
        sampler_state = self.sampler.with_marginals(jnp.asarray(self.marginals)).init(sampler_key, rbm, batch)
        optimizer_state = self._optax(key, rows).init(rbm)
        state = TrainState(
            jax.random.key_data(key), jnp.int32(0), Cursor.start(), rbm, optimizer_state, sampler_state, {}, fills
        )
        _, info = jax.eval_shape(Trainer._update, self, state, rows)
        return gathered(state.replace(info_total=jax.tree.map(lambda x: jnp.zeros(x.shape, jnp.float32), info)))

    @jax.jit
    def advance(self, state: TrainState, rows: Array, updates: int | Array) -> TrainState:
        """Take `updates` updates of `state` on `rows`, in one compiled loop. Any count runs the same program."""

        def body(_: Array, state: TrainState) -> TrainState:
            advanced, info = self._update(state.replace(info_total={}), rows)
            return advanced.replace(info_total=jax.tree.map(jnp.add, state.info_total, info))

        return gathered(jax.lax.fori_loop(0, updates, body, state))

    @jax.jit
    def _update(self, state: TrainState, rows: Array) -> tuple[TrainState, Info]:
        key, rbm = jax.random.wrap_key_data(state.key_data), state.rbm
        stored, cursor, fills = self._next_batch(key, state.cursor, rows, rbm, state.fills, state.update)
        batch, stored = split_rows(rbm.visible_units.states(stored)), rbm.visible_units.features(stored)
        phase = Phase(batch, rbm.moments(batch), state.update)
        sampler, sampler_key = (
            self.sampler.with_marginals(jnp.asarray(self.marginals)),
            jax.random.fold_in(key, state.update),
        )
        gradient, hidden_mean, sampler_state, info = sampler._gradient(sampler_key, rbm, state.sampler, phase, stored)
        seen = Seen(jnp.asarray(self.marginals), batch, sampler.rows_of(sampler_state), sampler.rows_of(state.sampler))
        if self.binned is not None:
            gradient = gradient.replace(W=gradient.W + self.binned.pull(rbm.W))
            seen = seen.replace(boosts=self.binned.boosts)
        step, optimizer_state = self._optax(key, rows).update(
            gradient, state.optimizer, rbm, hidden_mean=hidden_mean, seen=seen
        )
        info = info | self.optimizer.logged(optimizer_state)
        if limit := self._limit:
            step, is_bound = limited(step, rbm, seen.rows, limit)
            info = info | {"limited": is_bound.astype(jnp.float32)}
        rbm = sampler.next_model(rbm, step, sampler_state)
        if self.optimizer.allows_centering:  # One that samples the parameters must be left alone.
            rbm = toward_unit_variance(rbm, phase.moments)
        parts = rbm, optimizer_state, sampler_state
        return TrainState(state.key_data, state.update + 1, cursor, *parts, {}, fills), info

    def _next_batch(
        self, key: Array, cursor: Cursor, rows: Array, rbm: RBM, fills: Array | None, update: ArrayLike
    ) -> tuple[Array, Cursor, Array | None]:
        """Complete rows, with their missing cells drawn anew, and the cursor and the fills after them."""
        evenly = drawn_batch if self.replacement else next_batch
        pick = self.row_weights.batch if isinstance(self.row_weights, Lottery) else evenly
        numbers, cursor = pick(key, cursor, len(rows), self.batch)
        batch = rows.at[split_rows(numbers)].get(mode="promise_in_bounds")
        if isinstance(self.missing, Gaps) and fills is not None:
            fills = self.missing.redrawn(_filling_key(key, update), rbm, rows, fills, numbers)
            batch = self.missing.filled(batch, fills, numbers)
        return batch, cursor, fills

    def _optax(self, key: Array, rows: Array) -> optax.GradientTransformationExtraArgs:
        own_key = jax.random.fold_in(key, _BEYOND_ANY_UPDATE)
        # An optimizer that samples the parameters centers its burn-in alone.
        marginals = jnp.asarray(self.marginals) if self.centering or not self.optimizer.allows_centering else None
        return self.optimizer.with_training(own_key, len(rows)).steps(self.updates, marginals)


def _filling_key(key: Array, update: ArrayLike) -> Array:
    return jax.random.fold_in(jax.random.fold_in(key, _BEYOND_ANY_UPDATE - 1), update)
