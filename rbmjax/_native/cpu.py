"""The C++ routines. Each takes the arguments of its reference in JAX, and gives results of the same form.

Models, units and chains are defined in the layers above, so they come here untyped. States may have any leading axes.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.sharding import PartitionSpec

from rbmjax._core.numerics import contract
from rbmjax._core.random import bits
from rbmjax._core.sharding import AXIS, is_sharded
from rbmjax._native.build import TARGET


def weighted(x: Array, W: Array) -> Array:
    return _on_rows("weighted", _floats(W), [x], [W.shape[1:]])[0]


def moments(x: Array, other: Array) -> tuple[Array, Array, Array]:
    shapes = [(x.shape[1], other.shape[1]), x.shape[1:]]
    pairs, totals = _on_rows("outer", [], [x, other / len(x)], shapes, sums_rows=True)
    return pairs, totals / len(x), other.mean(0)


def chosen(units: Any, field: Array, noise: Array) -> Array:
    return _on_rows("choose", [jnp.asarray(units.sizes, jnp.uint32)], [field, noise], [field.shape[-1:]])[0]


def site_sums(units: Any, field: Array) -> Array:
    return _on_rows("site_sums", [jnp.asarray(units.sizes, jnp.uint32)], [field], [()])[0]


def shifted_sums(fields: Array, shifts: Array) -> Array:
    return _on_rows("shifted_sums", _floats(shifts), [fields], [(len(shifts),)])[0]


def completed(q: Any, thresholds: Array) -> Array:
    """The weights need no mask."""
    shared = _floats(q.encoder.T, q.feature_bias, q.readout.T, q.direct.T, q.bias)
    return _on_rows("complete", shared, [thresholds.T], [q.bias.shape])[0]


def visible_terms(rbm: Any, h: Array) -> Array:
    return _on_rows("visible_sums", _floats(rbm.W, rbm.b, rbm.gain), [h], [()])[0]


def free_energy_change(rbm: Any, step: Any, v: Array) -> Array:
    return -_on_rows("rises", _floats(rbm.W, rbm.c, step.W, step.b, step.c), [v], [()])[0]


def moved(name: str, rbm: Any, key: Array, chains: Any, steps: int = 1) -> tuple[Any, list[Array]]:
    """The chains after steps of "gibbs", "flip" or "scan". The first two have also found the new v's product with W."""
    shared = [_words(key), *_floats(rbm.W, rbm.b, rbm.c, rbm.gain)]
    rows = [chains.h, chains.v] if name == "flip" else [chains.h]
    shapes = [rbm.b.shape, *[rbm.c.shape] * (1 if name == "scan" else 2)]
    v, h, *product = _on_rows(name, shared, rows, shapes, steps=steps, is_random=True)
    return chains.replace(v=v, h=h), product


def step(name: str, rbm: Any, key: Array, chains: Any) -> Any:
    return moved(name, rbm, key, chains)[0]


def run(rbm: Any, kernel: Any, key: Array, chains: Any, *, steps: int) -> tuple[Any, dict]:
    return moved(kernel._operation, rbm, key, chains, steps)[0], {}


def tempered_step(rbm: Any, kernel: Any, key: Array, chains: Any, beta: Array, base: Array) -> tuple[Any, Array]:
    chains, (product,) = moved(kernel._operation, rbm.tempered(beta, base), key, chains)
    hidden_terms = contract((rbm.c + rbm.scaled(product)) * chains.h, jnp.ones(rbm.hidden))
    return chains, contract(chains.v, rbm.b - base) + hidden_terms


def joint_glide(rbm: Any, key: Array, v: Array, ends: Any, steps: Array) -> tuple[Array, Array]:
    sizes = [] if rbm.is_binary else [jnp.asarray(rbm.visible_units.sizes, jnp.uint32)]
    return _glide("joint_glide", key, steps, _floats(rbm.W, ends.beta, ends.b, ends.c), v, *sizes)


def collapsed_glide(rbm: Any, key: Array, h: Array, ends: Any, steps: Array) -> tuple[Array, Array]:
    return _glide("collapsed_glide", key, steps, _floats(rbm.W, ends.beta, rbm.b, ends.c), h)


