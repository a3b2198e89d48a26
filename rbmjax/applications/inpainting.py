"""The missing cells of a table given the rest, and rows that share some given cells."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.rows import known_cells, with_gaps
from rbmjax.errors import InputError, Message, whole_number
from rbmjax.generation import prepared_kernel, sample
from rbmjax.kernels.base import Kernel
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.missing.conditionals import conditionals, warning_about
from rbmjax.missing.enumerated import clamped_rows, completions
from rbmjax.model import RBM, as_given_to, checked_model, in_table_units, marginals_for, schema_of
from rbmjax.units.base import Units

# Up to so many completions of a row are listed, to draw from them.
_LISTED = 2**12


@dataclasses.dataclass(frozen=True)
class Inpainting:
    """`probabilities` are (rows, visible), and `draws` (draws, rows, columns). Both keep the known cells.

    A categorical column has a probability for each of its values. For spins and real values, these are means.
    `filled` holds the rows with each gap's most probable value, or with its mean if it is real.

    `disagreement` is the root mean square standard error of the missing cells' probabilities, from the spread of a
    row's chains and of their weights. It is 0 where they are exact, and None if no cell is missing.
    """

    probabilities: np.ndarray
    draws: np.ndarray
    disagreement: float | None
    filled: np.ndarray | None = None

    @property
    def warning(self) -> Message | None:
        remedy = "Raise ``steps``, which helps a large model most, or else ``draws``."
        return warning_about(self.disagreement, remedy)


def best_guess(units: Units, means: np.ndarray) -> np.ndarray:
    """The rows that these `means` of the states point to."""
    if not units.is_discrete:
        return means
    return np.asarray(units.rows(units.most_likely(means - np.mean(units.span))))  # type: ignore[arg-type]


def fill_error(units: Units, filled: np.ndarray, truth: np.ndarray, known: np.ndarray) -> float:
    """The share of the missing cells that are wrong or, if real, their root mean square error in deviations."""
    known = known | ~known_cells(truth)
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
        data: A table of the kind that the model was trained on.
        known: True where a cell is known, in the shape of the data or of one row. By default, where it is not missing.
        kernel: What moves the chains once they are annealed: Gibbs (the default), Flip, or tempering around either.
        draws: How many draws of each row to return. A row gets at least so many chains.
        steps: Of a chain in the first round. Half of them anneal it, and the probabilities average over the rest.
        marginals: The data's column means, which missing cells start from.
        seed: Of every random draw.
        progress: Show a progress bar.
    """
    rbm, draws, steps = checked_model(rbm), whole_number("draws", draws, 1), whole_number("steps", steps, 2)
    units, kernel = rbm.visible_units, prepared_kernel(kernel or Gibbs(), rbm, marginals, seed)
    rows = with_gaps(*schema_of(rbm).encode_with_gaps(as_given_to(rbm, data), known))
    if not kernel.supports(rbm.replace(visible_units=clamped_rows(units, rows[:1]))):
        raise InputError(f"{type(kernel).__name__} cannot hold known units fixed. Use Gibbs, Flip or tempering.")
    found = conditionals(
        rbm, rows, draws, kernel=kernel, steps=steps, marginals=marginals, seed=seed, progress=progress
    )
    means = in_table_units(rbm, found.means)
    return Inpainting(means, in_table_units(rbm, found.draws), found.disagreement, best_guess(units, means))


def sample_given(
    rbm: RBM, row: np.ndarray, count: int, *, marginals: ArrayLike | None = None, seed: int = 0, progress: bool = False
) -> np.ndarray:
    """`count` of the model's own rows, drawn given the cells of `row` that are not NaN.

    The other cells follow a smaller RBM, whose hidden biases hold what the given ones add. `sample` draws from that.
    """
    rbm, row, count = checked_model(rbm), np.asarray(row).reshape(1, -1), whole_number("count", count, 1)
    units, is_free = rbm.visible_units, ~known_cells(row)[0]
    is_short_list = units.is_discrete and completions(units.choices(rbm.visible), ~is_free[None]) <= _LISTED
    if is_short_list or not is_free.any():
        return conditionals(rbm, row, count, seed=seed).draws[:, 0]
    own, c = units.per_unit(is_free), rbm.c + np.nan_to_num(units.features(row))[0] @ rbm.W
    rest = RBM(rbm.W[own], rbm.b[own], c, visible_units=units.part(is_free), hidden_units=rbm.hidden_units)
    means = None if marginals is None else marginals_for(rbm, marginals)[own]
    rows = np.repeat(units.with_placeholders(row), count, axis=0)
    rows[:, is_free] = sample(rest, chains=count, marginals=means, seed=seed, progress=progress)
    return rows
