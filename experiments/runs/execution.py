"""One training job from start to end: fresh, resumed or already finished."""

import contextlib

import jax

import rbmjax
from experiments.outputs.console import say
from experiments.outputs.locking import claimed
from experiments.outputs.runtime import continued_backend, device_name
from experiments.outputs.tracking import agent_run_id, track_again
from experiments.runs.folder import Earlier, RunFolder
from experiments.runs.hosts import first_host_decides
from experiments.runs.plan import Plan
from experiments.runs.signals import Stopped, deferred_signals
from experiments.runs.writer import RunWriter
from experiments.settings.configs import Json
from experiments.settings.keys import with_keys
from rbmjax._core import sharding
from rbmjax._core.progress import progress_bar
from rbmjax._native.backend import current
from rbmjax.errors import DivergedError
from rbmjax.training.fitting import Fitting
from rbmjax.training.monitor import Point


def execute(plan: Plan, quiet: bool = False) -> Json:
    settings, folder = plan.settings, RunFolder(plan.settings.folder)
    is_first = jax.process_index() == 0
    with contextlib.ExitStack() as stack:
        earlier = Earlier()
        with first_host_decides():
            if is_first:
                stack.enter_context(claimed(folder.path))
                earlier = folder.earlier_work(settings, plan.training.fingerprints)
        if sharding.from_each_host(earlier.summary is not None)[0]:
            if not quiet:
                say(f"{folder.path} is already finished: nothing to train.")
            if is_first and agent_run_id():  # The sweep waits for this run's figures.
                track_again(settings, folder.path, earlier.summary or {}, folder.read_metrics())
            return earlier.summary or {}

        chosen = continued_backend(settings.backend, earlier.backend, folder.path)
        # Hosts must compile the same program.
        stack.enter_context(rbmjax.backend("native" if all(sharding.from_each_host(chosen == "native")) else "jax"))
        fitting = plan.fitting()
        with first_host_decides():
            writer = RunWriter(plan, folder, fitting, earlier.checkpoint) if is_first else None
        if jax.process_count() > 1:
            fitting.loop.state = sharding.from_first_host(fitting.loop.state)
        if not quiet:
            say(f"Training {settings.name} on {device_name(plan.device_count)}, with backend={current()}.")
        _train(plan, fitting, writer, quiet)
        with first_host_decides():
            return writer.finish() if writer else {}


def _train(plan: Plan, fitting: Fitting, writer: RunWriter | None, quiet: bool) -> None:
    settings, loop = plan.settings, fitting.loop
    shown = settings.progress and writer is not None
    bar = progress_bar(
        "Training", shown, total=fitting.updates, initial=loop.update, unit="update", smoothing=0.1, leave=True
    )
    with deferred_signals() as signals, bar:
        try:
            for update in fitting.chunks(plan.snapshot_updates()):
                if writer:
                    writer.after_chunk(update)
                    bar.set_postfix_str(_headline(fitting.history), refresh=False)
                    bar.update(update - bar.n)
                if shown and bar.disable and not quiet and update in fitting.due:
                    say(f"Update {update:,} of {fitting.updates:,}: {_headline(fitting.history)}")
                if writer and not quiet and update in fitting.due - {fitting.updates}:
                    for warning in fitting.new_warnings():
                        say(f"Warning at update {update:,}: {with_keys(warning, 'config')}")
                _stop_if_asked(signals, update, writer)
        except DivergedError as error:
            if writer:
                writer.stop("diverged", diverged_at=error.update)
            raise
        if writer:
            writer.save_model()
        _stop_if_asked(signals, loop.update, writer)


def _stop_if_asked(signals: list[int], update: int, writer: RunWriter | None) -> None:
    if number := max(sharding.from_each_host(signals[0] if signals else 0)):
        if writer:
            writer.stop("interrupted")
        raise Stopped(number, f"Stopped and saved at update {update}. The same command continues from there.")


def _headline(history: list[Point]) -> str:
    for key in ("valid_log_likelihood", "test_log_likelihood", "pseudo_log_likelihood") if history else ():
        if (value := getattr(history[-1], key)) is not None:
            return f"{key} {value:.2f}"
    return ""
