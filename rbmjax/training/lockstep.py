"""Many seeds of one training in one `vmap`. A small model's update is mostly overhead, which they then share."""

import time
from collections.abc import Iterator, Sequence

import jax
import numpy as np

from rbmjax.training.loop import TrainingLoop, is_finite
from rbmjax.training.trainer import Trainer

_CHUNK = 2000

_advance_all = jax.jit(jax.vmap(Trainer.advance, in_axes=(None, 0, None, None)))


class Lockstep:
    """Advances loops that share a trainer, rows and an update number. Each is billed an equal share of the time."""

    def __init__(self, loops: Sequence[TrainingLoop], trainer: Trainer, rows: np.ndarray) -> None:
        began = time.perf_counter()
        self._loops, (self._trainer, self._rows) = loops, jax.device_put((trainer, rows))
        self._advance = _advance_all.lower(self._trainer, self._stacked(), self._rows, np.int32(0)).compile()
        for loop in loops:
            loop.compile_seconds += (time.perf_counter() - began) / len(loops)
        self.diverged = False

    def chunks_until(self, target: int) -> Iterator[int]:
        """Like `TrainingLoop.chunks_until`. If a seed diverges, all stop at their last good state."""
        while not self.diverged and (remaining := target - self._loops[0].update) > 0:
            states, began = self._stacked(), time.perf_counter()
            states = jax.device_get(self._advance(self._trainer, states, self._rows, np.int32(min(remaining, _CHUNK))))
            seconds = time.perf_counter() - began
            if not is_finite(states):
                self.diverged = True
                return
            for index, loop in enumerate(self._loops):
                loop.state = jax.tree.map(lambda leaf, index=index: leaf[index], states)
                loop.train_seconds += seconds / len(self._loops)
            yield self._loops[0].update

    def _stacked(self) -> object:
        return jax.tree.map(lambda *leaves: np.stack(leaves), *(loop.state for loop in self._loops))
