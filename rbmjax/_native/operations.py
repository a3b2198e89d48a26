"""The native kernels as functions of arrays. States may have any leading axes."""

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.random import bits
from rbmjax._native.calls import call

# W, b, c and the gain.
Parameters = tuple[Array, Array, Array, Array | None]


def weighted(x: Array, W: Array) -> Array:
    """x W."""
    (result,) = call("weighted", [_floats(W)], [_as_rows(x)], [W.shape[1:]])
    return result.reshape(*x.shape[:-1], -1)


def outer(x: Array, p: Array) -> tuple[Array, Array]:
    """xᵀp, and the sums of x's columns."""
    pairs, totals = call("outer", [], [x, p], [(x.shape[1], p.shape[1]), x.shape[1:]], sums_rows=True)
    return pairs, totals


def visible_sums(parameters: Parameters, h: Array) -> Array:
    """Σ softplus(b + gain W h)."""
    W, b, _, gain = map(_floats, parameters)
    return call("visible_sums", [W, b, gain], [_as_rows(h)], [()])[0].reshape(h.shape[:-1])


def shifted_sums(fields: Array, shifts: Array) -> Array:
    """Σ softplus(field + shift), as (fields, shifts)."""
    return call("shifted_sums", [_floats(shifts)], [fields], [(len(shifts),)])[0]


def moved(name: str, key: Array, parameters: Parameters, v: Array, h: Array, steps: int) -> tuple[Array, Array]:
    """The chains after `steps` steps of "gibbs" or "flip", or after one "scan"."""
    words = jax.random.key_data(key)
    shared = [words if words.shape == (2,) else bits(key, (2,)), *map(_floats, parameters)]
    rows = [_as_rows(h), _as_rows(v)] if name == "flip" else [_as_rows(h)]
    shapes = [parameters[1].shape, parameters[2].shape]
    new_v, new_h = call(name, shared, rows, shapes, steps=steps, is_random=True)
    return new_v.reshape(*h.shape[:-1], -1), new_h.reshape(h.shape)


def _floats(parameter: Array | None) -> Array:
    return jnp.asarray(1 if parameter is None else parameter, jnp.float32)


def _as_rows(states: Array) -> Array:
    return states.reshape(-1, states.shape[-1])
