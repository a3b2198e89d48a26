"""Starting a kernel's chains on a fixed model, and warming them up."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax.kernels.base import Kernel, State
from rbmjax.model import RBM


@partial(jax.jit, static_argnames="chains")
def random_start(key: Array, kernel: Kernel[State], rbm: RBM, chains: int) -> State:
    noise_key, init_key = jax.random.split(key)
    return kernel.init(init_key, rbm, rbm.visible_units.noise(noise_key, (chains, rbm.visible)))


@jax.jit
def given_start(key: Array, kernel: Kernel[State], rbm: RBM, rows: Array) -> State:
    return kernel.init(key, rbm, rbm.visible_units.states(rows))


@jax.jit
def advance_chains(
    key: Array, kernel: Kernel[State], rbm: RBM, state: State, first: int, stop: int, warm_up: int
) -> State:
    """Take the steps numbered `first` to `stop`. The kernel adapts during those below `warm_up`."""

    def step(number: Array, state: State) -> State:
        state, info = kernel.step(jax.random.fold_in(key, number), rbm, state)
        adapted = kernel.adapt(rbm, state, info, number)
        return jax.tree.map(
            lambda new, old: old if new is old else jnp.where(number < warm_up, new, old), adapted, state
        )

    return jax.lax.fori_loop(first, stop, step, state)
