"""Teaching a proposal q to cover a model's hidden layer, and annealing between it and p(h)."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from rbmjax._core.numerics import contract
from rbmjax._core.random import next_key, uniform
from rbmjax._native.backend import backend, current, entries_for
from rbmjax.kernels.base import Chains
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.likelihood.weights import Weighted
from rbmjax.model import RBM
from rbmjax.proposal import Proposal

CHAINS = 512
_FEATURES_PER_BIT = 4
_UPDATES = 700
_POOL = 2**17
_OFFSPRING = 4 * CHAINS
# The heaviest draws count alike, so that a few of them cannot take over the pool.
_LEVELLED_DRAWS = 64
_STRAGGLERS = 32
_BATCH = 256
# Adam's rate times the number of bits: a step moves a log-odds by a sum over them.
_LEARNING_RATE = 1.2
_LARGEST_RATE = 0.02
_SNAPSHOTS = 16
Result = TypeVar("Result")


class Learner:
    """A proposal, the pool of states that it learns from, and scouts: Gibbs chains that no weight ever removes.

    The pool only decides how even the weights are. Their mean is Z whatever it holds.
    """

    def __init__(
        self, rbm: RBM, scouts: np.ndarray, generator: np.random.Generator, earlier: "Learner | None" = None
    ) -> None:
        """`earlier` has learned a similar model, and saves the first lesson."""
        self.rbm, self.generator, self.scouts = rbm, generator, scouts
        self.proposal: Proposal
        self._pool: np.ndarray
        self._move_scouts()
        if earlier:
            self.proposal, self._pool = earlier.proposal, earlier._pool
        else:
            self.proposal = Proposal.uniform(next_key(generator), rbm.hidden, _FEATURES_PER_BIT)
            self._learn(self._picks(self._move_scouts(), _POOL))

    def forward(self, steps: int, count: int) -> Weighted:
        """Fresh draws, annealed to the model."""
        starts = [drawn(next_key(self.generator), self.proposal) for _ in range(count // CHAINS)]
        return self.annealed(np.concatenate(starts), steps, reverse=False)

    def annealed(self, h: np.ndarray, steps: int, reverse: bool) -> Weighted:
        ends = self._by_blocks(lambda key, block: annealed(key, self.rbm, self.proposal, block, steps, reverse), h)
        states, weights = map(np.concatenate, zip(*ends, strict=True))
        return Weighted(states.astype(np.uint8), weights.astype(np.float64))

    def wandered(self, h: np.ndarray) -> np.ndarray:
        """The next states of Gibbs chains from `h`, as (sweeps, chains, hidden)."""
        return np.concatenate(self._by_blocks(lambda key, block: wandered(key, self.rbm, block), h), axis=1)

    def improve(self, draws: Weighted) -> None:
        """Learn from a result of `forward`. Resampling it is what corrects the shares of the modes."""
        ceiling = np.sort(draws.log_weights)[-_LEVELLED_DRAWS]
        levelled = Weighted(draws.states, np.minimum(draws.log_weights, ceiling))
        offspring, paths = self.wandered(levelled.resampled(self.generator, _OFFSPRING)), self._move_scouts()
        stragglers = paths[:, self._least_covered(paths, _STRAGGLERS)]
        parts = (offspring, 8), (self._pool, 4), (paths, 3), (stragglers, 1)
        self._learn(np.concatenate([self._picks(part, _POOL // 16 * sixteenths) for part, sixteenths in parts]))

    def stragglers(self, count: int) -> np.ndarray:
        """The scouts that the proposal covers least, judged on steps that it has not learned from."""
        chosen = self._least_covered(self._move_scouts(), count)
        return self.scouts[chosen]

    def _move_scouts(self) -> np.ndarray:
        paths = self.wandered(self.scouts)
        self.scouts = paths[-1]
        return paths

    def _least_covered(self, paths: np.ndarray, count: int) -> np.ndarray:
        """Any chain meets a high weight now and then. One in a mode that the proposal lacks never has a low one."""
        states = paths[3::4].reshape(-1, self.rbm.hidden)
        weights = np.concatenate(self._by_blocks(lambda _, block: log_weights(self.rbm, self.proposal, block), states))
        return np.argsort(weights.reshape(-1, paths.shape[1]).min(0))[-count:]

    def _learn(self, pool: np.ndarray) -> None:
        self.proposal, self._pool = taught(next_key(self.generator), self.proposal, pool, _UPDATES), pool

    def _picks(self, states: np.ndarray, count: int) -> np.ndarray:
        return self.generator.choice(states.reshape(-1, self.rbm.hidden), count)

    def _by_blocks(self, step: Callable[[Array, np.ndarray], Result], states: np.ndarray) -> list[Result]:
        """Blocks have one shape, so that a step compiles once. Two at a time keep a CPU's cores a third busier."""
        blocks = np.split(states.astype(np.float32), len(states) // CHAINS)
        keys = [next_key(self.generator) for _ in blocks]
        chosen = current()

        def run(key: Array, block: np.ndarray) -> Result:
            with backend(chosen):  # Each thread has a choice of its own.
                return jax.block_until_ready(step(key, block))

        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(run, keys, blocks))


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
