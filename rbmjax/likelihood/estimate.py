"""Choosing how to find log Z, and the one place that decides whether the result is reliable."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.rows import has_gaps
from rbmjax.errors import InputError, Message, checked_seed
from rbmjax.likelihood.adaptive import AdaptiveAnnealing, AdaptiveRound
from rbmjax.likelihood.ais import AIS, AISRound
from rbmjax.likelihood.annealing import model_marginals
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.exact import ROUTINE_LOG_Z_UNITS, exact_log_z, smaller_layer
from rbmjax.likelihood.ladder import LadderEstimate
from rbmjax.likelihood.paths import Schedule
from rbmjax.likelihood.weights import Weighted
from rbmjax.missing.conditionals import completed
from rbmjax.model import RBM, marginals_for

_COMPLETED_ROWS = 512
# Beyond this, rounding alone moves a log-probability by a tenth of a nat.
_LARGEST_LOG_Z = 1e6
_DISAGREEMENT_ERRORS = 4


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """log Z and a likelihood, in nats.

    Args:
        log_z: The estimate.
        log_z_error: Its standard error, 0 when exact.
        log_z_method: How it was found: "exact", "adaptive" or "ais".
        reliable: If false, the error may be far larger than stated.
        reason: Why it is not reliable, and which argument helps.
        log_likelihood: The mean over the rows, if there were any.
        rounds: Each schedule that the method tried. The last gave the estimate.
        ladder: The second opinion from a saved ladder.
        missing_error: The standard error that the rows' missing cells add to the likelihood, 0 when summed exactly.
        is_kept: The model had kept this log Z, so nothing was estimated.
    """

    log_z: float
    log_z_error: float
    log_z_method: str
    reliable: bool
    reason: str | None = None
    log_likelihood: float | None = None
    rounds: tuple[AdaptiveRound | AISRound, ...] = ()
    ladder: LadderEstimate | None = None
    missing_error: float = 0.0
    is_kept: bool = False


@dataclasses.dataclass(frozen=True)
class Estimate:
    """An evaluation. The adaptive method adds its `schedule`, and the visible `states` that its chains ended in."""

    rbm: RBM
    evaluation: Evaluation
    schedule: Schedule | None = None
    states: Weighted | None = None


def auto_method(rbm: RBM, exact_units: int = ROUTINE_LOG_Z_UNITS) -> str:
    # Only bits have the factorised enumeration, which makes the largest sizes affordable.
    return "exact" if smaller_layer(rbm) <= (exact_units if rbm.is_binary else ROUTINE_LOG_Z_UNITS) else "adaptive"


def estimate_log_z(
    rbm: RBM, rows: np.ndarray | None, marginals: ArrayLike | None, effort: Effort, seed: int, method: str | None = None
) -> Estimate:
    """`rows` and `marginals` only tell chains where to look. Without `marginals`, the model's own are found."""
    checked_seed(seed)
    method = method or auto_method(rbm)
    if method == "exact":
        found = Estimate(rbm, Evaluation(exact_log_z(rbm, effort.progress), 0.0, method, reliable=True))
    elif method in ("adaptive", "ais"):
        if rows is not None and has_gaps(rows):
            rows = completed(rbm, rows[:: -(-len(rows) // _COMPLETED_ROWS)], seed)
        means = None if marginals is None else marginals_for(rbm, marginals)
        found = (_by_ais if method == "ais" else _by_adaptive_annealing)(rbm, rows, means, effort, seed)
    else:
        raise InputError(f"``method`` must be auto, exact, adaptive or ais, not {method!r}.")
    if not abs(log_z := found.evaluation.log_z) <= _LARGEST_LOG_Z:
        reason = f"Energies near {log_z:.0e} are too large for float32 to resolve a likelihood. No setting helps."
        return dataclasses.replace(found, evaluation=_doubted(found.evaluation, reason))
    return found


def is_clearly_above(log_z: float, error: float, result: Evaluation) -> bool:
    return bool(log_z - result.log_z > _DISAGREEMENT_ERRORS * np.hypot(error, result.log_z_error) + 1e-3)


def checked_against(ladder: LadderEstimate, result: Evaluation) -> Evaluation:
    """Every method errs low when it misses a mode, so only a higher second opinion casts doubt."""
    is_higher = ladder.reliable and is_clearly_above(ladder.log_z, ladder.log_z_error, result)
    if is_higher and result.reliable and result.log_z_method != "exact":
        excess = ladder.log_z - result.log_z
        remedy = "Give the training rows as data, or lower ``error``."
        result = _doubted(result, Message(f"The ladder finds a log Z that is {excess:.2f} nats higher. {remedy}"))
    return dataclasses.replace(result, ladder=ladder)


def _by_ais(rbm: RBM, rows: np.ndarray | None, means: np.ndarray | None, effort: Effort, seed: int) -> Estimate:
    annealer = AIS(rbm, model_marginals(rbm, seed) if means is None else means, rows, effort, seed)
    last = annealer.rounds[-1]
    result = Evaluation(last.log_z_forward, last.forward_error, "ais", True, rounds=tuple(annealer.rounds))
    if doubt := last.doubt():
        result = _doubted(result, effort.advice(f"After {last.steps:,} steps, {doubt}", annealer.is_late))
    return Estimate(rbm, result)


def _by_adaptive_annealing(
    rbm: RBM, rows: np.ndarray | None, means: np.ndarray | None, effort: Effort, seed: int
) -> Estimate:
    annealer = AdaptiveAnnealing(rbm, means, rows, effort, seed)
    last = annealer.rounds[-1]
    result = Evaluation(last.log_z, last.error, "adaptive", True, rounds=tuple(annealer.rounds))
    if doubt := last.doubt(effort.error):
        result = _doubted(result, effort.advice(f"After {last.steps:,} steps, {doubt}", annealer.is_late))
    return Estimate(rbm, result, annealer.schedule, annealer.states)


def _doubted(result: Evaluation, reason: str) -> Evaluation:
    return dataclasses.replace(result, reliable=False, reason=reason)
