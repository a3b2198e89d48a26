"""The likelihood of rows under a model."""

import dataclasses
from functools import partial

import jax
import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.rows import binary_rows, checked_marginals, column_means, mean_over_rows
from rbmjax.errors import InputError, Message
from rbmjax.likelihood import exact
from rbmjax.likelihood.ais import AISRound, ais_rounds
from rbmjax.likelihood.enumeration import smaller_layer
from rbmjax.likelihood.ladder import LadderEstimate
from rbmjax.likelihood.marginals import model_marginals
from rbmjax.model import RBM, checked_model

# Beyond this, rounding alone moves a log-probability by a tenth of a nat.
_LARGEST_LOG_Z = 1e6
_DISAGREEMENT_ERRORS = 4
_free_energy = jax.jit(RBM.free_energy)


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """log Z and a likelihood, in nats.

    Args:
        log_z: The estimate.
        log_z_error: Its standard error, 0 when exact.
        log_z_method: How it was found.
        reliable: If false, the error may be far larger than stated.
        reason: Why it is not reliable, and which argument helps.
        log_likelihood: The mean over the rows, if there were any.
        rounds: Each AIS schedule that was tried.
        ladder: The second opinion that it was checked against.
    """

    log_z: float
    log_z_error: float
    log_z_method: str
    reliable: bool
    reason: str | None = None
    log_likelihood: float | None = None
    rounds: tuple[AISRound, ...] = ()
    ladder: LadderEstimate | None = None


def mean_free_energy(rbm: RBM, rows: np.ndarray) -> float:
    return mean_over_rows(partial(_free_energy, rbm), rows)


def evaluate(
    rbm: RBM,
    data: ArrayLike | None = None,
    *,
    method: str = "auto",
    marginals: ArrayLike | None = None,
    chains: int = 256,
    max_steps: int = 64_000,
    seed: int = 0,
    progress: bool = False,
    ladder: LadderEstimate | None = None,
) -> Evaluation:
    """Score `rbm` on the rows of `data`, or find log Z alone.

    Args:
        rbm: The model.
        data: Rows of zeros and ones.
        method: "exact", "ais", or "auto", which enumerates a smaller layer of up to 25 units.
        marginals: The means that AIS starts from. By default those of `data`, or of the model's own samples.
        chains: How many chains AIS runs.
        max_steps: Its longest schedule.
        seed: Of every random draw.
        progress: Show progress bars.
        ladder: A result of `ladder_log_z`. An estimate that it contradicts is not reliable.
    """
    if method not in ("auto", "exact", "ais"):
        raise InputError(f"``method`` must be auto, exact or ais, not {method!r}.")
    rbm = checked_model(rbm)
    rows = None if data is None else binary_rows(data, rbm.visible)
    if method == "exact" or (method == "auto" and smaller_layer(rbm) <= exact.MAX_UNITS):
        result = Evaluation(exact.exact_log_z(rbm, progress), 0.0, "exact", reliable=True)
    else:
        if marginals is None:
            marginals = model_marginals(rbm, seed) if rows is None else column_means(rows)
        base = checked_marginals(marginals, rbm.visible)
        result = _from_rounds(ais_rounds(rbm, base, rows, chains, max_steps, seed, progress))
    if ladder is not None:
        result = _checked_against(ladder, result)
    if result.reliable and abs(result.log_z) > _LARGEST_LOG_Z:
        reason = (
            f"Energies near {result.log_z:.0e} are too large for float32 to resolve a likelihood. No setting helps."
        )
        result = dataclasses.replace(result, reliable=False, reason=reason)
    if rows is None:
        return result
    return dataclasses.replace(result, log_likelihood=-mean_free_energy(rbm, rows) - result.log_z)


def _from_rounds(rounds: list[AISRound]) -> Evaluation:
    last = rounds[-1]
    reason = None
    if doubt := last.doubt():
        setting = f"``chains`` (now {last.chains})" if last.chains < 64 else f"``max_steps`` (now {last.steps})"
        reason = Message(f"After {last.steps:,} steps, {doubt}. Raise {setting}.")
    return Evaluation(last.log_z_forward, last.forward_error, "ais", reason is None, reason, rounds=tuple(rounds))


def _checked_against(ladder: LadderEstimate, result: Evaluation) -> Evaluation:
    gap, error = abs(ladder.log_z - result.log_z), np.hypot(ladder.log_z_error, result.log_z_error)
    if ladder.reliable and result.reliable and result.log_z_method == "ais" and gap > _DISAGREEMENT_ERRORS * error:
        reason = Message(f"AIS and the ladder differ by {gap:.2f} nats. Raise ``chains``.")
        result = dataclasses.replace(result, reliable=False, reason=reason)
    return dataclasses.replace(result, ladder=ladder)
