"""What is measured once, on the finished model."""

import dataclasses

import numpy as np

from rbmjax.diagnostics.modes import mode_weights
from rbmjax.likelihood.ensemble import EnsembleEvaluation, evaluate_ensemble
from rbmjax.likelihood.enumeration import is_enumerable
from rbmjax.likelihood.evaluation import Evaluation, mean_free_energy
from rbmjax.model import RBM
from rbmjax.training.monitor import Monitor


@dataclasses.dataclass(frozen=True)
class Scores:
    """`log_likelihoods` are means over all rows of each split, and rest on the log Z of `evaluation`.

    `ensemble` scores the models that the optimizer kept. Mode weights exist for data with known modes.
    """

    evaluation: Evaluation
    log_likelihoods: dict[str, float]
    ensemble: EnsembleEvaluation | None = None
    mode_weights: list[float] | None = None
    mode_weight_error: float | None = None


def final_scores(monitor: Monitor, rbm: RBM, draws: list[RBM], chains: int, max_steps: int, progress: bool) -> Scores:
    data, evaluation = monitor.data, monitor.log_z(rbm, chains, max_steps, progress)
    splits = {"train": data.train, "valid": data.valid, "test": data.test if monitor.watch.test else None}
    scored = {name: rows for name, rows in splits.items() if rows is not None}
    likelihoods = {name: -mean_free_energy(rbm, rows) - evaluation.log_z for name, rows in scored.items()}
    ensemble = None
    if draws:
        method, rows = "exact" if is_enumerable(rbm) else "ais", list(scored.values())[-1]
        effort = {"chains": chains, "max_steps": max_steps, "progress": progress}
        ensemble = evaluate_ensemble(draws, rows, method=method, marginals=data.marginals, seed=monitor.seed, **effort)
    if data.modes is None or (weights := mode_weights(rbm, data.modes, data.marginals, monitor.seed)) is None:
        return Scores(evaluation, likelihoods, ensemble)
    return Scores(
        evaluation, likelihoods, ensemble, weights.tolist(), float(np.abs(weights - data.modes.weights).sum() / 2)
    )
