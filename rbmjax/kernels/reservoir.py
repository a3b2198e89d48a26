"""Trajectory tempering against a reservoir of samples of the last checkpoint."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax._core.pytree import bounded, static
from rbmjax._core.random import uniform
from rbmjax.kernels.base import Chains, ExactDraw, Info, WithChains
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.kernels.heating import Heating, independent_log_z, independent_states
from rbmjax.model import RBM

_FIRST_ANNEALING_STEPS = 100
_SMOOTHING = 0.3


class Stocked(WithChains):
    """`reservoir` is (rows per chain, chains, columns): each chain swaps with its own rows."""

    checkpoint: RBM
    reservoir: Array
    # A running mean since the checkpoint.
    swap_rate: Array
    steps: Array
    key_data: Array


class Reservoir(Heating[Stocked]):
    """Only the model is simulated. Its chains swap with stored equilibrium rows of the last checkpoint c.

    A step draws v, swaps it for a stored row r with probability min(1, exp(F(v) + F_c(r) - F(r) - F_c(v))), then
    draws h. When swaps grow rare, the model becomes the checkpoint and its chains fill a new reservoir
    (arXiv:2607.27077).

    Args:
        rows: The reservoir's rows per chain.
        thinning: The steps between two rows of a chain, when a reservoir is filled.
        renew_below: The swap rate at which that happens.
        base: The visible biases that the first reservoir is annealed from, which `with_marginals` sets.
    """

    rows: int = static(10, minimum=1)
    thinning: int = static(3, minimum=1)
    renew_below: float = bounded(0.3, 0, 1)
    base: Array | None = None

    @property
    def sweeps(self) -> float:
        return 4.0

    def init(self, key: Array, rbm: RBM, v: Array) -> Stocked:
        anneal_key, key = jax.random.split(key)
        stock, _ = self.annealed(anneal_key, rbm, self.rows * len(v))
        return self._stocked(key, rbm, v, rbm, stock.reshape(self.rows, *v.shape))

    def equilibrium(self, key: Array, rbm: RBM, draw: ExactDraw) -> Stocked:
        # Swaps with an equal model could not go wrong, so this checkpoint differs.
        key, chain_key, *row_keys = jax.random.split(key, 2 + self.rows)
        checkpoint = jax.tree.map(lambda parameter: 0.6 * parameter, rbm)
        stock = jax.vmap(draw, (0, None))(jnp.stack(row_keys), checkpoint)
        return self._stocked(key, rbm, draw(chain_key, rbm), checkpoint, stock)

    def step(self, key: Array, rbm: RBM, chains: Stocked) -> tuple[Stocked, Info]:
        visible_key, slot_key, swap_key, hidden_key = jax.random.split(key, 4)
        # Rows taken in turn would come back at one lag, which estimates of the effective size overlook.
        slot = jax.random.randint(slot_key, (), 0, self.rows)
        v, stored = rbm.sample_visible(visible_key, chains.chains.h), rbm.visible_units.states(chains.reservoir[slot])
        own, offered = (self.log_gain(rbm, chains.checkpoint, rows) for rows in (v, stored))
        acceptance = jnp.exp(jnp.minimum(offered - own, 0))
        swaps = (uniform(swap_key, acceptance.shape) < acceptance)[:, None]
        v, stored = jnp.where(swaps, stored, v), jnp.where(swaps, v, stored)
        reservoir = chains.reservoir.at[slot].set(rbm.visible_units.rows(stored))
        moved = chains.replace(chains=Chains(v, rbm.sample_hidden(hidden_key, v)), reservoir=reservoir)
        return moved.replace(steps=chains.steps + 1), {"swap_rate": acceptance.mean()}

    def log_gain(self, rbm: RBM, checkpoint: RBM, v: Array) -> Array:
        """log p*(`v`) under `rbm`, less that under `checkpoint`."""
        return checkpoint.free_energy(v) - rbm.free_energy(v)

    def adapt(self, rbm: RBM, chains: Stocked, info: Info, update: Array) -> Stocked:
        chains = chains.replace(swap_rate=chains.swap_rate + _SMOOTHING * (info["swap_rate"] - chains.swap_rate))
        return jax.lax.cond(chains.swap_rate < self.renew_below, lambda: self._renewed(rbm, chains), lambda: chains)

    def _renewed(self, rbm: RBM, chains: Stocked) -> Stocked:
        def collect(chains: Stocked, key: Array) -> tuple[Stocked, Array]:
            keys = jax.random.split(key, self.thinning)
            chains, _ = jax.lax.scan(lambda x, key: self.step(key, rbm, x), chains, keys)
            return chains, chains.v

        key = jax.random.fold_in(jax.random.wrap_key_data(chains.key_data), chains.steps)
        # The first rows are dropped: they still lag behind the model.
        chains, stock = jax.lax.scan(collect, chains, jax.random.split(key, self.rows + 2))
        return chains.replace(checkpoint=rbm, reservoir=rbm.visible_units.rows(stock[2:]), swap_rate=jnp.float32(1))

    def _stocked(self, key: Array, rbm: RBM, v: Array, checkpoint: RBM, stock: Array) -> Stocked:
        hidden_key, own_key = jax.random.split(key)
        chains, key_data = Chains(v, rbm.sample_hidden(hidden_key, v)), jax.random.key_data(own_key)
        return Stocked(chains, checkpoint, rbm.visible_units.rows(stock), jnp.float32(1), jnp.int32(0), key_data)

    def annealed(self, key: Array, rbm: RBM, count: int) -> tuple[Array, Array]:
        """`count` rows of `rbm` and its log Z, from a short AIS. That is ample for a model that is not trained yet."""
        (start_key, hidden_key, key), base = jax.random.split(key, 3), self.base_biases(rbm)

        def cool(step: Array, carry: tuple[Chains, Array]) -> tuple[Chains, Array]:
            chains, log_weights = carry
            log_weights += rbm.tempering_slope(base, chains.v, chains.h) / _FIRST_ANNEALING_STEPS
            cooler = rbm.tempered((step + 1) / jnp.float32(_FIRST_ANNEALING_STEPS), base)
            return Gibbs().step(jax.random.fold_in(key, step), cooler, chains)[0], log_weights

        v = independent_states(start_key, rbm, base, count)
        start = Gibbs().init(hidden_key, rbm.tempered(jnp.float32(0), base), v), jnp.zeros(count, jnp.float32)
        chains, log_weights = jax.lax.fori_loop(0, _FIRST_ANNEALING_STEPS, cool, start)
        return chains.v, independent_log_z(rbm, base) + jax.nn.logsumexp(log_weights) - np.float32(np.log(count))
