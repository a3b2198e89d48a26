"""Unbiased contrastive divergence."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.pytree import static
from rbmjax.errors import InputError
from rbmjax.kernels.base import Chains, Info, in_sweeps
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.model import RBM
from rbmjax.samplers.base import ChainSampler, Phase


class UnbiasedContrastive(ChainSampler[tuple]):
    """CD-k, plus the sum that removes its bias (Qiu, Zhang and Wang 2020).

    Two Gibbs chains start at a data row, x one sweep ahead of y. They then share their random numbers, which couples
    each unit maximally, and stay equal once they meet. The estimate is f(x_k) + Σ_{t > k} [f(x_t) - f(y_{t-1})].
    The sum stops after `max_steps` terms. `unmet` logs the share of pairs that this cut short, which brings bias back.
    """

    max_steps: int = static(50, minimum=1)

    def check(self) -> None:
        super().check()
        if type(self.kernel) is not Gibbs:
            raise InputError("Only Gibbs chains can be coupled. Leave ``kernel`` out.")

    def supports(self, rbm: RBM) -> bool:
        """Chains meet when their hidden states are equal, which real values never quite are."""
        return rbm.hidden_units.is_discrete

    def sweeps(self, rbm: RBM, batch: int) -> float:
        """At most: the work depends on when the last pair meets."""
        return (self.chains or batch) * 2.0 * (self.k + self.max_steps)

    def work(self, rbm: RBM, batch: int, logged: Mapping[str, Any]) -> float:
        steps = logged.get("coupled_steps", self.max_steps)
        return (self.chains or batch) * 2 * (self.k + steps * (1 + in_sweeps(rbm, products=1)))

    def estimate(self, key: Array, rbm: RBM, state: tuple, phase: Phase) -> tuple[RBM, tuple, Info]:
        start_key, lead_key, run_key = jax.random.split(key, 3)

        def swept(number: Array, pair: tuple[Chains, Chains]) -> tuple[Chains, Chains]:
            ahead, behind = (self.kernel.run(jax.random.fold_in(run_key, number), rbm, one, 1)[0] for one in pair)
            return ahead, behind

        def unmet(pair: tuple[Chains, Chains]) -> Array:
            # A sweep reads h alone, so equal hidden states make all later terms zero.
            return (pair[0].h != pair[1].h).any(-1)

        def add_term(carry: tuple[Array, tuple[Chains, Chains], RBM]) -> tuple[Array, tuple[Chains, Chains], RBM]:
            number, pair, total = carry
            pair = swept(number, pair)
            ahead, behind = (rbm.moments(chains.v) for chains in pair)
            return number + 1, pair, jax.tree.map(lambda total, x, y: total + (x - y), total, ahead, behind)

        behind = self._start_at(start_key, rbm, phase.batch)
        pair = jax.lax.fori_loop(1, self.k, swept, (self.kernel.run(lead_key, rbm, behind, 1)[0], behind))
        number, pair, moments = jax.lax.while_loop(
            lambda carry: unmet(carry[1]).any() & (carry[0] < self.k + self.max_steps),
            add_term,
            (jnp.int32(self.k), pair, rbm.moments(pair[0].v)),
        )
        return moments, state, {"unmet": unmet(pair).mean(), "coupled_steps": (number - self.k).astype(jnp.float32)}
