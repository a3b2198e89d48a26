"""The likelihood of rows under a model."""

import dataclasses
from functools import partial

import jax
import numpy as np
from numpy.typing import ArrayLike

from rbmjax.enumeration import smaller_layer
from rbmjax.errors import InputError
from rbmjax.likelihood import exact
from rbmjax.likelihood.ais import AISRound, ais_rounds
from rbmjax.likelihood.marginals import model_marginals
from rbmjax.model import RBM, checked_model
from rbmjax.rows import binary_rows, checked_marginals, column_means, mean_over_rows

# Beyond this, rounding alone moves a log-probability by a tenth of a nat.
_LARGEST_LOG_Z = 1e6
_free_energy = jax.jit(RBM.free_energy)


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """log Z and, given rows, their mean log-likelihood, in nats.

    `log_z_error` is a standard error, 0 when exact. When `reliable` is false, `reason` says why, and the error
    may be far larger than stated. `rounds` holds each AIS schedule that was tried; the last gave the estimate.
    """

    log_z: float
    log_z_error: float
    log_z_method: str
    reliable: bool
    reason: str | None = None
    log_likelihood: float | None = None
    rounds: tuple[AISRound, ...] = ()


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
) -> Evaluation:
    """Score `rbm` on the rows of `data`, or find log Z alone.

    `method="auto"` enumerates when the smaller layer has at most 25 units, and otherwise runs AIS with `chains`
    chains and schedules of up to `max_steps` steps. AIS starts from independent units at `marginals`, which
    default to the means of `data` or, without data, of the model's own samples.
    """
    if method not in ("auto", "exact", "ais"):
        raise InputError(f"method must be auto, exact or ais, not {method!r}.")
    rbm = checked_model(rbm)
    rows = None if data is None else binary_rows(data, rbm.visible)
    if method == "exact" or (method == "auto" and smaller_layer(rbm) <= exact.MAX_UNITS):
        result = Evaluation(exact.exact_log_z(rbm, progress), 0.0, "exact", reliable=True)
    else:
        if marginals is None:
            marginals = model_marginals(rbm, seed) if rows is None else column_means(rows)
        base = checked_marginals(marginals, rbm.visible)
        result = _from_rounds(ais_rounds(rbm, base, rows, chains, max_steps, seed, progress))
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
        setting = f"ais.chains (now {last.chains})" if last.chains < 64 else f"ais.max_steps (now {last.steps})"
        reason = f"After {last.steps:,} steps, {doubt}. Raise {setting}."
    return Evaluation(last.log_z_forward, last.forward_error, "ais", reason is None, reason, rounds=tuple(rounds))
