"""Draws from the posterior over an RBM's parameters, and the likelihood of their mixture."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from rbmjax.errors import InputError, whole_number
from rbmjax.likelihood.evaluation import evaluate
from rbmjax.loop import TrainingLoop
from rbmjax.model import RBM
from rbmjax.parameter_sampling import SGHMC
from rbmjax.rows import binary_rows, column_means, row_blocks
from rbmjax.samplers.base import Sampler
from rbmjax.samplers.persistent import Persistent
from rbmjax.training import Trainer

_free_energy = jax.jit(RBM.free_energy)


@dataclasses.dataclass(frozen=True)
class EnsembleEvaluation:
    """In nats per row. `running[n]` is the likelihood of the mixture of the first n + 1 models."""

    log_likelihood: float
    reliable: bool
    members: list[float]
    running: list[float]


def sample_posterior(
    data: ArrayLike,
    hidden: int = 64,
    *,
    sampler: Sampler | None = None,
    optimizer: SGHMC | None = None,
    updates: int = 10_000,
    batch: int = 100,
    seed: int = 0,
    progress: bool = False,
) -> list[RBM]:
    """The models that SGHMC keeps, oldest first. With any sampler but `Exact`, their posterior is approximate."""
    rows, updates, optimizer = binary_rows(data), whole_number("updates", updates, 1), optimizer or SGHMC()
    if not isinstance(optimizer, SGHMC):
        raise InputError(f"optimizer must be an rbmjax.SGHMC, not {type(optimizer).__name__}.")
    trainer = Trainer(sampler or Persistent(), column_means(rows), optimizer, updates, batch, centering=False)
    state = TrainingLoop(trainer, rows, hidden, seed).finish(updates, progress)
    return list(optimizer.kept_draws(state.optimizer).values())


def evaluate_ensemble(models: Sequence[RBM], data: ArrayLike, **options: Any) -> EnsembleEvaluation:
    """The mean over rows of log mean_m p_m(v). Each model's log Z comes from `evaluate(model, data, **options)`."""
    if not len(models):
        raise InputError("An ensemble needs at least one model.")
    rows = binary_rows(data, models[0].visible)
    scores = [evaluate(rbm, rows, **options) for rbm in models]
    energies = [np.concatenate([_free_energy(rbm, block) for block in row_blocks(rows)]) for rbm in models]
    log_p = -np.array(energies, np.float64) - np.array([score.log_z for score in scores])[:, None]
    running = np.logaddexp.accumulate(log_p).mean(1) - np.log(np.arange(1, len(models) + 1))
    reliable = all(score.reliable for score in scores)
    return EnsembleEvaluation(float(running[-1]), reliable, log_p.mean(1).tolist(), running.tolist())
