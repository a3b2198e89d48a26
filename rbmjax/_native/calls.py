"""What a custom call lacks by itself: a form for accelerators, a derivative, and a way to be split over devices."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array
from jax.sharding import PartitionSpec

from rbmjax._core.sharding import AXIS, is_sharded
from rbmjax._native.backend import TARGET, backend, current

Result = TypeVar("Result")


def is_native(states: Array) -> bool:
    return jnp.size(states) > 0 and current() == "native"


def on_cpu(native: Callable[..., Result], reference: Callable[..., Result], *arguments: object) -> Result:
    """`native` on a CPU. Accelerators and derivatives get `reference`, which is JAX all the way down."""

    def in_jax(*arguments: object) -> Result:
        with backend("jax"):
            return reference(*arguments)

    @jax.custom_jvp
    def chosen(*arguments: object) -> Result:
        return jax.lax.platform_dependent(*arguments, cpu=native, default=in_jax)

    chosen.defjvp(lambda primals, tangents: (chosen(*primals), jax.jvp(in_jax, primals, tangents)[1]))
    return chosen(*arguments)


def call(name: str, arguments: Sequence[Array], shapes: Sequence[tuple[int, ...]], steps: int = 1) -> list[Array]:
    results = [jax.ShapeDtypeStruct(shape, jnp.float32) for shape in shapes]
    return list(jax.ffi.ffi_call(TARGET, results, vmap_method="expand_dims")(*arguments, name=name, steps=steps))


def call_on_rows(
    name: str,
    shared: Sequence[Array],
    rows: Sequence[Array],
    shapes: Sequence[tuple[int, ...]],
    *,
    steps: int = 1,
    is_random: bool = False,
    sums_rows: bool = False,
) -> list[Array]:
    """Each device has all of `shared`, and a part of the first axis of each of `rows`.

    `shapes` are those of one row's results or, with `sums_rows`, of the results that add up over rows.
    """

    def run(first_row: Array, shared: Sequence[Array], rows: Sequence[Array]) -> list[Array]:
        own_shapes = [own if sums_rows else (len(rows[0]), *own) for own in shapes]
        return call(name, [*[first_row] * is_random, *shared, *rows], own_shapes, steps)

    mesh, count = jax.sharding.get_abstract_mesh(), len(rows[0])
    rows = [jnp.asarray(array, jnp.float32) for array in rows]
    if not is_sharded():
        return run(jnp.uint32(0), shared, rows)

    def run_part(shared: Sequence[Array], rows: Sequence[Array]) -> list[Array]:
        results = run((jax.lax.axis_index(AXIS) * len(rows[0])).astype(jnp.uint32), shared, rows)
        return jax.lax.psum(results, AXIS) if sums_rows else results

    whole, split = PartitionSpec(), PartitionSpec(AXIS)
    padded = [jnp.pad(array, ((0, -count % mesh.shape[AXIS]), (0, 0))) for array in rows]
    on_parts = jax.shard_map(
        run_part, in_specs=(whole, split), out_specs=whole if sums_rows else split, check_vma=False
    )
    return [result if sums_rows else result[:count] for result in on_parts(list(shared), padded)]
