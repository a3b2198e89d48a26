"""The free energy of a row's known cells, F = -log Σ exp(-F(v)) over every value of its missing ones."""

import math
from functools import partial

import jax
import numpy as np
from scipy.special import logsumexp, softmax

from rbmjax._core.rows import has_gaps, known_cells, over_rows
from rbmjax.missing.annealed import Annealer, fewest_stages, sweep_work
from rbmjax.missing.enumerated import exact_ways, solved
from rbmjax.missing.starts import usual_field
from rbmjax.model import RBM
from rbmjax.schema.schema import log_densities

# The multiply-adds that all incomplete rows share, in a score and in a point of a curve.
_WORK, _CURVE_WORK = 5e10, 2e9
_FEWEST_CHAINS, _MOST_CHAINS, _MOST_SWEEPS = 4, 64, 10_000
_FEWEST_CURVE_ROWS = 100
_LEAST_REST = 0.02

_free_energy = jax.jit(RBM.free_energy)


def known_free_energies(rbm: RBM, rows: np.ndarray, is_rough: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """F of each row, and its standard error, which is 0 where the sum is exact. `is_rough` spends the least."""
    values, errors = np.zeros((2, len(rows)))
    is_whole = known_cells(rows).all(1) if has_gaps(rows) else np.ones(len(rows), bool)
    if is_whole.any():
        whole = rows if is_whole.all() else rbm.visible_units.checked_rows(rows[is_whole])
        values[is_whole] = over_rows(partial(_free_energy, rbm), whole, max(rbm.W.shape))
    if not is_whole.all():
        values[~is_whole], errors[~is_whole] = _summed_out(rbm, np.asarray(rows)[~is_whole], is_rough)
    return values - log_densities(rows), errors


def rough_mean_free_energy(rbm: RBM, rows: np.ndarray) -> float:
    """For a curve. If many rows are incomplete, the same evenly spread few stand for them at every point."""
    if not has_gaps(rows):
        return float(np.average(known_free_energies(rbm, rows)[0]))
    unknown = (~known_cells(rows)).sum(1)
    whole, others = np.split(np.argsort(unknown, kind="stable"), [np.count_nonzero(unknown == 0)])
    count = min(max(int(_CURVE_WORK / _least_work(rbm, unknown[others])), _FEWEST_CURVE_ROWS), len(others))
    chosen = others[((np.arange(count) + 0.5) * len(others) / count).astype(int)]
    values = known_free_energies(rbm, rows[np.append(whole, chosen)], is_rough=True)[0]
    return float(values[: len(whole)].sum() + len(others) * values[len(whole) :].mean()) / len(rows)


def _summed_out(rbm: RBM, rows: np.ndarray, is_rough: bool) -> tuple[np.ndarray, np.ndarray]:
    (values, errors), known, generator = np.zeros((2, len(rows))), known_cells(rows), np.random.default_rng(0)
    unknown = (~known).sum(1)
    work = 0 if is_rough else _WORK
    allowance = max(work / len(rows), _least_work(rbm, unknown))
    ways = exact_ways(rbm, known, allowance, any_hidden=not is_rough)
    for block in solved(rbm, rows, ways, 0, generator):
        values[block.numbers] = block.free_energies
    if not (rest := np.flatnonzero(~np.logical_or(*ways))).size:
        return values, errors

    # A row's effort never depends on its own weights, which would bias its estimate.
    rest = rest[np.argsort(unknown[rest], kind="stable")]
    annealer = Annealer(rbm, rows, usual_field(rbm, rows, None), generator)
    sweeps = min(work / len(rest) / sweep_work(rbm), _MOST_SWEEPS)
    chains = 2 ** int(math.log2(np.clip(math.sqrt(sweeps / 2), _FEWEST_CHAINS, _MOST_CHAINS)))
    multiple = max(sweeps / chains / fewest_stages(unknown[rest]).mean(), 1)
    annealer.choose_starts(rest)
    for own, padded in annealer.blocks(rest, chains):
        found = annealer.run((own, padded), chains, int(multiple * fewest_stages(unknown[own]).mean()))
        log_means, errors[own] = _jackknifed(found.log_weights[..., 0].astype(np.float64))
        values[own] = -log_means
    return values, errors


def _least_work(rbm: RBM, unknown: np.ndarray) -> float:
    """What annealing would cost for the average row."""
    return float(_FEWEST_CHAINS * fewest_stages(unknown).mean() * sweep_work(rbm))


def _jackknifed(log_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of each row's mean weight, less the bias of order 1 / chains that a log has, and its error."""
    count = len(log_weights)
    shares = softmax(log_weights, axis=0)
    # How it changes without each chain. The floor keeps a chain with all the weight from moving it without limit.
    changes = np.log(np.maximum(1 - shares, _LEAST_REST) * count / (count - 1))
    log_means = logsumexp(log_weights, axis=0) - np.log(count)
    return log_means - (count - 1) * changes.mean(0), np.sqrt((count - 1) * changes.var(0))
