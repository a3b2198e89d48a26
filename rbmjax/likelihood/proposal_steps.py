"""The compiled steps of `learner`: teaching a proposal q, and annealing between it and p(h)."""

import jax
import jax.numpy as jnp
import optax
from jax import Array

from rbmjax._core.numerics import contract
from rbmjax._core.random import uniform
from rbmjax._native.backend import entries_for
from rbmjax.kernels.base import Chains
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.model import RBM
from rbmjax.proposal import Proposal

CHAINS = 512
_BATCH = 256
# Adam's rate times the number of bits: a step moves a log-odds by a sum over them.
_LEARNING_RATE = 1.2
_LARGEST_RATE = 0.02
_SNAPSHOTS = 16


@jax.jit
def taught(key: Array, proposal: Proposal, states: Array, updates: int) -> Proposal:
    """`proposal` after `updates` steps of Adam on the likelihood of `states`, with a rate that falls to zero."""
    adam, peak = optax.scale_by_adam(), min(_LEARNING_RATE / states.shape[1], _LARGEST_RATE)

    def update(number: Array, carry: tuple[Proposal, optax.OptState]) -> tuple[Proposal, optax.OptState]:
        proposal, moments = carry
        picks = (uniform(jax.random.fold_in(key, number), (_BATCH,)) * len(states)).astype(int)
        gradient = jax.grad(lambda q: q.log_probability(states[picks].astype(jnp.float32)).mean())(proposal)
        direction, moments = adam.update(gradient, moments)
        rate = peak * jnp.minimum((number + 1) / 20, 1 - number / updates)
        return jax.tree.map(lambda value, change: value + rate * change, proposal, direction), moments

    return jax.lax.fori_loop(0, updates, update, (proposal, adam.init(proposal)))[0]


@jax.jit
def drawn(key: Array, proposal: Proposal) -> Array:
    return proposal.sample(key, CHAINS)


@jax.jit
def log_weights(rbm: RBM, proposal: Proposal, h: Array) -> Array:
    """log(p*(h) / q(h))."""
    return -rbm.hidden_free_energy(h) - proposal.log_probability(h)


@jax.jit
def annealed(key: Array, rbm: RBM, proposal: Proposal, h: Array, steps: int, reverse: bool) -> tuple[Array, Array]:
    """Carry `h` through q(h)^(1-β) p*(h)^β, from β = 0 to 1 or in `reverse`. Also returns each chain's log Z.

    A Gibbs sweep is reversible for p, so as a Metropolis proposal it is accepted with (w / w')^(1-β), where
    w = p* / q. With one step, this is plain importance sampling.
    """

    def beta(step: Array) -> Array:
        # Squared, since the weights vary most near q.
        return jnp.where(reverse, 1 - step / steps, step / steps) ** 2

    # JAX keeps each chain's visible field for its next sweep. The native kernels are quicker to find it again.
    is_native = bool(entries_for("gibbs", rbm))

    def weighed(h: Array) -> tuple[Array, Array, Array]:
        if is_native:
            return h, h[:, :0], log_weights(rbm, proposal, h)
        field = rbm.visible_field(h)
        return h, field, contract(h, rbm.c) + rbm.visible_units.log_partition(field) - proposal.log_probability(h)

    def advance(step: Array, carry: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        h, field, log_w, total = carry
        total += jnp.abs(beta(step + 1) - beta(step)) * (log_w - first)
        visible_key, hidden_key, test_key = jax.random.split(jax.random.fold_in(key, step), 3)
        if is_native:
            swept = _swept(visible_key, rbm, h)
        else:
            swept = rbm.sample_hidden(hidden_key, rbm.visible_units.sample(visible_key, field))
        new_h, new_field, new_log_w = weighed(swept)
        accepted = jnp.log(uniform(test_key, log_w.shape)) < (1 - beta(step + 1)) * (log_w - new_log_w)
        h, field = jnp.where(accepted[:, None], new_h, h), jnp.where(accepted[:, None], new_field, field)
        return h, field, jnp.where(accepted, new_log_w, log_w), total

    # Summing differences from the first weight keeps float32's digits for what varies.
    h, field, first = weighed(h)
    h, _, _, total = jax.lax.fori_loop(0, steps, advance, (h, field, first, jnp.zeros_like(first)))
    return h, first + total


@jax.jit
def wandered(key: Array, rbm: RBM, h: Array) -> Array:
    """The states of the next few Gibbs sweeps, as (snapshots, chains, hidden)."""

    def sweep(h: Array, key: Array) -> tuple[Array, Array]:
        h = _swept(key, rbm, h)
        return h, h.astype(jnp.uint8)

    return jax.lax.scan(sweep, h, jax.random.split(key, _SNAPSHOTS))[1]


def _swept(key: Array, rbm: RBM, h: Array) -> Array:
    return Gibbs().step(key, rbm, Chains(jnp.zeros((len(h), rbm.visible), jnp.float32), h))[0].h
