"""A limit on how far one update may move the model."""

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._native import operations
from rbmjax._native.calls import on_cpu
from rbmjax.model import RBM, parameters_of, runs_natively


def limited(step: RBM, rbm: RBM, rows: list[Array], limit: float) -> tuple[RBM, Array]:
    """`step`, shortened until the change in F(v) over `rows` has a standard deviation of at most `limit`.

    A change that all rows share only moves log Z. The spread is what moves probability between them, which the
    chains must follow. It is taken to first order. Also returns whether the limit bound.
    """
    is_native = runs_natively(rbm, rows[0]) and rbm.gain is None
    changes = [on_cpu(_native_change, _change, rbm, step, v) if is_native else _change(rbm, step, v) for v in rows]
    spread = jnp.concatenate(changes).std()
    scale = limit / jnp.maximum(spread, limit)
    return jax.tree.map(lambda change: scale * change, step), spread > limit


def _change(rbm: RBM, step: RBM, v: Array) -> Array:
    return jax.jvp(lambda model: model.free_energy(v), (rbm,), (step,))[1]


def _native_change(rbm: RBM, step: RBM, v: Array) -> Array:
    return -operations.rises(parameters_of(rbm), parameters_of(step), v)
