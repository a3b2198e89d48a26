"""Handing a kernel's steps to the native backend."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, cast

import jax
import jax.numpy as jnp
from jax import Array

from rbmjax._core.numerics import contract
from rbmjax._native import operations
from rbmjax._native.calls import on_cpu
from rbmjax.kernels.base import Chains, Info, Kernel
from rbmjax.model import RBM, parameters_of, runs_natively

Step = Callable[[Array, RBM, Chains], Chains]


@partial(jax.jit, static_argnames=("name", "reference", "steps"))
def natively_moved(name: str, reference: Step, key: Array, rbm: RBM, chains: Chains, steps: int = 1) -> Chains:
    """`steps` steps of the native kernel `name`. `reference` is one such step in JAX, for an accelerator."""

    def natively(key: Array, rbm: RBM, chains: Chains) -> Chains:
        return Chains(*operations.moved(name, key, parameters_of(rbm), chains.v, chains.h, steps)[:2])

    def in_jax(key: Array, rbm: RBM, chains: Chains) -> Chains:
        keys = jax.random.split(key, steps)
        return jax.lax.scan(lambda chains, key: (reference(key, rbm, chains), None), chains, keys)[0]

    chains = jax.tree.map(lambda states: jnp.asarray(states, jnp.float32), chains)
    return on_cpu(natively, in_jax, key, *jax.lax.stop_gradient((rbm, chains)))


class SweepKernel(Kernel[Chains]):
    """A kernel whose many steps the native backend takes in one call."""

    _native_name: ClassVar[str]

    @staticmethod
    def _sweep(key: Array, rbm: RBM, chains: Chains) -> Chains:
        raise NotImplementedError

    def step(self, key: Array, rbm: RBM, chains: Chains) -> tuple[Chains, Info]:
        if runs_natively(rbm, chains.h):
            return natively_moved(self._native_name, self._sweep, key, rbm, chains), {}
        return self._sweep(key, rbm, chains), {}

    def run(self, key: Array, rbm: RBM, chains: Chains, steps: int) -> tuple[Chains, Info]:
        if runs_natively(rbm, chains.h) and native_sweeps(self):
            return natively_moved(self._native_name, self._sweep, key, rbm, chains, steps), {}
        return super().run(key, rbm, chains, steps)


def native_sweeps(kernel: Kernel) -> str | None:
    """The native kernel that does just what `kernel` does. A subclass with a step of its own has none."""
    is_unchanged = type(kernel).step is SweepKernel.step and type(kernel).run is SweepKernel.run
    return cast(SweepKernel, kernel)._native_name if is_unchanged else None


def tempered_step(
    kernel: Kernel, key: Array, rbm: RBM, beta: Array, base: Array, chains: Chains
) -> tuple[Chains, Array]:
    """One step on `rbm.tempered(beta, base)`, and the chains' `tempering_slope` after it."""

    def in_jax(key: Array, rbm: RBM, beta: Array, base: Array, chains: Chains) -> tuple[Chains, Array]:
        chains, _ = kernel.step(key, rbm.tempered(beta, base), chains)
        return chains, rbm.tempering_slope(base, chains.v, chains.h)

    def natively(key: Array, rbm: RBM, beta: Array, base: Array, chains: Chains) -> tuple[Chains, Array]:
        # The sweep has found v W already.
        v, h, product = operations.moved(str(name), key, parameters_of(rbm.tempered(beta, base)), chains.v, chains.h, 1)
        hidden_terms = contract((rbm.c + rbm.scaled(product)) * h, jnp.ones(rbm.hidden))
        return Chains(v, h), contract(v, rbm.b - base) + hidden_terms

    if (name := native_sweeps(kernel)) and runs_natively(rbm, chains.h):
        return on_cpu(natively, in_jax, key, rbm, beta, base, chains)
    return in_jax(key, rbm, beta, base, chains)
