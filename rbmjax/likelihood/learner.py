"""Teaching a proposal to cover a model's hidden layer, from chains and from the proposal's own weighted draws."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import jax
import numpy as np
from jax import Array

from rbmjax._core.random import next_key
from rbmjax._native.backend import backend, current
from rbmjax.likelihood.proposal_steps import CHAINS, annealed, drawn, log_weights, taught, wandered
from rbmjax.likelihood.weights import Weighted
from rbmjax.model import RBM
from rbmjax.proposal import Proposal

_FEATURES_PER_BIT = 4
_UPDATES = 700
_POOL = 2**17
_OFFSPRING = 4 * CHAINS
# The heaviest draws count alike, so that a few of them cannot take over the pool.
_LEVELLED_DRAWS = 64
_STRAGGLERS = 32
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
