"""The host's side of training: short compiled chunks, their timing, and the watch for divergence."""

import time
from collections.abc import Callable, Iterator

import jax
import numpy as np
from jax.typing import ArrayLike

from rbmjax._core import sharding
from rbmjax._core.memory import require_memory
from rbmjax._core.random import seed_key
from rbmjax.errors import DivergedError, whole_number
from rbmjax.model import LARGEST_PARAMETER, RBM, checked_model, initial_rbm
from rbmjax.training.trainer import Trainer, TrainState

# Long enough to hide the cost of a call, short enough for a lively progress bar and a prompt Ctrl-C.
_CHUNK_SECONDS = 0.3
_SMALLER = "Lower ``hidden``, ``chains`` or ``batch``."


class TrainingLoop:
    """Compiles a trainer once, then advances it on request.

    `start` is a model, or a number of hidden units for `initial(key, marginals, hidden)` to make one with.
    """

    def __init__(
        self,
        trainer: Trainer,
        rows: np.ndarray,
        start: RBM | int,
        seed: int,
        devices: int | str = 1,
        initial: Callable[[jax.Array, ArrayLike, int], RBM] = initial_rbm,
    ) -> None:
        began = time.perf_counter()
        self.trainer, self._mesh = trainer, sharding.device_mesh(devices)
        hidden = start.hidden if isinstance(start, RBM) else whole_number("hidden", start, 1)
        # Weights, both phases' moments and a step exist under any optimizer. This check needs no allocation.
        require_memory(16 * (np.size(trainer.marginals) + trainer.batch) * hidden, "Training", _SMALLER)
        model_key, run_key = jax.random.split(seed_key(whole_number("seed", seed, 0)))
        rbm = (
            checked_model(start, any_units=True)
            if isinstance(start, RBM)
            else initial(model_key, trainer.marginals, hidden)
        )

        self._trainer, self._rows, rbm = sharding.copy_to_all((trainer, rows, rbm), self._mesh)
        with sharding.using(self._mesh):
            shapes = jax.eval_shape(Trainer.init, self._trainer, run_key, rbm, self._rows)
            state_bytes = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))
            require_memory(2 * state_bytes, "Training", _SMALLER)
            self._state = self._trainer.init(run_key, rbm, self._rows)
            self._advance = Trainer.advance.lower(self._trainer, self._state, self._rows, np.int32(0)).compile()
        usage = self._advance.memory_analysis()
        self.device_bytes = 2 * state_bytes + (usage.temp_size_in_bytes if usage else 0)
        require_memory(self.device_bytes, "Training", _SMALLER)

        self._chunk = 1
        self.train_seconds = 0.0
        self.compile_seconds = time.perf_counter() - began

    @property
    def state(self) -> TrainState:
        """The last state whose parameters were finite, on one device."""
        return sharding.local_copy(self._state)

    @state.setter
    def state(self, state: TrainState) -> None:
        self._state = sharding.copy_to_all(state, self._mesh)

    @property
    def update(self) -> int:
        return int(self._state.update)

    def chunks_until(self, target: int) -> Iterator[int]:
        """Train up to update `target`, yielding the update number after each chunk."""
        while (remaining := target - self.update) > 0:
            count = min(self._chunk, remaining)
            began = time.perf_counter()
            advanced = self._run(self._state, count)
            seconds = time.perf_counter() - began
            if not is_finite(advanced):
                raise DivergedError(self._first_bad_update(count))
            self._state = advanced
            self.train_seconds += seconds
            self._chunk = max(1, min(8 * self._chunk, *sharding.from_each_host(int(count * _CHUNK_SECONDS / seconds))))
            yield self.update

    def time_updates(self, count: int) -> float:
        """Train on, whether or not that diverges, and return the seconds per update."""
        began = time.perf_counter()
        self._state = self._run(self._state, count)
        return (time.perf_counter() - began) / count

    def take_info(self, updates: int) -> dict[str, float | list[float]]:
        """The means of the sampler's figures over the `updates` updates since the last call."""
        totals = self.state.info_total
        zeros = {name: np.zeros(total.shape, np.float32) for name, total in totals.items()}
        self._state = self._state.replace(info_total=sharding.copy_to_all(zeros, self._mesh))
        return {name: (np.asarray(total, np.float64) / updates).tolist() for name, total in totals.items()}

    def _run(self, state: TrainState, count: int) -> TrainState:
        return jax.block_until_ready(self._advance(self._trainer, state, self._rows, np.int32(count)))

    def _first_bad_update(self, count: int) -> int:
        # A replay is exact, so updates need not pay for a check of their own.
        state = self._state
        for _ in range(count):
            state = self._run(state, 1)
            if not is_finite(state):
                break
        return int(state.update)


def is_finite(state: TrainState) -> bool:
    return all((np.abs(np.asarray(leaf)) < LARGEST_PARAMETER).all() for leaf in jax.tree.leaves(state.rbm))
