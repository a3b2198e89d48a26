"""Sampling the missing visible units given the rest."""

import dataclasses
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax._core.progress import progress_bar
from rbmjax._core.random import seed_key
from rbmjax._core.rows import numeric_array
from rbmjax._core.words import value_of, word_matrix
from rbmjax.errors import InputError, Message, whole_number
from rbmjax.generation import prepared_kernel
from rbmjax.kernels.base import HasRows, Kernel
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.kernels.running import advance_chains
from rbmjax.model import RBM, checked_model, marginals_for, rows_for
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical
from rbmjax.units.clamped import Clamped

_BLOCK_CELLS = 2**19
_STEPS_PER_READING = 4
_DOUBTFUL_DISAGREEMENT = 0.1


@dataclasses.dataclass(frozen=True)
class Inpainting:
    """`probabilities` are (rows, visible), and `draws` (draws, rows, columns). Both keep the known cells.

    A categorical column has a probability for each of its values. For spins and real values, these are means.
    `filled` holds the rows with each gap's most probable value, or with its mean if it is real.

    `disagreement` is the root mean square standard error of the missing cells' probabilities, from the spread
    between a row's chains. Where it is large, the chains have not mixed. It is None for one chain.
    """

    probabilities: np.ndarray
    draws: np.ndarray
    disagreement: float | None
    filled: np.ndarray | None = None

    @property
    def warning(self) -> Message | None:
        if (self.disagreement or 0) <= _DOUBTFUL_DISAGREEMENT:
            return None
        return Message(
            f"A row's chains disagree, so probabilities are only good to about ±{self.disagreement:.2f}. "
            "Raise ``draws`` and ``steps``, or use tempering."
        )


def best_guess(units: Units, means: np.ndarray) -> np.ndarray:
    """The rows that these `means` of the states point to."""
    if not units.is_discrete:
        return means
    return np.asarray(units.rows(units.most_likely(means - np.mean(units.span))))  # type: ignore[arg-type]


def fill_error(units: Units, filled: np.ndarray, truth: np.ndarray, known: np.ndarray) -> float:
    """The share of the missing cells that are wrong or, if real, their root mean square error in deviations."""
    if units.is_discrete:
        return float((filled != truth)[~known].mean())
    return float(np.sqrt(((units.features(filled) - units.features(truth))[~known] ** 2).mean()))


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
        data: Rows of the kind that the model was trained on.
        known: True where a cell is known, in the shape of the data or of one row. By default, where it is not NaN.
        kernel: Gibbs (the default), Flip, or tempering around either.
        draws: Chains per row.
        steps: Steps per chain. The probabilities average p(v | h) over the second half.
        marginals: The data's column means, which missing cells start from.
        seed: Of every random draw.
        progress: Show a progress bar.
    """
    rbm, draws, steps = checked_model(rbm), whole_number("draws", draws, 1), whole_number("steps", steps, 2)
    units, kernel = rbm.visible_units, prepared_kernel(kernel or Gibbs(), rbm, marginals, seed)
    rows, known = _checked_rows(data, known, rbm)
    known_units = known[:, units.sites] if isinstance(units, Categorical) else known

    def clamped(chains: np.ndarray) -> Clamped:
        return Clamped(jnp.asarray(known_units[chains]), units.states(rows[chains]), units)

    if not kernel.supports(rbm.replace(visible_units=clamped(np.zeros(1, int)))):
        raise InputError(f"{type(kernel).__name__} cannot hold known units fixed. Use Gibbs, Flip or tempering.")
    base = jnp.zeros(rbm.visible) if marginals is None else units.field_for(marginals_for(rbm, marginals))

    means, states, spread = np.array(units.states(rows)), np.repeat(rows[None], draws, axis=0), 0.0
    incomplete = np.flatnonzero(~known.all(1))
    blocks = -(-len(incomplete) // max(1, int(_BLOCK_CELLS / (draws * kernel.sweeps * (rbm.visible + rbm.hidden)))))
    size = -(-len(incomplete) // max(blocks, 1))
    for block in progress_bar("Inpainting", progress, range(blocks), unit="block"):
        own = incomplete[block * size : (block + 1) * size]
        chains = np.tile(np.resize(own, size), draws)  # A short last block is padded, and so compiles nothing new.
        outcome = _run(jax.random.fold_in(seed_key(seed), block), kernel, rbm, clamped(chains), base, steps)
        averages, states[:, own] = (np.asarray(x).reshape(draws, size, -1)[:, : len(own)] for x in outcome)
        means[own] = averages.mean(0)
        spread += float(units.features(averages).var(0, dtype=np.float64).sum())
    disagreement = float(np.sqrt(spread / (draws - 1) / (~known).sum())) if draws > 1 and len(incomplete) else None
    return Inpainting(means, states, disagreement, best_guess(units, means))


def _checked_rows(data: ArrayLike, known: ArrayLike | None, rbm: RBM) -> tuple[np.ndarray, np.ndarray]:
    units = rbm.visible_units
    values = word_matrix(data, bool(units.alphabet)) if isinstance(units, Categorical) else numeric_array(data)
    is_text = values.dtype.kind == "U"
    if known is not None:
        mask = numeric_array(known)
    else:
        mask = np.vectorize(lambda cell: value_of(cell) not in (None, "?"))(values) if is_text else ~np.isnan(values)
    if mask.shape not in (values.shape, values.shape[1:]):
        raise InputError(f"The mask has shape {mask.shape}, but it must be {values.shape[1:]} or {values.shape}.")
    if not np.isin(mask, (0, 1)).all():
        raise InputError("The mask must hold only true and false, or 1 and 0.")
    mask = np.broadcast_to(mask.astype(bool), values.shape)
    # Any valid value in the gaps lets the usual checks run.
    filler: Any = 1
    if isinstance(units, Categorical) and values.shape[1] == len(units.sizes):
        filler = [str(own[0]) for own in units.values] if is_text else units.codes[units.starts]
    rows = rows_for(rbm, np.where(mask, values, filler))
    return rows, mask.reshape(rows.shape)


@partial(jax.jit, static_argnames="steps")
def _run(key: Array, kernel: Kernel, rbm: RBM, clamped: Clamped, base: Array, steps: int) -> tuple[Array, Array]:
    rbm = rbm.replace(visible_units=clamped)
    start_key, init_key, run_key, reading_key = jax.random.split(key, 4)
    state = kernel.init(init_key, rbm, clamped.sample(start_key, jnp.broadcast_to(base, clamped.values.shape)))
    readings = max(1, steps // 2 // _STEPS_PER_READING)
    warm_up = max(0, steps - readings * _STEPS_PER_READING)

    def read(number: Array, carry: tuple[HasRows, Array]) -> tuple[HasRows, Array]:
        stop = warm_up + (number + 1) * _STEPS_PER_READING
        first = jnp.where(number == 0, 0, stop - _STEPS_PER_READING)
        state = advance_chains(run_key, kernel, rbm, carry[0], first, stop, warm_up)
        mean = rbm.visible_given(rbm.sample_hidden(jax.random.fold_in(reading_key, number), state.v))
        return state, carry[1] + (mean - carry[1]) / (number + 1)

    state, mean = jax.lax.fori_loop(0, readings, read, (state, jnp.zeros_like(clamped.values)))
    return clamped.held(mean), clamped.free.rows(state.v)
