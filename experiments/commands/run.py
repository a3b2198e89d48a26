"""The `run` command."""

from experiments.outputs.console import say, say_scores
from experiments.runs.execution import execute
from experiments.runs.hosts import join_hosts, require_same_job
from experiments.runs.plan import make_plan
from experiments.settings.configs import Json
from experiments.settings.run import RunSettings


def main(values: Json) -> Json:
    """Train and report. Returns the summary, which is empty on every host but the first."""
    plan = make_plan(join_hosts(RunSettings.parse(values)))
    require_same_job(plan)
    data = plan.data
    splits = {"training": data.train, "validation": data.valid, "test": data.test}
    counts = ", ".join(f"{len(rows):,} {name}" for name, rows in splits.items() if rows is not None)
    say(f"Data: {data.description}; {counts} rows of {data.train.shape[1]:,} columns.")
    spec = plan.settings.spec
    say(f"Settings: optimizer={spec.name_of('optimizer')} lr={spec.lr} l1_squared={spec.l1_squared}.")
    summary = execute(plan)
    if summary:
        say_scores(summary)
        if getattr(data.units, "alphabet", "") and (score := summary.get("test_log_likelihood")) is not None:
            say(f"That is {score / data.train.shape[1]:.4f} per site.")
        _say_extras(summary)
        for warning in summary["warnings"]:
            say(f"Warning: {warning}")
        say(f"Trained in {summary['train_seconds']:.1f} s. The run is in {plan.settings.folder}")
    return summary


def _say_extras(summary: Json) -> None:
    if summary.get("kept_update", summary["updates"]) < summary["updates"]:
        say(f"These are the scores of the best model on the validation rows, from update {summary['kept_update']:,}.")
    if ensemble := summary.get("ensemble"):
        score = f"{ensemble['log_likelihood']:.2f}" + ("" if ensemble["reliable"] else " UNRELIABLE")
        say(f"Ensemble of {len(ensemble['members'])} draws: {ensemble['split']} log-likelihood {score} nats per row")
    if weights := summary.get("mode_weights"):
        shares = ", ".join(f"{weight:.3f}" for weight in weights)
        say(f"Mode weights: {shares}; error {summary['mode_weight_error']:.3f} in total variation")
    if rungs := summary.get("suggested_rungs"):
        say(f"For the final model, sampler.kernel.rungs={max(2, round(rungs))} gives the most round trips per sweep.")
