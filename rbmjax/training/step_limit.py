"""A limit on how far one update may move the model."""

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._native.backend import operation
from rbmjax.model import RBM


def limited(step: RBM, rbm: RBM, rows: list[Array], limit: float) -> tuple[RBM, Array]:
    """`step`, shortened until the change in F(v) over `rows` has a standard deviation of at most `limit`.

    A change that all rows share only moves log Z. The spread is what moves probability between them, which the
    chains must follow. It is taken to first order. Also returns whether the limit bound.
    """
    spread = jnp.concatenate([free_energy_changes(rbm, step, v) for v in rows]).std()
    scale = limit / jnp.maximum(spread, limit)
    return jax.tree.map(lambda change: scale * change, step), spread > limit


@operation("free_energy_change")
def free_energy_changes(rbm: RBM, step: RBM, v: Array) -> Array:
    """How much `step` changes F of each row of `v`, to first order."""
    return jax.jvp(lambda model: model.free_energy(v), (rbm,), (step,))[1]
