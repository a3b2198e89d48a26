"""Splitting chains and batches over devices. Parameters are copied to each."""

import contextlib
from typing import TypeVar

import jax
import numpy as np
from jax import Array
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec
from numpy.typing import ArrayLike

from rbmjax.errors import InputError, whole_number

Tree = TypeVar("Tree")
AXIS = "chains"


def device_mesh(devices: int | str) -> Mesh | None:
    """A mesh over the first `devices` devices, or over "all". One device needs none."""
    available = jax.devices()
    count = len(available) if devices == "all" else whole_number("devices", devices, 1)
    if count > len(available):
        raise InputError(
            f"``devices={count}``, but JAX sees {len(available)} ({available[0].device_kind}). Lower it, or use "
            f"``devices='all'``. JAX_NUM_CPU_DEVICES={count} in the environment simulates devices on a CPU."
        )
    # Explicit axes, JAX's default, refuse to contract over sharded chains.
    return None if count == 1 else Mesh(np.array(available[:count]), (AXIS,), axis_types=(AxisType.Auto,))


def using(mesh: Mesh | None) -> contextlib.AbstractContextManager:
    """Code that is traced inside this context has its rows split over `mesh`."""
    return contextlib.nullcontext() if mesh is None else jax.set_mesh(mesh)


def is_on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def is_sharded() -> bool:
    return AXIS in jax.sharding.get_abstract_mesh().auto_axes


def split_rows(array: Array, axis: int = 0) -> Array:
    """Spread one axis over the mesh in use, if any. XLA pads it when it does not divide evenly."""
    if not is_sharded():
        return array
    return jax.lax.with_sharding_constraint(array, PartitionSpec(*[None] * (axis % array.ndim), AXIS))


def copy_to_all(tree: Tree, mesh: Mesh | None) -> Tree:
    """Put host arrays on every device. Each process must pass the same values."""
    if mesh is None:
        return jax.device_put(tree)
    everywhere = NamedSharding(mesh, PartitionSpec())

    def place(leaf: ArrayLike) -> Array:
        whole = np.asarray(leaf, jax.dtypes.canonicalize_dtype(np.result_type(leaf)))
        return jax.make_array_from_callback(whole.shape, everywhere, lambda index: whole[index])

    return jax.tree.map(place, tree)


def gathered(tree: Tree) -> Tree:
    """Inside `jit`: make every leaf whole on each device, so that any host can read it."""
    if not is_sharded():
        return tree
    return jax.lax.with_sharding_constraint(tree, PartitionSpec())


def local_copy(tree: Tree) -> Tree:
    """The values of a gathered tree on one device of this process."""
    return jax.tree.map(lambda leaf: leaf.addressable_data(0), tree)


def from_each_host(number: int) -> list[int]:
    """Every process's `number`, in order. Hosts see their own clocks and signals, and must still act alike."""
    if jax.process_count() == 1:
        return [number]
    from jax.experimental import multihost_utils

    return multihost_utils.process_allgather(np.int32(number)).tolist()


def from_first_host(tree: Tree) -> Tree:
    from jax.experimental import multihost_utils

    return multihost_utils.broadcast_one_to_all(jax.device_get(tree))
