"""Chains that follow a model while its parameters move in a straight line, and the log weights that they gain.

Each weight is a ratio of marginal probabilities, with the other layer summed out. The steps lie symmetrically between
the two ends, so a glide with the ends exchanged is the exact reverse.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.numerics import contract
from rbmjax._core.pytree import PyTree
from rbmjax._core.random import bits, uniform
from rbmjax._native.backend import operation
from rbmjax.model import RBM


class Knots(PyTree):
    """A β and the biases that go with it. Each array, of NumPy or of JAX, has a leading axis along a path."""

    beta: Any
    b: Any
    c: Any

    def __getitem__(self, places: int | slice | Array) -> "Knots":
        return jax.tree.map(lambda values: values[places], self)

    def at(self, time: Array) -> "Knots":
        """Between two knots, at a `time` that is held within 0 and 1."""
        return jax.tree.map(lambda pair: pair[0] + jnp.clip(time, 0, 1) * (pair[1] - pair[0]), self)


@partial(jax.jit, static_argnames="glide")
def glided(
    glide: Callable, rbm: RBM, key: Array, states: Array, knots: Knots, first: int, stop: int, glides: int, steps: int
) -> tuple[Array, Array]:
    """Cut the way through `knots` into `glides` of `steps` steps, and take those from `first` to `stop`.

    Returns the states, and the log weights that they gained between each two knots.
    """
    stretches = len(knots.beta) - 1

    def advance(number: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        stretch, piece = jnp.divmod(number, pieces := glides // stretches)
        pair = knots[stretch + jnp.arange(2)]
        ends = jax.vmap(pair.at)((piece + jnp.arange(2)) / pieces)
        states, log_weights = glide(rbm, jax.random.fold_in(key, number), carry[0], ends, steps)
        return states, carry[1].at[:, stretch].add(log_weights)

    return jax.lax.fori_loop(first, stop, advance, (states, jnp.zeros((len(states), stretches), jnp.float32)))


@operation("joint_glide")
def joint_glide(rbm: RBM, key: Array, v: Array, ends: Knots, steps: Array) -> tuple[Array, Array]:
    """Gibbs sweeps on the model with the weights β W and the knots' biases. W may be in bfloat16."""
    rbm, visible, hidden = rbm.replace(W=rbm.W.astype(jnp.float32)), rbm.visible_units, rbm.hidden_units

    def half_step(number: Array) -> tuple[Knots, Knots]:
        return ends.at((number - 0.5) / (2 * steps)), ends.at((number + 0.5) / (2 * steps))

    def given_visible(v: Array, old: Knots, new: Knots) -> tuple[Array, Array]:
        """The new field on the other layer, and the rise in log p*(v)."""
        product = rbm.hidden_input(v)
        field = new.c + new.beta * product
        rise = hidden.log_partition(field) - hidden.log_partition(old.c + old.beta * product)
        return field, rise + contract(visible.features(v), new.b - old.b)

    def given_hidden(h: Array, old: Knots, new: Knots) -> tuple[Array, Array]:
        product = visible.pull(rbm.W, h)
        field = new.b + new.beta * product
        rise = visible.log_partition(field) - visible.log_partition(old.b + old.beta * product)
        return field, rise + contract(h, new.c - old.c)

    def sweep(step: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        v, log_weights = carry
        hidden_key, visible_key = jax.random.split(jax.random.fold_in(key, step))
        field, first_rise = given_visible(v, *half_step(2 * step))
        field, second_rise = given_hidden(hidden.sample(hidden_key, field), *half_step(2 * step + 1))
        return visible.sample(visible_key, field), log_weights + (first_rise + second_rise)

    v, log_weights = jax.lax.fori_loop(0, steps, sweep, (v, jnp.zeros(len(v), jnp.float32)))
    return v, log_weights + given_visible(v, *half_step(2 * steps))[1]


@operation("collapsed_glide")
def collapsed_glide(rbm: RBM, key: Array, h: Array, ends: Knots, steps: Array) -> tuple[Array, Array]:
    """Metropolis scans of the hidden bits, on log p*(h) = c·h + β log Σ_v exp(-E(v, h) - c·h) with the knots' c."""
    log_partition, columns = rbm.visible_units.log_partition, rbm.W.T
    order = jnp.argsort(bits(jax.random.fold_in(key, steps), rbm.c.shape))

    def slope(h: Array, total: Array) -> Array:
        return (ends.beta[1] - ends.beta[0]) * total + contract(h, ends.c[1] - ends.c[0])

    def scan(step: Array, carry: tuple[Array, ...]) -> tuple[Array, ...]:
        h, field, total, rises = carry
        now, signs = ends.at((step + 0.5) / steps), 1 - 2 * h
        allowances = signs * now.c - jnp.log(uniform(jax.random.fold_in(key, step), h.shape))

        def offer_flip(state: tuple[Array, Array], unit: Array) -> tuple[tuple[Array, Array], Array]:
            field, total = state
            flipped = log_partition(beyond := field + signs[:, unit, None] * columns[unit])
            accepted = now.beta * (total - flipped) < allowances[:, unit]
            return (jnp.where(accepted[:, None], beyond, field), jnp.where(accepted, flipped, total)), accepted

        (field, total), accepted = jax.lax.scan(offer_flip, (field, total), order)
        h += signs * accepted[jnp.argsort(order)].T
        return h, field, total, rises + jnp.where(step + 1 < steps, 1, 0.5) * (slope(h, total) - first)

    # Summing differences from the first slope keeps float32's digits for what varies.
    first = slope(h, total := log_partition(field := rbm.visible_field(h)))
    h, _, _, rises = jax.lax.fori_loop(0, steps, scan, (h, field, total, jnp.zeros_like(first)))
    return h, cast(Array, first + rises / steps)
