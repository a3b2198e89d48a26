"""What every Markov kernel provides."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, Self, cast

import jax
import jax.numpy as jnp
from jax import Array
from typing_extensions import TypeVar

from rbmjax._core.pytree import PyTree
from rbmjax._core.sharding import split_rows
from rbmjax._native.backend import operation
from rbmjax.errors import InputError, require_instance
from rbmjax.model import RBM, kinds_of

# Figures to log, already averaged over chains. They never influence a transition.
Info = dict[str, Array]
ExactDraw = Callable[[Array, RBM], Array]
# An exponential, a logarithm or a random number counts as this many multiply-adds, about its cost on a CPU.
_FUNCTION = 64


class Chains(PyTree):
    """One joint state (`v`, `h`) per chain. The last two axes are (chains, units); chains are split over devices."""

    v: Array
    h: Array


class WithChains(PyTree):
    """The base of states that hold more than their `chains`."""

    chains: Chains

    @property
    def v(self) -> Array:
        return self.chains.v


class SteppedChains(WithChains):
    step_size: Array


class HasRows(Protocol):
    """A kernel's state: `Chains`, or any pytree that holds some and shows their visible rows."""

    @property
    def v(self) -> Array: ...


State = TypeVar("State", bound=HasRows, default=Any)


class Kernel(PyTree, Generic[State]):
    """A Markov transition that leaves a model invariant. A subclass needs only `step`.

    In every method, `key` is a random key, `rbm` the model, and `chains` the kernel's state.
    """

    def init(self, key: Array, rbm: RBM, v: Array) -> State:
        """The state of chains that start at the rows of `v`."""
        return cast(State, Chains(jnp.asarray(v, jnp.float32), rbm.sample_hidden(key, v)))

    def step(self, key: Array, rbm: RBM, chains: State) -> tuple[State, Info]:
        """Move every chain once."""
        raise NotImplementedError(f"{type(self).__name__} must define step(self, key, rbm, chains).")

    def run(self, key: Array, rbm: RBM, chains: State, steps: int) -> tuple[State, Info]:
        """Take `steps` steps. Returns the chains and the mean of the steps' info."""
        return _run(rbm, self, key, chains, steps=steps)

    def supports(self, rbm: RBM) -> bool:
        """Whether it is right for this model's kinds of unit."""
        return rbm.is_binary

    def adapt(self, rbm: RBM, chains: State, info: Info, update: Array) -> State:
        """Tune the state's own settings by the `info` of number `update`. Called in training and warm-up only."""
        return chains

    def with_marginals(self, marginals: Array) -> Self:
        """This kernel, told the data's column means, `marginals`."""
        return self

    def ladder_of(self, chains: State) -> tuple[RBM, ...] | None:
        """The earlier models that its state holds, if any. They are saved with the model."""
        return None

    def with_ladder(self, ladder: Sequence[RBM]) -> Self:
        """This kernel, told the `ladder` of earlier models that was saved with the model."""
        return self

    def equilibrium(self, key: Array, rbm: RBM, draw: ExactDraw) -> State:
        """A state drawn from the stationary distribution, given `draw(key, model)` for exact visible rows."""
        draw_key, init_key = jax.random.split(key)
        return self.init(init_key, rbm, draw(draw_key, rbm))

    @property
    def sweeps(self) -> float:
        """The cost of one step of one chain, in Gibbs sweeps. A sweep uses every weight twice."""
        return 1.0

    def work(self, rbm: RBM) -> float:
        """The same cost on this model, with exponentials and random numbers counted too."""
        return self.sweeps


def require_kernel(kernel: object) -> None:
    require_instance("kernel", kernel, Kernel, "That is not a Markov kernel. Pass one, such as rbmjax.Gibbs().")


def require_support(kernel: Kernel, rbm: RBM) -> None:
    if not kernel.supports(rbm):
        raise InputError(f"{type(kernel).__name__} is not defined for {kinds_of(rbm)}. Gibbs is.")


@operation("run")
def _run(rbm: RBM, kernel: Kernel[State], key: Array, chains: State, *, steps: int) -> tuple[State, Info]:
    def step(chains: State, key: Array) -> tuple[State, Info]:
        chains, info = kernel.step(key, rbm, _split_chains(chains))
        return _split_chains(chains), info

    if steps == 1:
        return step(chains, key)
    # The last step stays outside the loop, so XLA shares its vᵀW with whatever reads the chains next.
    keys = jax.random.split(key, steps)
    chains, earlier = jax.lax.scan(step, chains, keys[:-1])
    chains, last = step(chains, keys[-1])
    return chains, jax.tree.map(lambda many, one: (many.sum(0) + one) / steps, earlier, last)


def _split_chains(state: State) -> State:
    """Spread every `Chains` inside a kernel's state over the devices in use."""

    def split(node: object) -> object:
        return Chains(split_rows(node.v, -2), split_rows(node.h, -2)) if isinstance(node, Chains) else node

    return jax.tree.map(split, state, is_leaf=lambda node: isinstance(node, Chains))


def in_sweeps(rbm: RBM, *, products: float = 0, functions: float = 0) -> float:
    """The work of `products` of one row with W and of `functions`, in Gibbs sweeps. No machine changes it."""
    weights = rbm.visible * rbm.hidden
    # Drawing a unit takes an exponential and a random number.
    sweep = 2 * weights + 2 * _FUNCTION * (rbm.visible + rbm.hidden)
    return (products * weights + functions * _FUNCTION) / sweep
