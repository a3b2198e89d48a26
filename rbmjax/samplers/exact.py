"""The exact gradient of log Z."""

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.numerics import contract
from rbmjax._core.sharding import split_rows
from rbmjax.kernels.base import Info
from rbmjax.likelihood.exact import (
    ROUTINE_UNITS,
    block_layout,
    require_enumerable,
    smaller_layer,
    smaller_layer_hidden,
    weighed_states,
)
from rbmjax.model import RBM
from rbmjax.samplers.base import Phase, Sampler
from rbmjax.units.kinds import VISIBLE


class Exact(Sampler[tuple]):
    """The model's moments by enumerating the smaller layer: the yardstick for every other sampler."""

    def supports(self, rbm: RBM) -> bool:
        return rbm.visible_units.name in VISIBLE

    def init(self, key: Array, rbm: RBM, batch: Array) -> tuple:
        remedy = f"Use ``hidden={ROUTINE_UNITS}`` or fewer." if rbm.hidden_units.is_discrete else "Use another sampler."
        require_enumerable(rbm, ROUTINE_UNITS, "The exact sampler", remedy)
        return ()

    def estimate(self, key: Array, rbm: RBM, state: tuple, phase: Phase) -> tuple[RBM, tuple, Info]:
        return exact_moments(rbm), state, {}

    def sweeps(self, rbm: RBM, batch: int) -> float:
        return 2.0 ** smaller_layer(rbm)


def exact_moments(rbm: RBM) -> RBM:
    """E[v hᵀ], E[v] and E[h] under the model, in memory that does not grow with the number of states."""
    turned = smaller_layer_hidden(rbm)
    units, (blocks, size) = turned.visible_units, block_layout(turned)

    def add_block(carry: tuple[Array, Array, RBM], block: Array) -> tuple[tuple[Array, Array, RBM], None]:
        peak, mass, sums = carry
        h, log_weights = weighed_states(turned, split_rows(block * size + jnp.arange(size, dtype=jnp.int32)))
        new_peak = jnp.maximum(peak, log_weights.max())
        weights, shrink = jnp.exp(log_weights - new_peak), jnp.exp(peak - new_peak)
        v = units.features(units.mean(field := turned.visible_field(h)))
        pairs = contract(v, weights[:, None] * h, left_axis=0)
        added = turned.with_parameters(pairs, contract(weights, v), contract(weights, h))
        added = added.replace(visible_units=units.expected_statistics(field, weights))
        sums = jax.tree.map(lambda old, new: shrink * old + new, sums, added)
        return (new_peak, shrink * mass + weights.sum(), sums), None

    zeros = jax.tree.map(lambda x: jnp.zeros(x.shape, jnp.float32), turned.replace(gain=None))
    start = (jnp.float32(-jnp.inf), jnp.float32(0), zeros)
    (_, mass, sums), _ = jax.lax.scan(add_block, start, jnp.arange(blocks, dtype=jnp.int32))
    moments = jax.tree.map(lambda total: total / mass, sums)
    return moments if turned is rbm else moments.transposed()
