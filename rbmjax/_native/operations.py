"""The native kernels as functions of arrays. States may have any leading axes."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from rbmjax._core.random import bits
from rbmjax._native.calls import call, call_on_rows

# W, b, c and the gain.
Parameters = tuple[Array, Array, Array, Array | None]


def weighted(x: Array, W: Array) -> Array:
    """x W."""
    (result,) = call_on_rows("weighted", [_floats(W)], [_as_rows(x)], [W.shape[1:]])
    return result.reshape(*x.shape[:-1], -1)


def outer(x: Array, p: Array) -> tuple[Array, Array]:
    """xᵀp, and the sums of x's columns."""
    pairs, totals = call_on_rows("outer", [], [x, p], [(x.shape[1], p.shape[1]), x.shape[1:]], sums_rows=True)
    return pairs, totals


def visible_sums(parameters: Parameters, h: Array) -> Array:
    """Σ softplus(b + gain W h)."""
    W, b, _, gain = map(_floats, parameters)
    return call_on_rows("visible_sums", [W, b, gain], [_as_rows(h)], [()])[0].reshape(h.shape[:-1])


def shifted_sums(fields: Array, shifts: Array) -> Array:
    """Σ softplus(field + shift), as (fields, shifts)."""
    return call_on_rows("shifted_sums", [_floats(shifts)], [fields], [(len(shifts),)])[0]


def chosen(sizes: ArrayLike, field: Array, noise: Array) -> Array:
    """One-hot states of sites with these `sizes`, each drawn by its own uniform `noise`."""
    rows = [_as_rows(field), _as_rows(noise)]
    return call_on_rows("choose", [jnp.asarray(sizes, jnp.uint32)], rows, [field.shape[-1:]])[0].reshape(field.shape)


def site_sums(sizes: ArrayLike, field: Array) -> Array:
    """Σ over sites of log Σ exp(field)."""
    (sums,) = call_on_rows("site_sums", [jnp.asarray(sizes, jnp.uint32)], [_as_rows(field)], [()])
    return sums.reshape(field.shape[:-1])


def moved(name: str, key: Array, parameters: Parameters, v: Array, h: Array, steps: int) -> list[Array]:
    """v and h after `steps` steps of "gibbs" or "flip", and that v's product with W. A "scan" gives v and h alone."""
    shared = [_words(key), *map(_floats, parameters)]
    rows = [_as_rows(h), _as_rows(v)] if name == "flip" else [_as_rows(h)]
    shapes = [parameters[1].shape, *[parameters[2].shape] * (1 if name == "scan" else 2)]
    results = call_on_rows(name, shared, rows, shapes, steps=steps, is_random=True)
    return [result.reshape(*h.shape[:-1], -1) for result in results]


def completed(
    thresholds: Array, encoder: Array, feature_bias: Array, readout: Array, direct: Array, bias: Array
) -> Array:
    """A proposal's bits, each on where its log-odds exceed its threshold. The weights need no mask."""
    shared = [encoder.T, feature_bias, readout.T, direct.T, bias]
    return call_on_rows("complete", list(map(_floats, shared)), [thresholds], [bias.shape])[0]


def gradient(parameters: Parameters, v: Array, batch: Array) -> list[Array]:
    """The moments of the bits `v` less those of the uint8 `batch`, as W, b and c; then the batch's hidden means."""
    W, b, c, _ = map(_floats, parameters)
    return call("gradient", [W, c, _floats(v), batch], [W.shape, b.shape, c.shape, c.shape])


def moved_with_gradient(
    name: str, key: Array, parameters: Parameters, v: Array, h: Array, steps: int, batch: Array
) -> list[Array]:
    """The v and h of `moved`, then the results of `gradient` there."""
    W, b, c, gain = map(_floats, parameters)
    arguments = [jnp.uint32(0), _words(key), W, b, c, gain, h, *[v] * (name == "flip"), batch]
    return call(name, arguments, [v.shape, h.shape, W.shape, b.shape, c.shape, c.shape], steps)


def rises(parameters: Parameters, step: Parameters, x: Array) -> Array:
    """How much a `step` raises -F of each row, to first order."""
    W, _, c, _ = parameters
    return call_on_rows("rises", list(map(_floats, (W, c, *step[:3]))), [x], [()])[0]


def _words(key: Array) -> Array:
    words = jax.random.key_data(key)
    return words if words.shape == (2,) else bits(key, (2,))


def _floats(parameter: Array | None) -> Array:
    return jnp.asarray(1 if parameter is None else parameter, jnp.float32)


def _as_rows(states: Array) -> Array:
    return states.reshape(-1, states.shape[-1])
