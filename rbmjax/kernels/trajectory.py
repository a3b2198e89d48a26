"""Parallel trajectory tempering."""

import operator
from collections.abc import Sequence
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtri

from rbmjax._core.pytree import PyTree, bounded, static
from rbmjax.kernels.base import Chains, ExactDraw, Info
from rbmjax.kernels.exchange import Exchange, sources_after, take_rungs
from rbmjax.kernels.heating import Heating, independent_states
from rbmjax.model import RBM
from rbmjax.units.base import Units


class Trajectory(PyTree):
    ladder: Exchange
    # The models of rungs 1 and up, stacked from the newest to the independent one.
    earlier: RBM
    # Per pair, when it was last offered a swap. For logging alone.
    swap_rates: Array
    # The gap that removing a rung was last seen to open, if that was too wide.
    wait_for_gap: Array

    @property
    def v(self) -> Array:
        return self.ladder.v


class TrajectoryTempering(Heating[Trajectory]):
    """Replica exchange among earlier models of one training (Béreux, Decelle, Furtlehner, Rosset and Seoane 2025).

    Rung 0 is the model, and the last rung is independent units at the data's means. A step draws v on every rung,
    swaps neighbours' v with probability min(1, exp(F_r(v_r) + F_s(v_s) - F_r(v_s) - F_s(v_r))), then draws h.

    When the model's expected swap rate falls below `add_below`, a copy of it becomes rung 1, and the rung that is
    missed least makes room. That waits while it would open a wider gap than the one it closes.
    In training it needs small steps, or its rungs stop swapping: `Retreating` builds a ladder without that risk.
    Until `with_ladder` gives it a training's models, the rungs start on the straight line between the two ends.

    Args:
        rungs: How many models there are, with the model itself.
        add_below: See above.
        base: The last rung's visible biases, which `with_marginals` sets.
        earlier: The other rungs' models, stacked, which `with_ladder` sets.
    """

    rungs: int = static(10, minimum=3)
    add_below: float = bounded(0.7, 0, 1)
    base: Array | None = None
    earlier: RBM | None = None

    @property
    def sweeps(self) -> float:
        return 1.5 * self.rungs + 2

    def with_ladder(self, ladder: Sequence[RBM]) -> Self:
        return self.replace(rungs=len(ladder) + 1, earlier=jax.tree.map(lambda *x: jnp.stack(x), *ladder), add_below=0)

    def ladder_of(self, chains: Trajectory) -> tuple[RBM, ...]:
        return unstacked(chains.earlier)

    def init(self, key: Array, rbm: RBM, v: Array) -> Trajectory:
        return self._started(key, rbm, lambda key, rung: v)

    def equilibrium(self, key: Array, rbm: RBM, draw: ExactDraw) -> Trajectory:
        return self._started(key, rbm, draw)

    def step(self, key: Array, rbm: RBM, chains: Trajectory) -> tuple[Trajectory, Info]:
        visible_key, swap_key, hidden_key = jax.random.split(key, 3)
        models, ladder = all_rungs(rbm, chains.earlier), chains.ladder
        v = _by_rung(models.visible_units).sample(visible_key, jax.vmap(RBM.visible_field)(models, ladder.replicas.h))
        partners = v[sources_after(ladder.offered[:, None])[:, 0]]
        (field, energy), (partner_field, partner_energy) = (jax.vmap(_seen_by)(models, x) for x in (v, partners))

        gain = energy - partner_energy
        acceptance = jnp.exp(jnp.minimum(gain[:-1] + gain[1:], 0))
        source = ladder.draw_sources(swap_key, acceptance)
        stays = (source == np.arange(self.rungs)[:, None])[..., None]
        h = _by_rung(models.hidden_units).sample(hidden_key, jnp.where(stays, field, partner_field))

        rates = jnp.where(ladder.offered, acceptance.mean(1), chains.swap_rates)
        ladder, round_trips = ladder.swapped(Chains(take_rungs(v, source), h), source)
        return chains.replace(ladder=ladder, swap_rates=rates), {"swap_rate": rates, "round_trips": round_trips}

    def adapt(self, rbm: RBM, chains: Trajectory, info: Info, update: Array) -> Trajectory:
        models, v = all_rungs(rbm, chains.earlier), chains.ladder.replicas.v
        gap = _gaps(jax.tree.map(lambda x: x[:2], models), v[:2], 1)[0]

        def add_rung_if_it_helps() -> Trajectory:
            without = _gaps(models, v, 2)
            spare, rung = jnp.argmin(without) + 1, np.arange(self.rungs, dtype=np.int32)
            helps = without.min() < gap
            source = jnp.where(helps & (rung <= spare), np.maximum(rung - 1, 0), rung)
            replicas, stage = jax.tree.map(lambda x: x[source], (chains.ladder.replicas, chains.ladder.trip_stage))
            return Trajectory(
                Exchange(replicas, stage, chains.ladder.parity),
                jax.tree.map(lambda x: x[source[1:]], models),
                chains.swap_rates,
                jnp.where(helps, 0, without.min()),
            )

        # With Gaussian energy differences, this gap gives a swap rate of `add_below`.
        widest = 2 * ndtri(self.add_below / 2) ** 2
        return jax.lax.cond(gap > jnp.maximum(widest, chains.wait_for_gap), add_rung_if_it_helps, lambda: chains)

    def _started(self, key: Array, rbm: RBM, visible: ExactDraw) -> Trajectory:
        base = self.base_biases(rbm)
        betas = jnp.linspace(1, 0, self.rungs, dtype=jnp.float32)[1:]
        earlier = self.earlier or jax.vmap(lambda beta: _plain(rbm.tempered(beta, base)))(betas)

        def start(key: Array, rung: RBM) -> Chains:
            visible_key, hidden_key = jax.random.split(key)
            v = visible(visible_key, rung)
            return Chains(v, rung.sample_hidden(hidden_key, v))

        replicas = jax.vmap(start)(jax.random.split(key, self.rungs), all_rungs(rbm, earlier))
        return Trajectory(Exchange.start(replicas), earlier, jnp.ones(self.rungs - 1, jnp.float32), jnp.float32(0))


