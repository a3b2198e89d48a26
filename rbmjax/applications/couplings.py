"""Effective couplings between the columns of any model, and contacts predicted from them."""

import dataclasses
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax._core.memory import require_memory
from rbmjax._core.numerics import contract
from rbmjax._core.progress import progress_bar
from rbmjax._core.rows import checked_weights
from rbmjax.data.readers import open_table
from rbmjax.data.readers.table import ReadOptions
from rbmjax.data.tables import kept_places, read_columns
from rbmjax.data.weights import resampled
from rbmjax.errors import InputError
from rbmjax.missing.conditionals import completed
from rbmjax.model import RBM, checked_model, rows_for
from rbmjax.schema.alphabets import GAP
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical
from rbmjax.units.two_valued import TwoValued

# Multiply-adds in all, which take some seconds.
_BUDGET = 2**38
_FEWEST_ROWS, _MOST_ROWS = 8, 2000
_DEGREE = 24
_ANGLES = np.pi * (np.arange(_DEGREE) + 0.5) / _DEGREE
# Turns a function's values at cos(_ANGLES) into the coefficients of its Chebyshev series.
_TO_SERIES = np.linalg.inv(np.cos(np.outer(_ANGLES, np.arange(_DEGREE)))).astype(np.float32)
# A real column's change, in its standard deviations.
_REAL_STEP = 0.25


@dataclasses.dataclass(frozen=True)
class Couplings:
    """As an array, it is its `scores`.

    Args:
        scores: (columns, columns) and symmetric: `norms` less their average product (Dunn, Wahl and Gloor 2008).
        norms: The Frobenius norm of each pair's couplings. An alignment's gaps are left out.
        couplings: J, as (visible, visible), for -F ≈ Σ J x x' over pairs. Categorical sites are in the zero-sum
            gauge, and real columns in their standard deviations.
    """

    scores: np.ndarray
    norms: np.ndarray
    couplings: np.ndarray

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.scores, dtype, copy=copy)


