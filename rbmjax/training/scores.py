"""What is measured once, on the finished model."""

import dataclasses

import numpy as np

from rbmjax.diagnostics.modes import mode_weights
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.ensemble import EnsembleEvaluation, evaluate_ensemble
from rbmjax.likelihood.estimate import Evaluation, auto_method
from rbmjax.likelihood.evaluation import mean_free_energy
from rbmjax.model import RBM
from rbmjax.training.monitor import Monitor, Samples


@dataclasses.dataclass(frozen=True)
class Scores:
    """`log_likelihoods` are means over all rows of each split, and rest on the log Z of `evaluation`.

    `ensemble` scores the models that the optimizer kept. Mode weights exist for data with known modes.
    """

    evaluation: Evaluation
    log_likelihoods: dict[str, float]
    samples: Samples
    ensemble: EnsembleEvaluation | None = None
    mode_weights: list[float] | None = None
    mode_weight_error: float | None = None


def final_scores(monitor: Monitor, rbm: RBM, draws: list[RBM], effort: Effort) -> Scores:
    # With no warm start, so that the curves and a resume cannot change the score.
    data, estimate = monitor.data, monitor.estimate(rbm, effort)
    splits = {"train": data.train, "valid": data.valid, "test": data.test if monitor.watch.test else None}
    scored = {name: rows for name, rows in splits.items() if rows is not None}
    log_z = estimate.evaluation.log_z
    likelihoods = {name: -mean_free_energy(rbm, rows, data.weights(name)) - log_z for name, rows in scored.items()}
    scores = Scores(estimate.evaluation, likelihoods, monitor.samples(estimate))
    if draws:
        options = vars(effort) | {"method": auto_method(rbm, effort), "marginals": data.marginals, "seed": monitor.seed}
        options["row_weights"] = data.weights(list(scored)[-1])
        scores = dataclasses.replace(scores, ensemble=evaluate_ensemble(draws, list(scored.values())[-1], **options))
    if data.modes is None or (weights := mode_weights(estimate, data.modes, monitor.seed)) is None:
        return scores
    error = float(np.abs(weights - data.modes.weights).sum() / 2)
    return dataclasses.replace(scores, mode_weights=weights.tolist(), mode_weight_error=error)
