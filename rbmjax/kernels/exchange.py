"""Replica exchange along a ladder of models: neighbours' swaps, and the count of round trips."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax._core.pytree import PyTree
from rbmjax._core.random import uniform
from rbmjax._core.sharding import is_sharded
from rbmjax.kernels.base import Chains

# How far a replica is on a round trip from the model to the hottest rung and back.
_NOT_STARTED, _LEFT_MODEL, _REACHED_HOTTEST = 0, 1, 2


class Exchange(PyTree):
    """Replicas of shape (rungs, chains, units). Rung 0 is the model itself. Pair r joins rungs r and r + 1."""

    replicas: Chains
    trip_stage: Array
    parity: Array

    @staticmethod
    def start(replicas: Chains) -> "Exchange":
        return Exchange(replicas, _mark_ends(jnp.full(replicas.v.shape[:2], _NOT_STARTED, jnp.int32)), jnp.int32(0))

    @property
    def v(self) -> Array:
        return self.replicas.v[0]

    @property
    def offered(self) -> Array:
        """The pairs whose turn it is. Even and odd ones alternate, so that replicas travel and do not diffuse."""
        return np.arange(len(self.trip_stage) - 1) % 2 == self.parity

    def draw_sources(self, key: Array, acceptance: Array) -> Array:
        """The rung that each replica comes from, once offered pairs have swapped with the given probabilities."""
        return sources_after(self.offered[:, None] & (uniform(key, acceptance.shape) < acceptance))

    def swapped(self, replicas: Chains, source: Array) -> tuple["Exchange", Array]:
        """The next ladder, whose `replicas` came from `source`, and the round trips that this ended per chain."""
        stage = take_rungs(self.trip_stage, source)
        return Exchange(replicas, _mark_ends(stage), 1 - self.parity), (stage[0] == _REACHED_HOTTEST).mean()


def sources_after(swaps: Array) -> Array:
    """From (pairs, chains) booleans to (rungs, chains) rung numbers."""
    shift = jnp.diff(jnp.pad(swaps.astype(jnp.int32), ((1, 1), (0, 0))), axis=0)
    return shift + np.arange(len(shift), dtype=np.int32)[:, None]


def take_rungs(replicas: Array, source: Array) -> Array:
    if not is_sharded():  # One gather of whole rows. The form below leaves each chain on its device, but transposes.
        rungs, chains = source.shape
        rows = replicas.reshape(rungs * chains, *replicas.shape[2:])
        return rows.at[source * chains + np.arange(chains, dtype=np.int32)].get(mode="promise_in_bounds")

    def take(of_one_chain: Array, rungs: Array) -> Array:
        return of_one_chain.at[rungs].get(mode="promise_in_bounds")

    return jax.vmap(take, in_axes=1, out_axes=1)(replicas, source)


def _mark_ends(stage: Array) -> Array:
    rung = np.arange(len(stage))[:, None]
    stage = jnp.where((rung == len(stage) - 1) & (stage == _LEFT_MODEL), _REACHED_HOTTEST, stage)
    return jnp.where(rung == 0, _LEFT_MODEL, stage)