class Trail(PyTree):
    """Earlier `models`, stacked from the newest to the independent one, and some equilibrium `rows` of each."""

    models: RBM
    rows: Array

    @classmethod
    def start(cls, key: Array, rbm: RBM, rows: Array, base: Array, length: int) -> Self:
        """Copies of `rbm`, which are the first to make room, and independent units with the biases `base`."""
        independent_rows = rbm.visible_units.rows(independent_states(key, rbm, base, len(rows)))
        ends = cls(_plain(rbm), rows), cls(_plain(rbm.tempered(jnp.float32(0), base)), independent_rows)
        return jax.tree.map(lambda near, far: jnp.stack([near] * (length - 1) + [far]), *ends)

    def joined_by(self, rbm: RBM, rows: Array) -> Self:
        """With `rbm` at the top, and without the model whose neighbours are closest."""
        longer = self.replace(models=all_rungs(rbm, self.models), rows=jnp.concatenate([rows[None], self.rows]))
        spare = jnp.argmin(_gaps(longer.models, jax.vmap(rbm.visible_units.states)(longer.rows), 2)) + 1
        place = np.arange(len(self.rows), dtype=np.int32)
        return jax.tree.map(lambda x: x[place + (place >= spare)], longer)


def unstacked(models: RBM) -> tuple[RBM, ...]:
    models = jax.device_get(models)
    return tuple(jax.tree.map(operator.itemgetter(rung), models) for rung in range(len(models.W)))


def all_rungs(rbm: RBM, earlier: RBM) -> RBM:
    """The model stacked on top of the earlier ones."""
    return jax.tree.map(lambda top, rest: jnp.concatenate([top[None], rest]), _plain(rbm), earlier)


def _gaps(models: RBM, v: Array, apart: int) -> Array:
    """The symmetric Kullback-Leibler divergence of rungs that lie `apart`: minus the mean log ratio of their swap.

    Unlike a swap rate, a few chains measure it well even where swaps are rare.
    """
    newer, older = (jax.tree.map(lambda x, part=part: x[part], (models, v)) for part in (np.s_[:-apart], np.s_[apart:]))
    energy = jax.vmap(RBM.free_energy)
    return (energy(newer[0], older[1]) + energy(older[0], newer[1]) - energy(*newer) - energy(*older)).mean(1)


def _plain(rbm: RBM) -> RBM:
    return rbm.with_parameters(rbm.scaled(rbm.W), rbm.b, rbm.c)


def _seen_by(rbm: RBM, v: Array) -> tuple[Array, Array]:
    """The hidden field and the free energy, from one matmul."""
    field = rbm.hidden_field(v)
    units = rbm.visible_units
    return field, units.potential(v) - units.weighted(v, rbm.b) - rbm.hidden_units.log_partition(field)


def _by_rung(units: Units) -> Units:
    """Stacked layers, shaped to meet fields of (rungs, chains, units)."""
    return jax.tree.map(lambda parameter: parameter[:, None], units)
