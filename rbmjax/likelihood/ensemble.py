"""The likelihood of an equal mixture of models."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbmjax.errors import InputError
from rbmjax.likelihood.evaluation import evaluate, free_energies
from rbmjax.model import RBM, checked_model, rows_for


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
    log_p = (
        -np.array([free_energies(rbm, rows) for rbm in models]) - np.array([score.log_z for score in scores])[:, None]
    )
    weights = options.get("row_weights")
    running = np.average(np.logaddexp.accumulate(log_p), 1, weights) - np.log(np.arange(1, len(models) + 1))
    reliable = all(score.reliable for score in scores)
    return EnsembleEvaluation(float(running[-1]), reliable, np.average(log_p, 1, weights).tolist(), running.tolist())
