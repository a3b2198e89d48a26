"""Random draws from the same bits as `jax.random.bits`, several times faster on a CPU.

On a CPU, JAX runs Threefry-2x32 (Salmon et al. 2011) as a loop, which XLA cannot fuse with the code around
it. With its 20 rounds written out, a field becomes a sample in one vectorized pass.
"""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from rbmjax.errors import checked_seed

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_KEY_PARITY = np.uint32(0x1BD11BDA)
_FLOAT_ONE = np.uint32(0x3F800000)


def _flat_indices(shape: tuple[int, ...]) -> Array:
    # A sum of iotas shards along any axis; a reshaped range does not.
    index = jnp.zeros(shape, jnp.uint32)
    for axis in range(len(shape)):
        index += lax.broadcasted_iota(jnp.uint32, shape, axis) * np.uint32(math.prod(shape[axis + 1 :]))
    return index


def _written_out_threefry(key: Array, shape: tuple[int, ...]) -> Array:
    first, second = jax.random.key_data(key)
    words = (first, second, first ^ second ^ _KEY_PARITY)
    x0, x1 = jnp.broadcast_to(first, shape), _flat_indices(shape) + second
    # lax, because tracing this many jnp operators would slow every start.
    for group in range(1, 6):
        for rotation in _ROTATIONS[(group - 1) % 2]:
            x0 = lax.add(x0, x1)
            left, right = lax.shift_left(x1, np.uint32(rotation)), lax.shift_right_logical(x1, np.uint32(32 - rotation))
            x1 = lax.bitwise_xor(x0, lax.bitwise_or(left, right))
        x0 = lax.add(x0, words[group % 3])
        x1 = lax.add(x1, lax.add(words[(group + 1) % 3], np.uint32(group)))
    return x0 ^ x1


@partial(jax.jit, static_argnames="shape")
def bits(key: Array, shape: tuple[int, ...]) -> Array:
    """Exactly `jax.random.bits(key, shape)`, by the faster path for the backend."""
    stock = partial(jax.random.bits, shape=shape, dtype=jnp.uint32)
    is_default_generator = jax.random.key_impl(key) == "threefry2x32" and jax.threefry_partitionable.value
    if not is_default_generator or math.prod(shape) >= 2**32:
        return stock(key)
    return lax.platform_dependent(key, cpu=partial(_written_out_threefry, shape=shape), default=stock)


def uniform(key: Array, shape: tuple[int, ...]) -> Array:
    """Uniform on the midpoints of 2²³ equal cells of (0, 1): symmetric about 1/2, and never 0 or 1."""
    one_to_two = lax.bitcast_convert_type((bits(key, shape) >> 9) | _FLOAT_ONE, jnp.float32)
    return one_to_two - np.float32(1 - 2**-24)


def bernoulli(key: Array, probability: Array) -> Array:
    """Independent 0/1 draws, as float32."""
    return (uniform(key, probability.shape) < probability).astype(jnp.float32)


def coin_flips(key: Array, shape: tuple[int, ...]) -> Array:
    """Fair 0/1 draws, as float32."""
    return (bits(key, shape) >> 31).astype(jnp.float32)


def seed_key(seed: int) -> Array:
    return jax.random.key(checked_seed(seed))


def next_key(generator: np.random.Generator) -> Array:
    """A key for host code that keeps all its randomness in one NumPy generator."""
    return jax.random.wrap_key_data(
        jnp.asarray(generator.integers(2**32, size=2, dtype=np.uint32)), impl="threefry2x32"
    )
