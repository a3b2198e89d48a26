"""The likelihood of an equal mixture of models."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.rows import binary_rows, row_blocks
from rbmjax.errors import InputError
from rbmjax.likelihood.evaluation import evaluate
from rbmjax.model import RBM

_free_energy = jax.jit(RBM.free_energy)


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
    rows = binary_rows(data, models[0].visible)
    scores = [evaluate(rbm, rows, **options) for rbm in models]
    energies = [np.concatenate([_free_energy(rbm, block) for block in row_blocks(rows)]) for rbm in models]
    log_p = -np.array(energies, np.float64) - np.array([score.log_z for score in scores])[:, None]
    running = np.logaddexp.accumulate(log_p).mean(1) - np.log(np.arange(1, len(models) + 1))
    reliable = all(score.reliable for score in scores)
    return EnsembleEvaluation(float(running[-1]), reliable, log_p.mean(1).tolist(), running.tolist())
