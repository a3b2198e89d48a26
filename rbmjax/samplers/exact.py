"""The exact gradient of log Z."""

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.numerics import contract
from rbmjax._core.sharding import split_rows
from rbmjax.kernels.base import Info
from rbmjax.likelihood.enumeration import (
    ROUTINE_UNITS,
    block_layout,
    hidden_block,
    require_enumerable,
    smaller_layer,
    smaller_layer_hidden,
)
from rbmjax.model import RBM
from rbmjax.samplers.base import Phase, Sampler


class Exact(Sampler[tuple]):
    """The model's moments by enumerating the smaller layer: the yardstick for every other sampler."""

    def init(self, key: Array, rbm: RBM, batch: Array) -> tuple:
        require_enumerable(rbm, ROUTINE_UNITS, "The exact sampler", f"Use ``hidden={ROUTINE_UNITS}`` or fewer.")
        return ()

    def estimate(self, key: Array, rbm: RBM, state: tuple, phase: Phase) -> tuple[RBM, tuple, Info]:
        return exact_moments(rbm), state, {}

    def sweeps(self, rbm: RBM, batch: int) -> float:
        return 2.0 ** smaller_layer(rbm)


def exact_moments(rbm: RBM) -> RBM:
    """E[v hᵀ], E[v] and E[h] under the model, in memory that does not grow with the number of states."""
    turned = smaller_layer_hidden(rbm)

    def add_block(carry: tuple[Array, Array, RBM], block: Array) -> tuple[tuple[Array, Array, RBM], None]:
        peak, mass, sums = carry
        h = split_rows(hidden_block(turned, block))
        log_weights = -turned.hidden_free_energy(h)
        new_peak = jnp.maximum(peak, log_weights.max())
        weights, shrink = jnp.exp(log_weights - new_peak), jnp.exp(peak - new_peak)
        v = turned.visible_given(h)
        pairs = contract(v, weights[:, None] * h, left_axis=0)
        added = turned.with_parameters(pairs, contract(weights, v), contract(weights, h))
        sums = jax.tree.map(lambda old, new: shrink * old + new, sums, added)
        return (new_peak, shrink * mass + weights.sum(), sums), None

    zeros = turned.with_parameters(*(jnp.zeros(x.shape, jnp.float32) for x in (turned.W, turned.b, turned.c)))
    start = (jnp.float32(-jnp.inf), jnp.float32(0), zeros)
    (_, mass, sums), _ = jax.lax.scan(add_block, start, jnp.arange(block_layout(turned)[0], dtype=jnp.int32))
    moments = jax.tree.map(lambda total: total / mass, sums)
    return moments if turned is rbm else moments.transposed()
