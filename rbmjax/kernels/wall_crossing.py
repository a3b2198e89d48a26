"""Exact Hamiltonian Monte Carlo on relaxed hidden states."""

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.random import bits, uniform
from rbmjax._core.sharding import is_on_cpu
from rbmjax._native.backend import entries_for, operation
from rbmjax.kernels.base import Chains, Info, in_sweeps
from rbmjax.kernels.collapsed import Collapsed, in_bits
from rbmjax.model import RBM
from rbmjax.units.binary import Binary

# The multiply-adds for each weight in a native scan, with the crossings' share.
_NATIVE_PRODUCTS = 12
_WALLS_PER_LAUNCH = 8


class WallCrossingHMC(Collapsed[Chains]):
    """Exact HMC for binary variables (Pakman and Paninski 2013), on p(h) with v summed out.

    Relax h to a real x with h = 1[x > 0] and a Gaussian potential. Over a time of π each coordinate meets its
    wall x = 0 once, in random order, with a kinetic energy drawn from Exp(1). It crosses if that energy covers
    the rise in F(h), and else reflects. Momenta are then redrawn, so x itself is never needed.
    A step is one such trajectory, followed by v ~ p(v | h).
    """

    _operation = "scan"

    @property
    def sweeps(self) -> float:
        return 1.5

    def work(self, rbm: RBM) -> float:
        # The native scan multiplies from tables, where JAX takes an exponential for each weight.
        if entries_for("scan", rbm.replace(hidden_units=Binary())):
            return self.sweeps + in_sweeps(rbm, products=_NATIVE_PRODUCTS)
        return self.sweeps + in_sweeps(rbm, functions=rbm.visible * rbm.hidden)

    def step(self, key: Array, rbm: RBM, chains: Chains) -> tuple[Chains, Info]:
        rbm, chains, restored = in_bits(rbm, chains)
        moved = _trajectory(rbm, key, chains)
        return restored(moved), {"crossing_rate": (moved.h != chains.h).mean()}


@operation("scan")
def _trajectory(rbm: RBM, key: Array, chains: Chains) -> Chains:
    order_key, energy_key, visible_key = jax.random.split(key, 3)
    h = chains.h
    order = jnp.argsort(bits(order_key, h.shape), axis=-1)
    # No unit is met twice, so the direction of each flip is known in advance.
    direction = jnp.take_along_axis(1 - 2 * h, order, axis=-1)
    allowance = -jnp.log(uniform(energy_key, h.shape)) + direction * rbm.c[order]
    columns = rbm.W.T

    def meet_wall(carry: tuple[Array, Array], wall: tuple[Array, ...]) -> tuple[tuple[Array, Array], Array]:
        (field, log_weight), (unit, shift, allowance) = carry, wall
        beyond = field + shift[:, None] * columns.at[unit].get(mode="promise_in_bounds")
        log_weight_beyond = rbm.visible_units.log_partition(beyond)
        crosses = log_weight - log_weight_beyond < allowance
        field = jnp.where(crosses[:, None], beyond, field)
        return (field, jnp.where(crosses, log_weight_beyond, log_weight)), crosses

    field = rbm.visible_field(h)
    walls = (order.T, rbm.scaled(direction).T, allowance.T)
    # An accelerator pays for each turn of a loop.
    _, crossed = jax.lax.scan(
        meet_wall,
        (field, rbm.visible_units.log_partition(field)),
        walls,
        unroll=1 if is_on_cpu() else _WALLS_PER_LAUNCH,
    )
    flipped = jnp.put_along_axis(jnp.zeros(h.shape, bool), order, crossed.T, axis=-1, inplace=False)
    h = jnp.where(flipped, 1 - h, h)
    return Chains(rbm.sample_visible(visible_key, h), h)
