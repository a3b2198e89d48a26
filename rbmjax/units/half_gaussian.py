"""The density ∝ exp(a y - y² / 2) on y ≥ 0, in float32 and for any a.

Far below 0, the usual formulas subtract nearly equal numbers. There, Laplace's continued fraction for Mills' ratio
gives each quantity directly.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import erfc, ndtri

_TAIL, _FAR_TAIL = 3.0, 9.0
_TERMS = 12
_LOG_ROOT_TWO_PI = np.float32(np.log(2 * np.pi) / 2)


def _normal_mass(a: Array) -> Array:
    return erfc(a * np.float32(-np.sqrt(0.5))) / 2


def _tail_mean(depth: Array) -> Array:
    """1 / (t + 2 / (t + 3 / (t + ...))) for t = `depth`, with a single division."""
    step = 1 / depth**2
    above, below = jnp.ones_like(depth), jnp.ones_like(depth)
    for term in range(_TERMS, 1, -1):
        above, below = above + term * step * below, above
    return below / (above * depth)


@jax.custom_jvp
def log_mass(a: Array) -> Array:
    near, depth = jnp.maximum(a, -_TAIL), jnp.maximum(-a, _TAIL)
    is_near = a > -_TAIL
    logarithm = jnp.log(jnp.where(is_near, _normal_mass(near), 1 / (depth + _tail_mean(depth))))
    return logarithm + jnp.where(is_near, near**2 / 2 + _LOG_ROOT_TWO_PI, 0)


@log_mass.defjvp
def _log_mass_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    return log_mass(*primals), mean(*primals) * tangents[0]


def mean(a: Array) -> Array:
    near = jnp.maximum(a, -_TAIL)
    density = jnp.exp(-(near**2) / 2 - _LOG_ROOT_TWO_PI)
    return jnp.where(a > -_TAIL, near + density / _normal_mass(near), _tail_mean(jnp.maximum(-a, _TAIL)))


def quantile(a: Array, share_above: Array) -> Array:
    near, depth = jnp.maximum(a, -_FAR_TAIL), jnp.maximum(-a, _FAR_TAIL)
    # In the far tail, -log(share above y) is y (t + 1/t - 2/t³) + y² / 2, to a part in t⁴.
    rate, rise = depth + 1 / depth - 2 / depth**3, -2 * jnp.log(share_above)
    far = rise / (rate + jnp.sqrt(rate**2 + rise))
    return jnp.where(a > -_FAR_TAIL, jnp.maximum(near - ndtri(share_above * _normal_mass(near)), 0), far)
