"""The likelihood of rows under a model, under an equal mixture of models, and under independent columns."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.rows import checked_weights, has_gaps, known_cells, known_weights
from rbmjax.data.dataset import Dataset
from rbmjax.errors import InputError
from rbmjax.likelihood import exact
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.estimate import Evaluation, auto_method, checked_against, estimate_log_z
from rbmjax.likelihood.kept import keep, kept_or_estimated
from rbmjax.likelihood.ladder import LadderEstimate
from rbmjax.missing.marginal import known_free_energies
from rbmjax.model import RBM, checked_model, rows_for
from rbmjax.schema.schema import log_densities
from rbmjax.units.gaussian import Gaussian

_NOTABLE_ERROR = 0.1
# Measured: an annealed row's score errs low by up to about this share of its variance.
_BIAS_PER_VARIANCE = 0.5


def free_energies(rbm: RBM, rows: np.ndarray) -> np.ndarray:
    return known_free_energies(rbm, rows)[0]


def row_scores(rbm: RBM, rows: np.ndarray, log_z: float) -> tuple[np.ndarray, np.ndarray]:
    """log p of each row's known cells, and the standard error that its missing cells add. An empty row has 0."""
    scores, errors = np.zeros((2, len(rows)))
    if (is_scored := known_cells(rows).any(1)).any():
        values, errors[is_scored] = known_free_energies(rbm, rows if is_scored.all() else rows[is_scored])
        scores[is_scored] = -values - log_z
    return scores, errors


def error_of_mean(errors: np.ndarray, weights: np.ndarray | None = None) -> float:
    """That of a weighted mean of `row_scores` with these `errors`: their noise, and the bias that no mean removes."""
    shares = np.full(len(errors), 1 / len(errors)) if weights is None else weights / np.sum(weights)
    return float(np.hypot(np.linalg.norm(shares * errors), _BIAS_PER_VARIANCE * shares @ errors**2))


def error_over_rows(scores: np.ndarray, weights: np.ndarray | None, relatives: np.ndarray | None) -> float | None:
    """The standard error of a weighted mean. Relatives score alike, so each family counts as one draw."""
    shares = np.full(len(scores), 1 / len(scores)) if weights is None else weights / np.sum(weights)
    pulls = shares * (scores - shares @ np.asarray(scores, np.float64))
    if relatives is not None:
        pulls = np.bincount(np.unique(relatives, return_inverse=True)[1], pulls)
    return float(np.sqrt(len(pulls) / (len(pulls) - 1) * pulls @ pulls)) if len(pulls) > 1 else None


def evaluate(
    rbm: RBM,
    data: ArrayLike | None = None,
    *,
    method: str = "auto",
    marginals: ArrayLike | None = None,
    seconds: float = Effort.seconds,
    error: float = Effort.error,
    chains: int = Effort.chains,
    max_steps: int | None = None,
    seed: int = 0,
    progress: bool = False,
    ladder: LadderEstimate | None = None,
    row_weights: ArrayLike | None = None,
) -> Evaluation:
    """Score `rbm` on the rows of `data`, or find log Z alone.

    It always estimates afresh. `rbm` then keeps a reliable result, for `log_probability`, `sample` and `save_model`.

    Args:
        rbm: The model.
        data: Rows of the kind that the model was trained on. One with missing cells is scored on its known ones.
        method: "exact", "adaptive", "ais", or "auto" for exact if the smaller layer has up to 27 units, else adaptive.
        marginals: The means that chains start from. By default those of `data`, or of the model's own samples.
        seconds: An estimate goes on until it passes its checks, or for this long.
        error: The standard error of log Z that the adaptive method must reach. Twice as much takes a quarter the time.
        chains: How many chains plain AIS runs.
        max_steps: A limit on its schedule. The adaptive method may spend `chains` times so many sweeps on a round.
        seed: Of every random draw.
        progress: Show progress bars.
        ladder: A result of `ladder_log_z`. If that is significantly higher, the estimate is not reliable.
        row_weights: How much each row counts in the mean.
    """
    given, rbm, effort = rbm, checked_model(rbm), Effort(chains, max_steps, progress, seconds, error)
    rows = None if data is None else rows_for(rbm, data)
    weights = None if row_weights is None or rows is None else checked_weights(row_weights, len(rows))
    chosen = auto_method(rbm, exact.MAX_UNITS) if method == "auto" else str(method)
    if marginals is None and rows is not None and not has_gaps(rows):
        marginals = rbm.visible_units.feature_means(rows)
    estimate = estimate_log_z(rbm, rows, marginals, effort, seed, chosen)
    result = estimate.evaluation if ladder is None else checked_against(ladder, estimate.evaluation)
    keep(given, dataclasses.replace(estimate, evaluation=result))
    if rows is None:
        return result
    scores, errors = row_scores(rbm, rows, result.log_z)
    mean = float(np.average(scores, weights=weights))
    return dataclasses.replace(result, log_likelihood=mean, missing_error=error_of_mean(errors, weights))


