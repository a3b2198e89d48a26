"""A limit on how far one update may move the model."""

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax.model import RBM


def limited(step: RBM, rbm: RBM, rows: list[Array], limit: float) -> tuple[RBM, Array]:
    """`step`, shortened until the change in F(v) over `rows` has a standard deviation of at most `limit`.

    A change that all rows share only moves log Z. The spread is what moves probability between them, which the
    chains must follow. It is taken to first order. Also returns whether the limit bound.
    """
    changes = [jax.jvp(lambda model, v=v: model.free_energy(v), (rbm,), (step,))[1] for v in rows]
    spread = jnp.concatenate(changes).std()
    scale = limit / jnp.maximum(spread, limit)
    return jax.tree.map(lambda change: scale * change, step), spread > limit
