"""One training job from start to end: fresh, resumed or already finished."""

import contextlib
from typing import Any

import jax
from tqdm.auto import tqdm

from experiments.console import say, say_scores
from experiments.job.folder import Earlier, RunFolder
from experiments.job.hosts import first_host_decides, join_hosts, require_same_job
from experiments.job.plan import Plan, make_plan
from experiments.job.recorder import Recorder
from experiments.job.signals import Stopped, deferred_signals
from experiments.locking import claimed
from experiments.runtime import device_name, enable_compilation_cache
from experiments.settings.run import RunSettings
from rbmjax import sharding
from rbmjax.errors import DivergedError
from rbmjax.loop import TrainingLoop


def run_training(settings: RunSettings) -> dict[str, Any]:
    """Train and report. Returns the summary, which is empty on every host but the first."""
    enable_compilation_cache()
    plan = make_plan(join_hosts(settings))
    require_same_job(plan)
    data = plan.data
    splits = {"training": data.train, "validation": data.valid, "test": data.test}
    counts = ", ".join(f"{len(rows):,} {name}" for name, rows in splits.items() if rows is not None)
    say(f"Data: {data.description}; {counts} rows of {data.train.shape[1]:,} columns.")
    summary = execute(plan)
    if summary:
        say_scores(summary)
        _say_extras(summary)
        for warning in summary["warnings"]:
            say(f"Warning: {warning}")
        say(f"Trained in {summary['train_seconds']:.1f} s. The run is in {plan.settings.folder}")
    return summary


def _say_extras(summary: dict[str, Any]) -> None:
    if ensemble := summary.get("ensemble"):
        score = f"{ensemble['log_likelihood']:.2f}" + ("" if ensemble["reliable"] else " UNRELIABLE")
        say(f"Ensemble of {len(ensemble['members'])} draws: {ensemble['split']} log-likelihood {score} nats per row")
    if weights := summary.get("mode_weights"):
        shares = ", ".join(f"{weight:.3f}" for weight in weights)
        say(f"Mode weights: {shares}; error {summary['mode_weight_error']:.3f} in total variation")
    if rungs := summary.get("suggested_rungs"):
        say(
            f"For the final model, sampler.kernel.rungs={max(2, round(rungs))} would give the most round trips per "
            "sweep."
        )


def execute(plan: Plan, quiet: bool = False) -> dict[str, Any]:
    settings, folder = plan.settings, RunFolder(plan.settings.folder)
    is_writer = jax.process_index() == 0
    with contextlib.ExitStack() as stack:
        earlier = Earlier()
        with first_host_decides():
            if is_writer:
                stack.enter_context(claimed(folder.path))
                earlier = folder.earlier_work(settings, plan.fingerprints)
        if sharding.from_each_host(earlier.summary is not None)[0]:
            if not quiet:
                say(f"{folder.path} is already finished: nothing to train.")
            return earlier.summary or {}

        loop = plan.compile()
        with first_host_decides():
            recorder = Recorder(plan, folder, loop, earlier.checkpoint) if is_writer else None
        if jax.process_count() > 1:
            loop.state = sharding.from_first_host(loop.state)
        if not quiet:
            say(f"Training {settings.name} on {device_name(plan.device_count)}.")
        _train(plan, loop, recorder)
        with first_host_decides():
            return recorder.finish() if recorder else {}


def _train(plan: Plan, loop: TrainingLoop, recorder: Recorder | None) -> None:
    settings = plan.settings
    shown = settings.progress and recorder is not None
    bar = tqdm(
        total=settings.updates, initial=loop.update, desc="Training", unit="update", disable=not shown, smoothing=0.1
    )
    with deferred_signals() as signals, bar:
        try:
            for update in (update for pause in plan.pauses() for update in loop.chunks_until(pause)):
                if recorder:
                    recorder.after_chunk(update)
                    bar.set_postfix_str(_headline(recorder.latest), refresh=False)
                    bar.update(update - bar.n)
                _stop_if_asked(signals, update, recorder)
        except DivergedError as error:
            if recorder:
                recorder.stop("diverged", diverged_at=error.update)
            raise
        if recorder:
            recorder.save_model()
        _stop_if_asked(signals, loop.update, recorder)


def _stop_if_asked(signals: list[int], update: int, recorder: Recorder | None) -> None:
    if number := max(sharding.from_each_host(signals[0] if signals else 0)):
        if recorder:
            recorder.stop("interrupted")
        raise Stopped(number, f"Stopped and saved at update {update}. The same command continues from there.")


def _headline(row: dict[str, Any]) -> str:
    for key in ("valid_log_likelihood", "test_log_likelihood", "pseudo_log_likelihood"):
        if row.get(key) is not None:
            return f"{key} {row[key]:.2f}"
    return ""
