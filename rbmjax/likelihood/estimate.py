"""Choosing how to find log Z, and the one place that decides whether the result is reliable."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.random import next_key
from rbmjax._core.rows import has_gaps
from rbmjax.errors import InputError, Message, checked_seed
from rbmjax.kernels.heating import independent_states
from rbmjax.likelihood.ais import AIS, AISRound
from rbmjax.likelihood.annealing import model_marginals
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.exact import ROUTINE_LOG_Z_UNITS, exact_log_z, smaller_layer
from rbmjax.likelihood.ladder import LadderEstimate
from rbmjax.likelihood.learned import LearnedAnnealing, ProposalRound, proposal_units
from rbmjax.missing.conditionals import completed
from rbmjax.model import RBM, marginals_for

# Measured: the proposal is calibrated up to 100 units, and loses to AIS at 128.
_PROPOSAL_UNITS = 100
# With less to spend, learning a proposal would be nearly all of the cost.
_PROPOSAL_SWEEPS = 64_000
_SHORT_CHAINS, _SHORT_STEPS = 32, 1000
_GUIDES = 2048
# Beyond this, rounding alone moves a log-probability by a tenth of a nat.
_LARGEST_LOG_Z = 1e6
_DISAGREEMENT_ERRORS = 4


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """log Z and a likelihood, in nats.

    Args:
        log_z: The estimate.
        log_z_error: Its standard error, 0 when exact.
        log_z_method: How it was found: "exact", "proposal" or "ais".
        reliable: If false, the error may be far larger than stated.
        reason: Why it is not reliable, and which argument helps.
        log_likelihood: The mean over the rows, if there were any.
        rounds: Each AIS schedule that was tried. Beside a proposal, a short one gives a second opinion.
        ladder: The second opinion from a saved ladder.
        proposal_rounds: Each set of draws from the proposal that was checked.
        missing_error: The standard error that the rows' missing cells add to the likelihood, 0 when summed exactly.
    """

    log_z: float
    log_z_error: float
    log_z_method: str
    reliable: bool
    reason: str | None = None
    log_likelihood: float | None = None
    rounds: tuple[AISRound, ...] = ()
    ladder: LadderEstimate | None = None
    proposal_rounds: tuple[ProposalRound, ...] = ()
    missing_error: float = 0.0


@dataclasses.dataclass(frozen=True)
class Estimate:
    """An evaluation, with the annealer whose weighted rows stand for the model. Enumeration needs none."""

    rbm: RBM
    evaluation: Evaluation
    annealer: AIS | LearnedAnnealing | None = None


def auto_method(rbm: RBM, effort: Effort, exact_units: int = ROUTINE_LOG_Z_UNITS) -> str:
    # Only bits have the factorised enumeration, which makes the largest sizes affordable.
    if smaller_layer(rbm) <= (exact_units if rbm.is_binary else ROUTINE_LOG_Z_UNITS):
        return "exact"
    return "proposal" if proposal_units(rbm) <= _PROPOSAL_UNITS and effort.sweeps >= _PROPOSAL_SWEEPS else "ais"


def estimate_log_z(
    rbm: RBM,
    rows: np.ndarray | None,
    marginals: ArrayLike | None,
    effort: Effort,
    seed: int,
    method: str | None = None,
    earlier: Estimate | None = None,
) -> Estimate:
    """`rows` and `marginals` only tell chains where to look. `earlier`, of a similar model, is a warm start."""
    checked_seed(seed)
    method = method or auto_method(rbm, effort)
    if method == "exact":
        found = Estimate(rbm, Evaluation(exact_log_z(rbm, effort.progress), 0.0, method, reliable=True))
    elif method in ("ais", "proposal"):
        if rows is not None and has_gaps(rows):
            rows = completed(rbm, rows[:: -(-len(rows) // _GUIDES)], seed)
        if marginals is None:
            marginals = model_marginals(rbm, seed) if rows is None else rbm.visible_units.feature_means(rows)
        means = marginals_for(rbm, marginals)
        if method == "ais":
            found = _by_ais(rbm, rows, means, effort, seed)
        else:
            found = _by_proposal(rbm, rows, means, effort, seed, earlier)
    else:
        raise InputError(f"``method`` must be auto, exact, proposal or ais, not {method!r}.")
    if abs(log_z := found.evaluation.log_z) > _LARGEST_LOG_Z:
        reason = f"Energies near {log_z:.0e} are too large for float32 to resolve a likelihood. No setting helps."
        return dataclasses.replace(found, evaluation=_doubted(found.evaluation, reason))
    return found


def checked_against(ladder: LadderEstimate, result: Evaluation) -> Evaluation:
    if ladder.reliable and result.log_z_method != "exact":
        result = _outweighed(result, "The ladder", ladder.log_z, ladder.log_z_error)
    return dataclasses.replace(result, ladder=ladder)


def _by_ais(rbm: RBM, rows: np.ndarray | None, means: np.ndarray, effort: Effort, seed: int) -> Estimate:
    annealer = AIS(rbm, means, rows, effort, seed)
    last = annealer.rounds[-1]
    result = Evaluation(last.log_z_forward, last.forward_error, "ais", True, rounds=tuple(annealer.rounds))
    if doubt := last.doubt():
        result = _doubted(result, effort.advice(f"After {last.steps:,} steps, {doubt}"))
    return Estimate(rbm, result, annealer)


def _by_proposal(
    rbm: RBM, rows: np.ndarray | None, means: np.ndarray, effort: Effort, seed: int, earlier: Estimate | None
) -> Estimate:
    generator = np.random.default_rng(seed)
    if proposal_units(rbm) == np.inf:
        raise InputError("The proposal needs a layer of bits or spins, and this model has none. Use ``method='ais'``.")
    guides = _independent_rows(generator, rbm, means) if rows is None else generator.choice(rows, _GUIDES)
    warm, short = earlier.annealer if earlier and isinstance(earlier.annealer, LearnedAnnealing) else None, None
    if warm is None:
        short = AIS(rbm, means, rows, Effort(_SHORT_CHAINS, _SHORT_STEPS, effort.progress), seed)
        guides = np.concatenate([guides, generator.choice(short.rows.states, _GUIDES // (1 if rows is None else 4))])
    annealer = LearnedAnnealing(rbm, guides, effort, seed, warm)
    last = annealer.rounds[-1]
    result = Evaluation(last.log_z, last.error, "proposal", True, proposal_rounds=tuple(annealer.rounds))
    if doubt := last.doubt():
        result = _doubted(result, effort.advice(f"After {last.steps:,} steps from the proposal, {doubt}"))
    if short:
        second = short.rounds[-1]
        result = _outweighed(result, "A short AIS", second.log_z_forward, second.forward_error)
        result = dataclasses.replace(result, rounds=(second,))
    return Estimate(rbm, result, annealer)


def _independent_rows(generator: np.random.Generator, rbm: RBM, means: np.ndarray) -> np.ndarray:
    if rbm.is_binary:
        return generator.random((_GUIDES, len(means))) < means
    units = rbm.visible_units
    return np.asarray(units.rows(independent_states(next_key(generator), rbm, units.field_for(means), _GUIDES)))


def _outweighed(result: Evaluation, other: str, log_z: float, error: float) -> Evaluation:
    """Every method errs low when it misses a mode, so only a higher second opinion casts doubt."""
    excess = log_z - result.log_z
    if result.reliable and excess > _DISAGREEMENT_ERRORS * np.hypot(error, result.log_z_error) + 1e-3:
        remedy = "Give the training rows as data, or raise ``max_steps``."
        return _doubted(result, Message(f"{other} finds a log Z that is {excess:.2f} nats higher. {remedy}"))
    return result


def _doubted(result: Evaluation, reason: str) -> Evaluation:
    return dataclasses.replace(result, reliable=False, reason=reason)
