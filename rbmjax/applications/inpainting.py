"""Sampling the missing visible units given the rest."""

import dataclasses
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from rbmjax.errors import InputError, whole_number
from rbmjax.generation import advance_chains, prepared_kernel
from rbmjax.kernels.base import Kernel
from rbmjax.kernels.flip import Flip
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.kernels.tempering import Tempering
from rbmjax.model import RBM, checked_model, independent_biases
from rbmjax.random import bernoulli
from rbmjax.rows import binary_rows, checked_marginals
from rbmjax.units.clamped import ClampedRBM

_BLOCK_CELLS = 2**19
_STEPS_PER_READING = 4


@dataclasses.dataclass(frozen=True)
class Inpainting:
    """`probabilities` are (rows, visible), and `draws` (draws, rows, visible). Both keep the known cells.

    `disagreement` is the root mean square standard error of the missing cells' probabilities, from the spread
    between a row's chains. Where it is large, the chains have not mixed. It is None for one chain.
    """

    probabilities: np.ndarray
    draws: np.ndarray
    disagreement: float | None


def inpaint(
    rbm: RBM,
    data: ArrayLike,
    known: ArrayLike | None = None,
    kernel: Kernel | None = None,
    *,
    draws: int = 4,
    steps: int = 200,
    marginals: ArrayLike | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Inpainting:
    """Run `draws` chains per row with its `known` cells clamped. Without `known`, the missing cells are the NaN.

    `known` has the shape of the data, or of one row. The probabilities average p(v | h) over the second half of
    the steps. The kernel may be Gibbs (the default), Flip, or tempering around either.
    """
    rbm, draws, steps = checked_model(rbm), whole_number("draws", draws, 1), whole_number("steps", steps, 2)
    rows, known = _checked_rows(data, known, rbm.visible)
    kernel = prepared_kernel(_clampable(kernel or Gibbs()), rbm, marginals, seed)
    base = (
        jnp.zeros(rbm.visible) if marginals is None else independent_biases(checked_marginals(marginals, rbm.visible))
    )

    means, states, spread = rows.astype(np.float32), np.repeat(rows[None], draws, axis=0), 0.0
    incomplete = np.flatnonzero(~known.all(1))
    blocks = -(-len(incomplete) // max(1, int(_BLOCK_CELLS / (draws * kernel.sweeps * (rbm.visible + rbm.hidden)))))
    size = -(-len(incomplete) // max(blocks, 1))
    for block in tqdm(range(blocks), desc="Inpainting", unit="block", disable=not progress, leave=False):
        own = incomplete[block * size : (block + 1) * size]
        chains = np.tile(np.resize(own, size), draws)  # A short last block is padded, and so compiles nothing new.
        clamped = ClampedRBM(rbm.W, rbm.b, rbm.c, None, known[chains], rows[chains].astype(np.float32))
        outcome = _run(jax.random.fold_in(jax.random.key(seed), block), kernel, clamped, base, steps)
        averages, states[:, own] = (np.asarray(x).reshape(draws, size, -1)[:, : len(own)] for x in outcome)
        means[own] = averages.mean(0)
        spread += float(averages.var(0, dtype=np.float64).sum())
    has_spread = draws > 1 and len(incomplete)
    return Inpainting(means, states, float(np.sqrt(spread / (draws - 1) / (~known).sum())) if has_spread else None)


def _clampable(kernel: Kernel) -> Kernel:
    inner = kernel.kernel if isinstance(kernel, Tempering) else kernel
    if not isinstance(inner, Gibbs | Flip):
        raise InputError(f"{type(inner).__name__} cannot hold known units fixed. Use gibbs, flip, pt or pt_adaptive.")
    return kernel


def _checked_rows(data: ArrayLike, known: ArrayLike | None, width: int) -> tuple[np.ndarray, np.ndarray]:
    values = np.asarray(data)
    if values.dtype.kind not in "biuf":
        raise InputError(f"Data must be a numeric array, not {values.dtype}.")
    mask = ~np.isnan(values) if known is None else np.asarray(known)
    if mask.shape not in (values.shape, values.shape[1:]):
        raise InputError(f"The mask has shape {mask.shape}, but it must be {values.shape[1:]} or {values.shape}.")
    if not np.isin(mask, (0, 1)).all():
        raise InputError("The mask must hold only true and false, or 1 and 0.")
    mask = np.broadcast_to(mask.astype(bool), values.shape)
    rows = binary_rows(np.where(mask, values, 0), width)
    return rows, mask.reshape(rows.shape)


@partial(jax.jit, static_argnames="steps")
def _run(key: Array, kernel: Kernel, rbm: ClampedRBM, base: Array, steps: int) -> tuple[Array, Array]:
    start_key, init_key, run_key, reading_key = jax.random.split(key, 4)
    guess = bernoulli(start_key, jnp.broadcast_to(jax.nn.sigmoid(base), rbm.values.shape))
    state = kernel.init(init_key, rbm, jnp.where(rbm.known, rbm.values, guess))
    readings = max(1, steps // 2 // _STEPS_PER_READING)
    warm_up = max(0, steps - readings * _STEPS_PER_READING)

    def read(number: Array, carry: tuple[Any, Array]) -> tuple[Any, Array]:
        stop = warm_up + (number + 1) * _STEPS_PER_READING
        first = jnp.where(number == 0, 0, stop - _STEPS_PER_READING)
        state = advance_chains(run_key, kernel, rbm, carry[0], first, stop, warm_up)
        return state, carry[1] + rbm.visible_given(rbm.sample_hidden(jax.random.fold_in(reading_key, number), state.v))

    state, total = jax.lax.fori_loop(0, readings, read, (state, jnp.zeros_like(rbm.values)))
    return jnp.where(rbm.known, rbm.values, total / readings), state.v
