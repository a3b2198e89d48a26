"""log p*(h) of consecutive hidden states, with no exponential in the inner loop.

Split h into high bits x and low bits y, so that the visible field is A(x) + B(y). With a⁺ = max(a, 0) and
a⁻ = max(-a, 0), each visible unit contributes

    1 + exp(A + B) = exp(A⁺ + B⁺) (exp(-A⁺) exp(-B⁺) + exp(-A⁻) exp(-B⁻)).

The four exponentials are tables over x or y alone, and none exceeds 1. So nothing overflows, and a state costs two
multiplications per unit.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.numerics import contract
from rbmjax._core.sharding import is_on_cpu
from rbmjax._native.backend import operation
from rbmjax.model import RBM
from rbmjax.units.two_valued import binary_digits

_LOW_BITS = 8
_HIGH_STATES_PER_BLOCK = 16
_FACTORS_PER_LOG = 16
_SMALLEST_PRODUCT = 1e-30


@partial(jax.jit, static_argnames="count")
def factorised_log_weights(rbm: RBM, first: Array, count: int) -> Array:
    """Of `count` states from the one numbered `first`. Both are multiples of 256, unless they cover all states.

    A state is NaN if huge weights of opposite signs made its product underflow.
    """
    low = min(_LOW_BITS, rbm.hidden)
    y = binary_digits(jnp.arange(2**low), rbm.hidden)
    x = binary_digits(first + jnp.arange(0, count, 2**low), rbm.hidden)
    # Centring B halves its range, which is what bounds the factors from below.
    centre = rbm.W[:, :low].sum(1) / 2
    fields = rbm.visible_field(x) + centre, contract(y, rbm.W, right_axis=1) - centre
    return (_shifted_sums(*fields) + contract(x, rbm.c)[:, None] + contract(y, rbm.c)).ravel()


@operation("shifted_sums")
def _shifted_sums(x_fields: Array, y_fields: Array) -> Array:
    """Σ softplus(A + B) for each A of `x_fields` and each B of `y_fields`."""
    x_linear, *x_tables = _tables(x_fields)
    y_linear, y_off, y_on = _tables(y_fields)
    # Each column of padding has the factor 2.
    padding = -x_fields.shape[1] % _FACTORS_PER_LOG * jnp.log(2.0)

    def log_factors(tables: list[Array]) -> Array:
        x_off, x_on = tables
        product = jnp.float32(1)
        for group in range(_FACTORS_PER_LOG):
            product *= x_off[:, None, group] * y_off[:, group] + x_on[:, None, group] * y_on[:, group]
        logs = jnp.log(jnp.where(product < _SMALLEST_PRODUCT, jnp.nan, product))
        return contract(logs, jnp.ones(logs.shape[-1]))

    size = min(_HIGH_STATES_PER_BLOCK, len(x_fields)) if is_on_cpu() else len(x_fields)
    logs = jax.lax.map(log_factors, [table.reshape(-1, size, *table.shape[1:]) for table in x_tables])
    linear = x_linear[:, None] + y_linear
    return logs.reshape(linear.shape) - padding + linear


def _tables(field: Array) -> tuple[Array, Array, Array]:
    """Σ field⁺, and exp(-field⁺) and exp(-field⁻) as (states, factors per log, logs)."""
    padded = jnp.pad(field, ((0, 0), (0, -field.shape[1] % _FACTORS_PER_LOG))).reshape(len(field), _FACTORS_PER_LOG, -1)
    return jnp.maximum(field, 0).sum(1), jnp.exp(-jnp.maximum(padded, 0)), jnp.exp(jnp.minimum(padded, 0))