def _glide(name: str, key: Array, steps: Array, model: list[Array], x: Array, *sizes: Array) -> tuple[Array, Array]:
    arguments = [_words(key), jnp.uint32(steps), *model, *_floats(x), *sizes]
    states, log_weights = call(name, arguments, [x.shape, x.shape[:1]])
    return states, log_weights


def gradient(rbm: Any, v: Array, batch: Array, positive: Any) -> tuple[Any, Array]:
    """It finds the `positive` moments again from the `batch` of bytes, so that XLA drops their own computation."""
    shapes = [rbm.W.shape, rbm.b.shape, rbm.c.shape, rbm.c.shape]
    *differences, hidden_mean = call("gradient", [*_floats(rbm.W, rbm.c, v), batch], shapes)
    return rbm.with_parameters(*differences), hidden_mean


def run_with_gradient(
    rbm: Any, kernel: Any, key: Array, chains: Any, batch: Array, positive: Any, *, steps: int
) -> tuple[Any, Array, Any, dict]:
    name, parameters = kernel._operation, _floats(rbm.W, rbm.b, rbm.c, rbm.gain)
    arguments = [jnp.uint32(0), _words(key), *parameters, chains.h, *[chains.v] * (name == "flip"), batch]
    shapes = [chains.v.shape, chains.h.shape, rbm.W.shape, rbm.b.shape, rbm.c.shape, rbm.c.shape]
    v, h, *differences, hidden_mean = call(name, arguments, shapes, steps)
    return rbm.with_parameters(*differences), hidden_mean, chains.replace(v=v, h=h), {}


def call(name: str, arguments: Sequence[Array], shapes: Sequence[tuple[int, ...]], steps: int = 1) -> list[Array]:
    results = [jax.ShapeDtypeStruct(shape, jnp.float32) for shape in shapes]
    return list(jax.ffi.ffi_call(TARGET, results, vmap_method="expand_dims")(*arguments, name=name, steps=steps))


def _on_rows(
    name: str,
    shared: Sequence[Array],
    states: Sequence[Array],
    shapes: Sequence[tuple[int, ...]],
    *,
    steps: int = 1,
    is_random: bool = False,
    sums_rows: bool = False,
) -> list[Array]:
    """A call in which each device has all of `shared`, and some rows of each of `states`.

    `shapes` are those of one row's results or, with `sums_rows`, of the results that add up over rows.
    """

    def on_device(first_row: Array, shared: Sequence[Array], rows: Sequence[Array]) -> list[Array]:
        own_shapes = [own if sums_rows else (len(rows[0]), *own) for own in shapes]
        return call(name, [*[first_row] * is_random, *shared, *rows], own_shapes, steps)

    def on_part(shared: Sequence[Array], rows: Sequence[Array]) -> list[Array]:
        results = on_device((jax.lax.axis_index(AXIS) * len(rows[0])).astype(jnp.uint32), shared, rows)
        return jax.lax.psum(results, AXIS) if sums_rows else results

    rows = [array.reshape(-1, array.shape[-1]) for array in _floats(*states)]
    count, whole, split = len(rows[0]), PartitionSpec(), PartitionSpec(AXIS)
    if is_sharded():
        padding = ((0, -count % jax.sharding.get_abstract_mesh().shape[AXIS]), (0, 0))
        joined = whole if sums_rows else split
        on_parts = jax.shard_map(on_part, in_specs=(whole, split), out_specs=joined, check_vma=False)
        results = on_parts(list(shared), [jnp.pad(array, padding) for array in rows])
    else:
        results = on_device(jnp.uint32(0), shared, rows)
    return results if sums_rows else [x[:count].reshape(states[0].shape[:-1] + x.shape[1:]) for x in results]


def _words(key: Array) -> Array:
    words = jax.random.key_data(key)
    return words if words.shape == (2,) else bits(key, (2,))


def _floats(*arrays: Array | None) -> list[Array]:
    """None is a model's missing gain."""
    return [jnp.asarray(1 if array is None else array, jnp.float32) for array in arrays]
