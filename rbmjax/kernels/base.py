"""What every Markov kernel provides."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import jax
from jax import Array

from rbmjax.model import RBM
from rbmjax.pytree import PyTree
from rbmjax.sharding import split_rows

# Figures to log, already averaged over chains. They never influence a transition.
Info = dict[str, Array]
ExactDraw = Callable[[Array, RBM], Array]


class Chains(PyTree):
    """One joint state per chain. The last two axes are (chains, units); the chains are split over devices."""

    v: Array
    h: Array


class Kernel(PyTree):
    """A Markov transition that leaves `rbm` invariant. A subclass needs only `step`.

    Its state is `Chains`, or any pytree that holds `Chains` and has a (chains, visible) attribute `v`.
    """

    def init(self, key: Array, rbm: RBM, v: Array) -> Any:
        """The state of chains that start at the rows of `v`."""
        return Chains(v, rbm.sample_hidden(key, v))

    def step(self, key: Array, rbm: RBM, chains: Any) -> tuple[Any, Info]:
        """Move every chain once."""
        raise NotImplementedError(f"{type(self).__name__} must define step(self, key, rbm, chains).")

    def adapt(self, rbm: RBM, chains: Any, info: Info, update: Array) -> Any:
        """Tune the state's own settings. Called between training updates and during warm-up, never after."""
        return chains

    def with_marginals(self, marginals: Array) -> Self:
        """This kernel, told the data's column means."""
        return self

    def ladder_of(self, chains: Any) -> tuple[RBM, ...] | None:
        """The earlier models that its state holds, if any. They are saved with the model."""
        return None

    def with_ladder(self, ladder: Sequence[RBM]) -> Self:
        """This kernel, told the earlier models that were saved with the model."""
        return self

    def equilibrium(self, key: Array, rbm: RBM, draw: ExactDraw) -> Any:
        """A state drawn from the stationary distribution, given `draw(key, model)` for exact visible rows."""
        draw_key, init_key = jax.random.split(key)
        return self.init(init_key, rbm, draw(draw_key, rbm))

    @property
    def sweeps(self) -> float:
        """The cost of one step of one chain, in Gibbs sweeps. A sweep uses every weight twice."""
        return 1.0


def split_chains(state: Any) -> Any:
    """Spread every `Chains` inside a kernel's state over the devices in use."""

    def is_chains(node: Any) -> bool:
        return isinstance(node, Chains)

    def split(node: Any) -> Any:
        return Chains(split_rows(node.v, -2), split_rows(node.h, -2)) if is_chains(node) else node

    return jax.tree.map(split, state, is_leaf=is_chains)


def run_steps(key: Array, kernel: Kernel, rbm: RBM, chains: Any, steps: int) -> tuple[Any, Info]:
    """Take `steps` steps. Returns the chains and the mean of the steps' info."""

    def step(chains: Any, key: Array) -> tuple[Any, Info]:
        chains, info = kernel.step(key, rbm, split_chains(chains))
        return split_chains(chains), info

    if steps == 1:
        return step(chains, key)
    # The last step stays outside the loop, so XLA shares its vᵀW with whatever reads the chains next.
    keys = jax.random.split(key, steps)
    chains, earlier = jax.lax.scan(step, chains, keys[:-1])
    chains, last = step(chains, keys[-1])
    return chains, jax.tree.map(lambda many, one: (many.sum(0) + one) / steps, earlier, last)