def couplings(rbm: RBM, rows: ArrayLike, *, row_weights: ArrayLike | None = None, progress: bool = False) -> Couplings:
    """The change in -F when two columns change together, less the two single changes, averaged over `rows`.

    That is a sum over the hidden units of `rbm`. Where all rows would take too long, each unit gets some of its own,
    at even quantiles of its field. `row_weights` say how much each row counts, and `progress` shows a bar.
    """
    rbm = checked_model(rbm)
    rows, units = rows_for(rbm, rows), rbm.visible_units
    weights = np.ones(len(rows)) if row_weights is None else checked_weights(row_weights, len(rows))
    require_memory(24 * rbm.visible**2, "A matrix of couplings", "Model fewer columns.")
    if len(rows) > _MOST_ROWS:
        rows, weights = resampled(rows, weights, _MOST_ROWS), np.ones(_MOST_ROWS)
    rows = completed(rbm, rows)
    count = max(_BUDGET // (_DEGREE * rbm.visible**2 * rbm.hidden), _FEWEST_ROWS)
    total, fields = np.zeros((rbm.visible, rbm.visible)), np.asarray(jax.jit(RBM.hidden_field)(rbm, rows))
    for unit in progress_bar("Couplings", progress, range(rbm.hidden), unit="unit"):
        picks, shares = _representatives(fields[:, unit], weights, count)
        total += np.asarray(_one_units_part(rbm, unit, rows[picks], fields[picks, unit], shares))
    matrix, norms = _by_sites(units, total) if isinstance(units, Categorical) else (total, np.abs(total))
    if not isinstance(units, Categorical):
        np.fill_diagonal(matrix, 0)
    np.fill_diagonal(norms, 0)
    norms = (norms + norms.T) / 2
    return Couplings(_less_average_product(norms), norms, ((matrix + matrix.T) / 2).astype(np.float32))


def _representatives(fields: np.ndarray, weights: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    if len(fields) <= count:
        return np.arange(len(fields)), weights / weights.sum()
    order = np.argsort(fields)
    return resampled(order, weights[order], count), np.full(count, 1 / count)


@jax.jit
def _one_units_part(rbm: RBM, unit: int, rows: Array, fields: Array, shares: Array) -> Array:
    """The second difference of its log partition is smooth in the two shifts of its field.

    A Chebyshev series in both therefore gives every pair of columns at once, as a product of matrices.
    """
    own_units = jax.tree.map(lambda x: x[unit, None], rbm.hidden_units)

    def log_partition(field: Array) -> Array:
        return own_units.log_partition(field[..., None])

    def factors(features: Array, field: Array) -> tuple[Array, Array]:
        steps, shifts = _changes(rbm.visible_units, features.astype(jnp.float32), rbm.W[:, unit])
        reach = jnp.abs(shifts).max() + 1e-6
        nodes = reach * np.cos(_ANGLES).astype(np.float32)
        single, double = log_partition(field + nodes), log_partition(field + nodes[:, None] + nodes)
        differences = double - single[:, None] - single + log_partition(field)
        series = contract(contract(jnp.asarray(_TO_SERIES), differences), jnp.asarray(_TO_SERIES.T))
        terms = jnp.cos(jnp.arange(_DEGREE)[:, None] * jnp.arccos(shifts / reach)) / steps
        return terms, contract(series, terms)

    left, right = jax.vmap(factors)(rbm.visible_units.features(rows), fields)
    return contract(
        (shares[:, None, None] * left).reshape(-1, rbm.visible), right.reshape(-1, rbm.visible), left_axis=0
    )


def _changes(units: Units, features: Array, weights: Array) -> tuple[Array, Array]:
    """For each visible unit: how far a change moves it, and how far that moves one hidden unit's field."""
    if isinstance(units, Categorical):
        return jnp.ones_like(weights), weights - units.by_site(features * weights, 0).sum(-1)[units.sites]
    if isinstance(units, TwoValued):
        steps = units.gap * (1 - 2 * units.bits(features))
    else:
        steps = jnp.where(features > 0, -_REAL_STEP, _REAL_STEP)
    return steps, steps * weights


def _by_sites(units: Categorical, total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The couplings in the zero-sum gauge, and the norm of each pair of sites."""

    def site_sums(matrix: np.ndarray) -> np.ndarray:
        return np.add.reduceat(matrix, units.starts, axis=0).T

    for _ in range(2):
        total = total.T - (site_sums(total) / units.sizes)[:, units.sites]
    total[units.sites[:, None] == units.sites] = 0
    # Runs of gaps couple a site to its neighbours in the sequence, whatever the structure.
    counts = ~(units.alphabet.startswith(GAP) & (units.codes == 0))
    return total, np.sqrt(site_sums(site_sums((total * np.outer(counts, counts)) ** 2)))


def _less_average_product(norms: np.ndarray) -> np.ndarray:
    totals = norms.sum(0)
    scores = norms - np.outer(totals, totals) / (totals.sum() or 1)
    np.fill_diagonal(scores, 0)
    return scores


@dataclasses.dataclass(frozen=True)
class RankedPairs:
    """Sites are counted from 0, and the highest score comes first."""

    first: np.ndarray
    second: np.ndarray

    @staticmethod
    def of(scores: np.ndarray, separation: int) -> "RankedPairs":
        first, second = np.triu_indices(len(scores), separation)
        order = np.argsort(-scores[first, second], kind="stable")
        return RankedPairs(first[order], second[order])

    def precision(self, contacts: np.ndarray) -> np.ndarray:
        """The share of true contacts among the top 1, 2, 3 and so on."""
        hits = contacts[self.first, self.second]
        return np.cumsum(hits) / np.arange(1, len(hits) + 1)


def read_contacts(path: str | Path, sites: int, key: str | None = None) -> np.ndarray:
    """A symmetric matrix, from a square one that is not 0 at a contact, or from a list of pairs counted from 1."""
    table = open_table(path, ReadOptions(key))
    if table.width == 2 and table.names == ["1", "2"]:  # That is a pair, and no header.
        table = open_table(path, ReadOptions(key, header=False))
    columns = [0, 1] if table.width == 2 else kept_places(table, ())
    values = read_columns(table, columns).cells
    if np.isnan(values).any():
        raise InputError(f"{path} has an empty cell. Write 0 where there is no contact.")
    if values.shape == (sites, sites):
        if (values != 0)[np.triu_indices(sites, 1)].all() and sites > 3:
            raise InputError(f"{path} makes every pair a contact. If these are distances, write 1 for near pairs.")
        contacts = values != 0
    elif values.shape[1] == 2 and np.isin(values, np.arange(1, sites + 1)).all():
        contacts = np.zeros((sites, sites), bool)
        contacts[*(values.T.astype(int) - 1)] = True
    else:
        raise InputError(
            f"{path} holds {values.shape[0]} × {values.shape[1]} numbers, but the contacts of this model are a "
            f"{sites} × {sites} matrix, or two columns of sites from 1 to {sites}."
        )
    return contacts | contacts.T