def log_probability(
    rbm: RBM,
    rows: ArrayLike,
    *,
    log_z: float | None = None,
    marginals: ArrayLike | None = None,
    seconds: float = Effort.seconds,
    error: float = Effort.error,
    chains: int = Effort.chains,
    max_steps: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> np.ndarray:
    """log p of each of the `rows` under `rbm`, in nats. For real values, it is a density in the rows' own units.

    All rows share one log Z, so the differences of complete ones are exact. If its estimate is not reliable, there is
    a warning. A row with missing cells is scored on its known ones, with an error of its own if too many are missing
    to list their values. A warning states any such error above 0.1 nats.
    It is estimated once, unless `rbm` keeps it or `log_z` is given. `seconds`, `error`, `chains`, `max_steps`, `seed`
    and `progress` are as in `evaluate`. So are `marginals`, but they default to the model's own: rows may be outliers.
    """
    given, rbm = rbm, checked_model(rbm)
    rows = rows_for(rbm, rows)
    if log_z is None:
        effort = Effort(chains, max_steps, progress, seconds, error)
        found = kept_or_estimated(given, rows, marginals, effort, seed).evaluation
        if not found.reliable:
            warnings.warn(f"These figures may all be off by the same amount. {found.reason}", stacklevel=2)
        log_z = found.log_z
    scores, errors = row_scores(rbm, rows, log_z)
    if note := errors_note(errors):
        warnings.warn(note, stacklevel=2)
    return scores


def errors_note(errors: np.ndarray) -> str | None:
    """Words for the errors of `row_scores`, if some are worth knowing."""
    if not (count := np.count_nonzero(errors > _NOTABLE_ERROR)):
        return None
    typical = np.sqrt(np.mean(errors[errors > _NOTABLE_ERROR] ** 2))
    return (
        f"{count:,} row(s) have so many missing cells that each one's score is good to about ±{typical:.1g} nats, and "
        f"the mean of all to ±{error_of_mean(errors):.1g}. Fewer rows at a time get more chains each."
    )


@dataclasses.dataclass(frozen=True)
class EnsembleEvaluation:
    """In nats per row. `running[n]` is the likelihood of the mixture of the first n + 1 models."""

    log_likelihood: float
    reliable: bool
    members: list[float]
    running: list[float]


def evaluate_ensemble(models: Sequence[RBM], data: ArrayLike, **options: Any) -> EnsembleEvaluation:
    """The mean over `data` of log mean_m p_m(v). The log Z of each of `models` is from `evaluate` with `options`."""
    if not len(models):
        raise InputError("An ensemble needs at least one model.")
    rows = rows_for(checked_model(models[0]), data)
    scores = [evaluate(rbm, rows, **options) for rbm in models]
    log_p = np.array([row_scores(rbm, rows, score.log_z)[0] for rbm, score in zip(models, scores, strict=True)])
    weights = options.get("row_weights")
    running = np.average(np.logaddexp.accumulate(log_p), 1, weights) - np.log(np.arange(1, len(models) + 1))
    reliable = all(score.reliable for score in scores)
    return EnsembleEvaluation(float(running[-1]), reliable, np.average(log_p, 1, weights).tolist(), running.tolist())


def independent_log_likelihood(data: Dataset, split: str) -> float:
    """The score on `split` that any model has to beat: of independent columns with the training rows' statistics."""
    units, rows, weights = data.units, getattr(data, split), data.weights(split)
    shares = known_weights(rows, weights) / (len(rows) if weights is None else np.sum(weights))
    if not units.is_discrete:
        # The best independent Gaussians, whatever precisions a model has learned since.
        train, squares = ((units.features(x).astype(np.float64) - data.marginals) ** 2 for x in (data.train, rows))
        totals = np.ones(len(train)) if data.train_weights is None else data.train_weights
        variances = totals @ np.nan_to_num(train) / known_weights(data.train, totals)
        log_norms = np.log(2 * np.pi * variances) / 2 + np.log(cast(Gaussian, units).scale)
        return float(-(np.average(np.nan_to_num(squares), 0, weights) / variances).sum() / 2 - shares @ log_norms)
    field = units.field_for(data.marginals)
    means = data.marginals if split == "train" else units.feature_means(rows, weights)
    log_sums = np.asarray(units.column_log_partitions(field), np.float64)
    within_bins = np.average(log_densities(rows), weights=weights)
    return float((units.per_unit(shares) * means) @ np.asarray(field, np.float64) - shares @ log_sums + within_bins)
