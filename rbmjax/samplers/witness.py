"""A running log Z, carried from model to model of a training."""

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.pytree import PyTree
from rbmjax._core.random import uniform
from rbmjax.kernels.base import Kernel
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.kernels.wall_crossing import WallCrossingHMC
from rbmjax.model import RBM

_STAGES = 6
_GIBBS_SWEEPS = 5
_BENNETT_ITERATIONS = 6


class Witness(PyTree):
    """Equilibrium `rows` of one `model`, and its `log_z`.

    No gradient ever reads these rows. Training lowers the probability of the very rows that it does read, so
    ratios taken on those come out too low, by nats in all.
    """

    model: RBM
    rows: Array
    log_z: Array

    @staticmethod
    def work_per_row(rbm: RBM) -> float:
        return _STAGES * (_mover(rbm)[0].work(rbm) * _mover(rbm)[1] + 2)

    def moved_to(self, key: Array, rbm: RBM) -> "Witness":
        """Along the straight line to `rbm`, in stages."""

        def advance(stage: Array, witness: Witness) -> Witness:
            between = jax.tree.map(lambda old, new: old + (stage + 1) / _STAGES * (new - old), self.model, rbm)
            return witness._stepped_to(jax.random.fold_in(key, stage), between)

        return jax.lax.fori_loop(0, _STAGES, advance, self)

    def _stepped_to(self, key: Array, rbm: RBM) -> "Witness":
        """Resample the rows for a nearby model, move them apart, and add Bennett's ratio of the two sets."""
        pick_key, start_key, run_key = jax.random.split(key, 3)
        old, count = rbm.visible_units.states(self.rows), len(self.rows)
        old_gain = self.model.free_energy(old) - rbm.free_energy(old)
        places = (uniform(pick_key, ()) + jnp.arange(count)) / count
        picked = old[jnp.searchsorted(jnp.cumsum(jax.nn.softmax(old_gain))[:-1], places)]
        kernel, steps = _mover(rbm)
        new = kernel.run(run_key, rbm, kernel.init(start_key, rbm, picked), steps)[0].v
        new_gain = self.model.free_energy(new) - rbm.free_energy(new)

        def improved(_: int, ratio: Array) -> Array:
            toward, back = (jax.nn.logsumexp(jax.nn.log_sigmoid(x)) for x in (old_gain - ratio, ratio - new_gain))
            return ratio + toward - back

        ratio = jax.lax.fori_loop(0, _BENNETT_ITERATIONS, improved, (old_gain.mean() + new_gain.mean()) / 2)
        return Witness(rbm, rbm.visible_units.rows(new), self.log_z + ratio)


def _mover(rbm: RBM) -> tuple[Kernel, int]:
    """A kernel and its steps. Gibbs sweeps can leave the shares of the modes behind, and log Z off by nats."""
    return (WallCrossingHMC(), 1) if WallCrossingHMC().supports(rbm) else (Gibbs(), _GIBBS_SWEEPS)
