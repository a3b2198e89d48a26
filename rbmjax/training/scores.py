"""What is measured once, on the finished model."""

import dataclasses

import numpy as np

from rbmjax.diagnostics.coverage import mode_weights
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.estimate import Evaluation, auto_method
from rbmjax.likelihood.evaluation import (
    EnsembleEvaluation,
    error_of_mean,
    error_over_rows,
    evaluate_ensemble,
    row_scores,
)
from rbmjax.likelihood.kept import keep
from rbmjax.model import RBM
from rbmjax.training.monitor import Monitor, Samples

_SPLIT_WORDS = {"train": "Training", "valid": "Validation", "test": "Test"}


@dataclasses.dataclass(frozen=True)
class Scores:
    """`log_likelihoods` are means over all rows of each split, and rest on the log Z of `evaluation`.

    `split` names the rows that judge the model: test if there are any, else valid, else train. On those, `baseline` is
    the score of independent columns, and `test_error` the standard error over rows.
    `ensemble` scores the models that the optimizer kept. Mode weights exist for data with known modes.
    """

    evaluation: Evaluation
    log_likelihoods: dict[str, float]
    samples: Samples
    split: str
    baseline: float
    test_error: float | None
    ensemble: EnsembleEvaluation | None = None
    mode_weights: list[float] | None = None
    mode_weight_error: float | None = None

    def __str__(self) -> str:
        found, score = self.evaluation, self.log_likelihoods[self.split]
        return score_lines(
            self.split, score, self.test_error, found.log_z_error, found.reliable, self.baseline, found.missing_error
        )


def score_lines(
    split: str,
    score: float,
    rows_error: float | None,
    log_z_error: float,
    reliable: bool,
    baseline: float | None,
    missing_error: float = 0,
) -> str:
    """A score with its errors, beside that of independent columns."""
    errors = {"over rows": rows_error, "from log Z": log_z_error}
    digits = 3 if log_z_error < 0.01 else 2
    errors["from missing cells"] = round(missing_error, digits)
    stated = ", ".join(f"± {error:.{digits}f} {source}" for source, error in errors.items() if error)
    line = f"{_SPLIT_WORDS[split]} log-likelihood: {score:.{digits}f}{'' if reliable else ' UNRELIABLE'} nats per row"
    line += f" ({stated})" if stated else ""
    if baseline is None:
        return line
    lead = round(score - baseline, digits)
    gain = f"{abs(lead):.{digits}f} {'better' if lead > 0 else 'WORSE'}" if lead else "no better"
    return f"{line}\nIndependent columns score {baseline:.{digits}f}, so the model is {gain}."


def final_scores(monitor: Monitor, rbm: RBM, draws: list[RBM], effort: Effort) -> Scores:
    data, estimate = monitor.data, monitor.estimate(rbm, effort)
    keep(rbm, estimate, effort.error)
    splits = {"train": data.train, "valid": data.valid, "test": data.test if monitor.watch.test else None}
    scored = {name: rows for name, rows in splits.items() if rows is not None}
    each = {name: row_scores(rbm, rows, estimate.evaluation.log_z) for name, rows in scored.items()}
    likelihoods = {name: float(np.average(each[name][0], weights=data.weights(name))) for name in scored}
    split = list(scored)[-1]
    evaluation = dataclasses.replace(
        estimate.evaluation, missing_error=error_of_mean(each[split][1], data.weights(split))
    )
    is_whole = data.is_whole_distribution
    error = 0.0 if is_whole else error_over_rows(each[split][0], data.weights(split), data.relatives(split))
    baseline = monitor.independent_log_likelihood(split)
    scores = Scores(evaluation, likelihoods, monitor.samples(estimate), split, baseline, error)
    if draws:
        options = vars(effort) | {"method": auto_method(rbm), "marginals": data.marginals, "seed": monitor.seed}
        options["row_weights"] = data.weights(split)
        scores = dataclasses.replace(scores, ensemble=evaluate_ensemble(draws, scored[split], **options))
    if data.modes is None or (weights := mode_weights(estimate, data.modes, monitor.seed)) is None:
        return scores
    error = float(np.abs(weights - data.modes.weights).sum() / 2)
    return dataclasses.replace(scores, mode_weights=weights.tolist(), mode_weight_error=error)
