"""Sampling the missing visible units given the rest."""

import dataclasses
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax._core.progress import progress_bar
from rbmjax._core.random import bernoulli, seed_key
from rbmjax._core.rows import binary_rows, checked_marginals, numeric_array
from rbmjax.errors import InputError, Message, whole_number
from rbmjax.generation import prepared_kernel
from rbmjax.kernels.base import HasRows, Kernel
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.kernels.running import advance_chains
from rbmjax.model import RBM, checked_model
from rbmjax.units.binary import independent_biases
from rbmjax.units.clamped import Clamped

_BLOCK_CELLS = 2**19
_STEPS_PER_READING = 4
_DOUBTFUL_DISAGREEMENT = 0.1


@dataclasses.dataclass(frozen=True)
class Inpainting:
    """`probabilities` are (rows, visible), and `draws` (draws, rows, visible). Both keep the known cells.

    `disagreement` is the root mean square standard error of the missing cells' probabilities, from the spread
    between a row's chains. Where it is large, the chains have not mixed. It is None for one chain.
    """

    probabilities: np.ndarray
    draws: np.ndarray
    disagreement: float | None

    @property
    def warning(self) -> Message | None:
        if (self.disagreement or 0) <= _DOUBTFUL_DISAGREEMENT:
            return None
        return Message(
            f"A row's chains disagree, so probabilities are only good to about ±{self.disagreement:.2f}. "
            "Raise ``draws`` and ``steps``, or use tempering."
        )


def error_rate(probabilities: np.ndarray, truth: np.ndarray, known: np.ndarray) -> float:
    """The share of the missing cells whose more probable value is wrong."""
    return float(((probabilities > 0.5) != truth)[~known].mean())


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
    """Sample the missing cells of each row, with its known cells clamped.

    Args:
        rbm: The model.
        data: Rows of zeros and ones.
        known: True where a cell is known, in the shape of the data or of one row. By default, where it is not NaN.
        kernel: Gibbs (the default), Flip, or tempering around either.
        draws: Chains per row.
        steps: Steps per chain. The probabilities average p(v | h) over the second half.
        marginals: The data's column means, which missing cells start from.
        seed: Of every random draw.
        progress: Show a progress bar.
    """
    rbm, draws, steps = checked_model(rbm), whole_number("draws", draws, 1), whole_number("steps", steps, 2)
    rows, known = _checked_rows(data, known, rbm.visible)
    kernel = prepared_kernel(kernel or Gibbs(), rbm, marginals, seed)
    if not kernel.supports(rbm.replace(visible_units=Clamped(jnp.asarray(known[:1]), jnp.asarray(rows[:1])))):
        raise InputError(f"{type(kernel).__name__} cannot hold known units fixed. Use Gibbs, Flip or tempering.")
    base = (
        jnp.zeros(rbm.visible) if marginals is None else independent_biases(checked_marginals(marginals, rbm.visible))
    )

    means, states, spread = rows.astype(np.float32), np.repeat(rows[None], draws, axis=0), 0.0
    incomplete = np.flatnonzero(~known.all(1))
    blocks = -(-len(incomplete) // max(1, int(_BLOCK_CELLS / (draws * kernel.sweeps * (rbm.visible + rbm.hidden)))))
    size = -(-len(incomplete) // max(blocks, 1))
    for block in progress_bar("Inpainting", progress, range(blocks), unit="block"):
        own = incomplete[block * size : (block + 1) * size]
        chains = np.tile(np.resize(own, size), draws)  # A short last block is padded, and so compiles nothing new.
        clamped = Clamped(jnp.asarray(known[chains]), jnp.asarray(rows[chains], jnp.float32))
        outcome = _run(jax.random.fold_in(seed_key(seed), block), kernel, rbm, clamped, base, steps)
        averages, states[:, own] = (np.asarray(x).reshape(draws, size, -1)[:, : len(own)] for x in outcome)
        means[own] = averages.mean(0)
        spread += float(averages.var(0, dtype=np.float64).sum())
    has_spread = draws > 1 and len(incomplete)
    return Inpainting(means, states, float(np.sqrt(spread / (draws - 1) / (~known).sum())) if has_spread else None)


def _checked_rows(data: ArrayLike, known: ArrayLike | None, width: int) -> tuple[np.ndarray, np.ndarray]:
    values = numeric_array(data)
    mask = ~np.isnan(values) if known is None else numeric_array(known)
    if mask.shape not in (values.shape, values.shape[1:]):
        raise InputError(f"The mask has shape {mask.shape}, but it must be {values.shape[1:]} or {values.shape}.")
    if not np.isin(mask, (0, 1)).all():
        raise InputError("The mask must hold only true and false, or 1 and 0.")
    mask = np.broadcast_to(mask.astype(bool), values.shape)
    rows = binary_rows(np.where(mask, values, 0), width)
    return rows, mask.reshape(rows.shape)


@partial(jax.jit, static_argnames="steps")
def _run(key: Array, kernel: Kernel, rbm: RBM, clamped: Clamped, base: Array, steps: int) -> tuple[Array, Array]:
    rbm = rbm.replace(visible_units=clamped)
    start_key, init_key, run_key, reading_key = jax.random.split(key, 4)
    guess = bernoulli(start_key, jnp.broadcast_to(jax.nn.sigmoid(base), clamped.values.shape))
    state = kernel.init(init_key, rbm, jnp.where(clamped.known, clamped.values, guess))
    readings = max(1, steps // 2 // _STEPS_PER_READING)
    warm_up = max(0, steps - readings * _STEPS_PER_READING)

    def read(number: Array, carry: tuple[HasRows, Array]) -> tuple[HasRows, Array]:
        stop = warm_up + (number + 1) * _STEPS_PER_READING
        first = jnp.where(number == 0, 0, stop - _STEPS_PER_READING)
        state = advance_chains(run_key, kernel, rbm, carry[0], first, stop, warm_up)
        return state, carry[1] + rbm.visible_given(rbm.sample_hidden(jax.random.fold_in(reading_key, number), state.v))

    state, total = jax.lax.fori_loop(0, readings, read, (state, jnp.zeros_like(clamped.values)))
    return jnp.where(clamped.known, clamped.values, total / readings), state.v
