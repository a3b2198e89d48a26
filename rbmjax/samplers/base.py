"""What every sampler provides."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Generic, Self, cast

import jax
import jax.numpy as jnp
import optax
from jax import Array
from typing_extensions import TypeVar

from rbmjax._core.pytree import PyTree, is_ours, operation_of, static
from rbmjax.kernels.base import Info, Kernel, in_sweeps, require_kernel, require_support
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.model import RBM
from rbmjax.samplers.fused import run_with_gradient


class Phase(PyTree):
    """The positive phase of an update: its `batch`, that batch's `moments`, and the `update`'s number from 0."""

    batch: Array
    moments: RBM
    update: Array


Carried = TypeVar("Carried", default=Any)
# The gradient of the loss, the batch's hidden means, the next state, and figures to log.
Estimated = tuple[RBM, Array, Carried, Info]


class Sampler(PyTree, Generic[Carried]):
    """Decides where chains start and what persists between updates. Training knows nothing else of a method.

    In every method, `key` is a random key, `rbm` the model, and `state` what is carried between updates.
    """

    def init(self, key: Array, rbm: RBM, batch: Array) -> Carried:
        """The first state, given the first `batch`: any pytree of arrays."""
        return cast(Carried, ())

    def estimate(self, key: Array, rbm: RBM, state: Carried, phase: Phase) -> tuple[RBM, Carried, Info]:
        """The model's moments, the next state, and figures to log, given the update's positive `phase`."""
        raise NotImplementedError(f"{type(self).__name__} must define estimate(self, key, rbm, state, phase).")

    def _gradient(self, key: Array, rbm: RBM, state: Carried, phase: Phase, stored: Array) -> Estimated[Carried]:
        """What training asks for. `stored` is the batch in the type that the rows are kept in."""
        moments, state, info = self.estimate(key, rbm, state, phase)
        return jax.tree.map(jnp.subtract, moments, phase.moments), phase.moments.c, state, info

    def sweeps(self, rbm: RBM, batch: int) -> float:
        """The cost of one estimate in Gibbs sweeps, summed over chains, for batches of `batch` rows."""
        raise NotImplementedError(f"{type(self).__name__} must define sweeps(self, rbm, batch).")

    def work(self, rbm: RBM, batch: int, logged: Mapping[str, Any]) -> float:
        """The cost for a `batch` with everything counted. `logged` holds the means of its figures, if it has run."""
        return self.sweeps(rbm, batch)

    def supports(self, rbm: RBM) -> bool:
        """Whether it is right for this model's kinds of unit."""
        return rbm.is_binary

    def next_model(self, rbm: RBM, step: RBM, state: Carried) -> RBM:
        """The model after the optimizer's `step`. A sampler that cannot follow may shorten it, or go back."""
        return optax.apply_updates(rbm, step)

    def rows_of(self, state: Carried) -> Array | None:
        """The visible rows of the chains that `state` keeps, if any. The step limit and the warnings read them."""
        return getattr(state, "v", None)

    def with_marginals(self, marginals: Array) -> Self:
        """This sampler, told the data's column means, `marginals`."""
        return self

    def ladder_of(self, state: Carried) -> tuple[RBM, ...] | None:
        """The earlier models that `state` holds, if any. They are saved with the model."""
        return None

    @property
    def markov_kernel(self) -> Kernel | None:
        """The kernel whose long runs this method amounts to, if there is one."""
        return None


class ChainSampler(Sampler[Carried]):
    """A sampler that moves `chains` chains by `k` steps of `kernel`. `chains=None` follows the batch."""

    kernel: Kernel = dataclasses.field(default_factory=Gibbs)
    k: int = static(1, minimum=1)
    chains: int | None = static(None, minimum=1)

    def check(self) -> None:
        require_kernel(self.kernel)

    def sweeps(self, rbm: RBM, batch: int) -> float:
        return self.k * (self.chains or batch) * self.kernel.sweeps

    def work(self, rbm: RBM, batch: int, logged: Mapping[str, Any]) -> float:
        uncounted = self.k * (self.kernel.work(rbm) - self.kernel.sweeps)
        return self.sweeps(rbm, batch) + (self.chains or batch) * (uncounted + in_sweeps(rbm, products=1))

    def supports(self, rbm: RBM) -> bool:
        return (self.markov_kernel or self.kernel).supports(rbm)

    def with_marginals(self, marginals: Array) -> Self:
        return self.replace(kernel=self.kernel.with_marginals(marginals))

    def estimate(self, key: Array, rbm: RBM, state: Carried, phase: Phase) -> tuple[RBM, Carried, Info]:
        run_key, chains, state = self._before(key, rbm, state, phase)
        chains, info = self.kernel.run(run_key, rbm, chains, self.k)
        return rbm.moments(chains.v), *self._after(rbm, state, chains, info, phase)

    def _gradient(self, key: Array, rbm: RBM, state: Carried, phase: Phase, stored: Array) -> Estimated[Carried]:
        # A class that keeps `estimate` as it is says so. A user's own kernel might keep rows that are not bits.
        if operation_of(self) != "run_with_gradient" or not is_ours(self.kernel):
            return super()._gradient(key, rbm, state, phase, stored)
        run_key, chains, state = self._before(key, rbm, state, phase)
        gradient, hidden_mean, chains, info = run_with_gradient(
            rbm, self.kernel, run_key, chains, stored, phase.moments, steps=self.k
        )
        return gradient, hidden_mean, *self._after(rbm, state, chains, info, phase)

    def _before(self, key: Array, rbm: RBM, state: Carried, phase: Phase) -> tuple[Array, Any, Carried]:
        """The key of the kernel's steps, the chains that take them, and the state meanwhile."""
        raise NotImplementedError(f"{type(self).__name__} must define estimate(self, key, rbm, state, phase).")

    def _after(self, rbm: RBM, state: Carried, chains: Any, info: Info, phase: Phase) -> tuple[Carried, Info]:
        return state, info

    def _start_at(self, key: Array, rbm: RBM, batch: Array) -> Any:
        require_support(self.kernel, rbm)
        same_size = self.chains in (None, len(batch))
        return self.kernel.init(key, rbm, batch if same_size else batch[jnp.arange(self.chains) % len(batch)])
