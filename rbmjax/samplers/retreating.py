"""Training with a reservoir, which goes back to its checkpoint when the model has outrun it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.pytree import PyTree, bounded, static
from rbmjax.errors import InputError, whole_number
from rbmjax.kernels.base import Chains, Info, Kernel
from rbmjax.kernels.reservoir import Reservoir, Stocked
from rbmjax.kernels.trajectory import Trail, TrajectoryTempering, unstacked
from rbmjax.model import RBM
from rbmjax.samplers.base import ChainSampler, Phase
from rbmjax.samplers.witness import Witness

_SLOWEST_PACE = 2**-10
# Per update, so that a halving is undone in 700 of them.
_RECOVERY = 1.001
# Updates after which the witness follows even without a new checkpoint.
_WITNESS_PERIOD = 500


class Paced(PyTree):
    """`pace` multiplies the optimizer's step."""

    stocked: Stocked
    witness: Witness | None
    pace: Array
    is_retreating: Array
    trail: Trail | None

    @property
    def v(self) -> Array:
        return self.stocked.v


class Retreating(ChainSampler[Paced]):
    """Persistent chains under `Reservoir`. Below a swap rate of `retreat_below`, a new reservoir could not be trusted.

    Then the model returns to the last checkpoint, and its steps are halved. They slowly grow back.
    `witnesses` further rows follow the checkpoints and give a running log Z. With 0, that work is saved.
    With `rungs`, some checkpoints are kept as a ladder, which is saved with the model. `TrajectoryTempering` then
    draws from it.
    """

    kernel: Reservoir = dataclasses.field(default_factory=Reservoir)
    retreat_below: float = bounded(0.1, 0, 1)
    witnesses: int = static(1000, minimum=0)
    rungs: int = static(0)

    def check(self) -> None:
        super().check()
        if self.rungs != 0:
            whole_number("rungs", self.rungs, 3)
        if not isinstance(self.kernel, Reservoir):
            raise InputError(f"``kernel`` must be an rbmjax.Reservoir, not {type(self.kernel).__name__}.")

    @property
    def markov_kernel(self) -> Kernel:
        return TrajectoryTempering(self.rungs) if self.rungs else self.kernel

    def ladder_of(self, state: Paced) -> tuple[RBM, ...] | None:
        return None if state.trail is None else unstacked(state.trail.models)

    def work(self, rbm: RBM, batch: int, logged: Mapping[str, Any]) -> float:
        renewals, kernel = logged.get("checkpoints", 0), self.kernel
        refill = (self.chains or batch) * ((kernel.rows + 2) * kernel.thinning * kernel.sweeps + 2 * self.rungs)
        following = self.witnesses * Witness.work_per_row(rbm)
        return super().work(rbm, batch, logged) + renewals * (refill + following) + following / _WITNESS_PERIOD

    def init(self, key: Array, rbm: RBM, batch: Array) -> Paced:
        start_key, hidden_key, witness_key = jax.random.split(key, 3)
        stocked, witness, trail = _at_checkpoint(hidden_key, self._start_at(start_key, rbm, batch)), None, None
        if self.witnesses:
            rows, log_z = self.kernel.annealed(witness_key, rbm, self.witnesses)
            witness = Witness(rbm, rbm.visible_units.rows(rows), log_z)
        if self.rungs:
            trail_key, base = jax.random.fold_in(key, 3), self.kernel.base_biases(rbm)
            trail = Trail.start(trail_key, rbm, stocked.reservoir[0], base, self.rungs - 1)
        return Paced(stocked, witness, jnp.float32(1), jnp.bool(False), trail)

    def estimate(self, key: Array, rbm: RBM, state: Paced, phase: Phase) -> tuple[RBM, Paced, Info]:
        run_key, retreat_key, witness_key = jax.random.split(key, 3)
        moved, info = self.kernel.run(run_key, rbm, state.stocked, self.k)
        retreats = info["swap_rate"] < self.retreat_below
        stocked = jax.lax.cond(
            retreats,
            lambda: _at_checkpoint(retreat_key, moved),
            lambda: self.kernel.adapt(rbm, moved, info, phase.update),
        )
        renews = (stocked.steps > moved.steps) & ~retreats
        pace = jnp.clip(state.pace * jnp.where(retreats, 0.5, _RECOVERY), _SLOWEST_PACE, 1)
        info = info | {
            "pace": pace,
            "checkpoints": renews.astype(jnp.float32),
            "retreats": retreats.astype(jnp.float32),
        }
        if (witness := state.witness) is not None:
            follows = renews | (~retreats & (jnp.asarray(phase.update) % _WITNESS_PERIOD == 0))
            witness = jax.lax.cond(follows, lambda old: old.moved_to(witness_key, rbm), lambda old: old, witness)
            info["running_log_z"] = witness.log_z
        if (trail := state.trail) is not None:
            trail = jax.lax.cond(renews, lambda old: old.joined_by(rbm, stocked.reservoir[0]), lambda old: old, trail)
        return rbm.moments(moved.v), Paced(stocked, witness, pace, retreats, trail), info

    def next_model(self, rbm: RBM, step: RBM, state: Paced) -> RBM:
        def moved(value: Array, change: Array, checkpoint: Array) -> Array:
            return jnp.where(state.is_retreating, checkpoint, value + state.pace * change)

        return jax.tree.map(moved, rbm, step, state.stocked.checkpoint)


def _at_checkpoint(key: Array, stocked: Stocked) -> Stocked:
    v = stocked.checkpoint.visible_units.states(stocked.reservoir[0])
    return stocked.replace(chains=Chains(v, stocked.checkpoint.sample_hidden(key, v)), swap_rate=jnp.float32(1))
