"""The library's results under the keys of metrics.jsonl and summary.json."""

import dataclasses

from experiments.outputs.summary import log_z_keys
from experiments.runs.plan import Plan
from experiments.settings.configs import Json
from experiments.settings.keys import with_keys
from rbmjax.training.fitting import Fit
from rbmjax.training.monitor import Point

UNITS = {
    "log_z": "nats",
    "*_log_likelihood": "nats per row",
    "pseudo_log_likelihood": "nats per held-out row",
    "free_energy_gap": "nats per row, held-out minus training",
    "reconstruction_error": "squared error per visible unit, held-out rows",
    "mean_error": "root mean square over columns",
    "correlation_error": "root mean square over pairs of columns, of their covariance",
    "mode_weight_error": "total variation between the model's and the true weights of the modes",
    "likelihood_bound": "nats per training row, at most",
    "lost_share": "share of the training rows",
    "limited, retreats": "share of the updates",
    "step_nats": "nats: the standard deviation of the change in F(v) in one update",
    "step_share": "share of the full step",
    "sweeps": "Gibbs sweeps of one chain, summed",
    "work": "the same unit, with all of an update counted",
    "baseline": "nats per scored row, under independent columns",
    "test_error": "nats per row: the standard error over the scored rows",
    "*_seconds": "seconds",
    "swap_rate, acceptance": "probability",
    "crossing_rate": "share of hidden units flipped per step",
    "round_trips": "per ladder and step",
}


def metrics_of(point: Point) -> Json:
    return {key: value for key, value in vars(point).items() if value is not None and key != "info"} | point.info


def point_of(metrics: Json) -> Point:
    own = {field.name: metrics.get(field.name) for field in dataclasses.fields(Point)}
    return Point(**own | {"info": {key: value for key, value in metrics.items() if key not in own}})  # type: ignore[arg-type]


def results_of(fit: Fit, plan: Plan) -> Json:
    scores, kept = fit.scores, next(metrics_of(point) for point in fit.history if point.update == fit.kept_update)
    assert scores is not None
    results: Json = {f"{split}_log_likelihood": value for split, value in scores.log_likelihoods.items()}
    results |= log_z_keys(scores.evaluation) | {"kept_update": fit.kept_update}
    results |= {"baseline": scores.baseline, "test_error": scores.test_error, "work": fit.history[-1].work}
    if plan.data.modes is not None:
        results |= {"mode_weights": scores.mode_weights, "mode_weight_error": scores.mode_weight_error}
    if scores.ensemble:
        results["ensemble"] = vars(scores.ensemble) | {"split": scores.split, "updates": list(fit.draws)}
    results |= {
        key: kept[key] for key in ("mean_error", "correlation_error", "suggested_rungs", "running_log_z") if key in kept
    }
    return results | {"warnings": [with_keys(warning, "config") for warning in fit.warnings]}
