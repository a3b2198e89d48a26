"""The `stack` command. Each layer is an ordinary run, in a folder of its own."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

import rbmjax
from experiments.figures.applications import stack_samples_figure
from experiments.figures.style import save
from experiments.outputs.console import print_table, say
from experiments.outputs.folder import Output
from experiments.outputs.summary import log_z_keys
from experiments.outputs.tracking import track_results
from experiments.runs.execution import execute
from experiments.runs.model_data import data_for, data_section
from experiments.runs.plan import Plan, make_plan
from experiments.settings.base import AbsolutePath, CommandSettings, short_hash
from experiments.settings.configs import Json
from experiments.settings.run import RunSettings
from rbmjax._core.rows import has_gaps
from rbmjax._core.settings import Count, Counts
from rbmjax.applications.probe import probe_accuracy
from rbmjax.applications.stack import hidden_rows
from rbmjax.data import Dataset
from rbmjax.errors import InputError
from rbmjax.io.storage import atomic_write
from rbmjax.likelihood.estimate import estimate_log_z
from rbmjax.training.resolving import resolve

_FEATURES = ("features.npy", "features_train.npy", "features_valid.npy", "features_test.npy")
_FILES = ("model.npz", "samples.npy", "figures/samples.png", "layers", *_FEATURES)
_LOG_Z_KEYS = ("log_z", "log_z_error", "log_z_method", "reliable", "reason")


class StackSettings(CommandSettings):
    layers: Counts
    model: AbsolutePath | None
    probe: bool
    samples: Count
    run: RunSettings

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        own = {key: value for key, value in values.items() if key in cls.model_fields}
        shared = {key: value for key, value in values.items() if key not in own or key == "progress"}
        settings = super().parse(own | {"run": RunSettings.parse(shared | {"out": None})})
        if settings.run.spec.hidden != "auto" or settings.run.spec.init_from:
            raise InputError("stack has no use for hidden or init_from. Give the sizes, as in 'layers=[500,500]'.")
        for key in filter(settings.invocation.sets, ("layers", "sampler", "updates", "lr") if settings.model else ()):
            raise InputError(f"model= is already trained, so {key} does not apply.")
        if settings.run.distributed.coordinator is not None or not settings.run.eval.test:
            raise InputError("stack runs on one host, and scores the test rows. Leave distributed.* and eval.test out.")
        return settings

    def as_config(self) -> Json:
        return self.run.as_config() | self.model_dump(exclude={"run"})


def main(values: Json) -> Json:
    settings = StackSettings.parse(values)
    stack = rbmjax.load_stack(settings.model) if settings.model else None
    if stack:
        data = _data_of(settings, stack)
    else:
        first = _checked_plan(settings)
        data, settings = (
            first.data,
            settings.changed(run=first.settings.changed(spec=first.settings.spec.changed(hidden="auto"))),
        )
    if any(rows is not None and has_gaps(rows) for rows in (data.train, data.valid, data.test)):
        raise InputError("stack needs complete rows. Fill the missing cells first, with `run` and then `inpaint`.")
    say(f"Data: {data.description}.")
    recipe = [settings.layers, settings.model, settings.run.identity()]
    output = Output("stack", settings, short_hash(recipe))
    if settings.model:
        output.require_no_model()
    with output.claimed(*_FILES, is_resumable=True) as folder:
        if stack is None:
            stack, top = _trained(settings, data, folder / "layers", output.name)
            output.save_model(functools.partial(rbmjax.save_stack, stack=stack))
        else:
            top = _top_log_z(settings, stack)
        results: Json = {"data": data.description, "layers": [layer.rbm.hidden for layer in stack.layers]}
        results |= _bound(stack, data, top, settings.run.spec.seed)
        _export_features(stack, data, folder)
        results |= _probes(stack, data) if settings.probe else {"probe_accuracy": None}

        shape, count, seed = stack.layers[0].image_shape, settings.samples, settings.run.spec.seed
        means = stack.sample(count, seed=seed, means=True, max_steps=settings.run.ais.max_steps)
        samples = (np.random.default_rng(seed).random(means.shape) < means).astype(np.uint8)
        _save_array(folder / "samples.npy", samples)
        figure = stack_samples_figure(samples, means, shape, stack.layers[0].columns)
        figures = [save(figure, folder / "figures" / "samples.png")]
        summary = output.finish(results)
        track_results(settings.run.wandb, folder, summary, figures, {"probes": results.get("probes", [])})
        return summary


def _data_of(settings: StackSettings, stack: rbmjax.Stack) -> Dataset:
    path = Path(str(settings.model))
    first_run = (path if path.is_dir() else path.parent) / "layers" / "1"
    section = data_section(str(first_run), settings.run.data, settings.invocation)
    data = data_for(stack.layers[0], str(path), section, settings.invocation)
    if data is None:
        raise InputError("stack needs rows, so data=none does not apply.")
    stack.features(data.test[:1])
    return data


def _checked_plan(settings: StackSettings) -> Plan:
    """That of the first layer, whose resolved settings serve all."""
    plan = make_plan(settings.run)
    data, spec = plan.data, plan.settings.spec
    if (spec.visible_units, spec.hidden_units) != ("binary", "binary") or data.train_weights is not None:
        raise InputError("stack needs binary units in every layer, and rows without weights.")
    for below, size in zip([data.train.shape[1], *settings.layers], settings.layers, strict=False):
        blank = np.zeros((1, below), np.uint8)
        resolve(spec.changed(hidden=size, keep="last"), Dataset(blank, blank, "")).check_sampler()
    return plan


def _trained(settings: StackSettings, data: Dataset, parent: Path, group: str) -> tuple[rbmjax.Stack, Json]:
    layers: list[rbmjax.SavedModel] = []
    for depth, size in enumerate(settings.layers):
        if layers:
            data = _lifted(data, layers[-1].rbm, settings.run.spec.seed + depth, depth)
        say(f"Layer {depth + 1}: {data.train.shape[1]} → {size} units.")
        plan = _layer_plan(settings, data, depth, parent, group)
        summary = execute(plan, quiet=True)
        layers.append(dataclasses.replace(rbmjax.load_model(plan.settings.folder), ladder=None))
    return rbmjax.Stack(tuple(layers)), summary


def _layer_plan(settings: StackSettings, data: Dataset, depth: int, parent: Path, group: str) -> Plan:
    run, spec = (
        settings.run,
        settings.run.spec.changed(hidden=settings.layers[depth], seed=settings.run.spec.seed + depth),
    )
    run = run.changed(
        spec=spec, out=str(parent / str(depth + 1)), wandb=run.wandb.changed(group=run.wandb.group or group)
    )
    if depth + 1 < len(settings.layers):  # The bound needs the top layer's log Z alone.
        run = run.changed(ais=run.ais.changed(max_steps=int(min(run.ais.step_limit, 1000))))
    return make_plan(run, data)


def _lifted(data: Dataset, rbm: rbmjax.RBM, seed: int, depth: int) -> Dataset:
    train, test, valid = (
        None if rows is None else hidden_rows(rbm, rows, seed + 1000 * split)
        for split, rows in enumerate((data.train, data.test, data.valid))
    )
    return Dataset(train, test, f"one draw of hidden layer {depth} of a stack", valid)  # type: ignore[arg-type]


def _top_log_z(settings: StackSettings, stack: rbmjax.Stack) -> Json:
    top, run = stack.layers[-1], settings.run
    effort = run.ais.effort(run.progress)
    return log_z_keys(estimate_log_z(top.rbm, None, top.marginals, effort, run.spec.seed).evaluation)


def _bound(stack: rbmjax.Stack, data: Dataset, top: Json, seed: int) -> Json:
    bound, error = stack.lower_bound(data.test, top["log_z"], seed=seed)
    error = float(np.hypot(error, top["log_z_error"]))
    doubt = "" if top["reliable"] else f" UNRELIABLE: the top layer's log Z is in doubt. {top['reason']}"
    say(f"Lower bound on the test log-likelihood: {bound:.2f} ± {error:.2f} nats per row.{doubt}")
    return {"lower_bound": bound, "lower_bound_error": error} | {key: top[key] for key in _LOG_Z_KEYS}


def _export_features(stack: rbmjax.Stack, data: Dataset, folder: Path) -> None:
    splits = (data.test, None, None, None) if data.train is data.test else (None, data.train, data.valid, data.test)
    for name, rows in zip(_FEATURES, splits, strict=True):
        if rows is None:
            (folder / name).unlink(missing_ok=True)
        else:
            _save_array(folder / name, stack.features(rows))


def _probes(stack: rbmjax.Stack, data: Dataset) -> Json:
    if data.train_labels is None or data.test_labels is None or data.train is data.test:
        say("No probe: it needs labels (data.label_column), and test rows apart from the training rows.")
        return {"probe_accuracy": None}
    say("Fitting linear probes.")
    views = {"raw rows": (data.train, data.test), "top layer": (stack.features(data.train), stack.features(data.test))}
    accuracies = {
        name: probe_accuracy(train, data.train_labels, test, data.test_labels) for name, (train, test) in views.items()
    }
    print_table(["linear probe on", "test accuracy"], [[name, f"{value:.2%}"] for name, value in accuracies.items()])
    probes = [{"features": name, "accuracy": value} for name, value in accuracies.items()]
    return {"probe_accuracy": accuracies["top layer"], "raw_accuracy": accuracies["raw rows"], "probes": probes}


def _save_array(path: Path, array: np.ndarray) -> None:
    with atomic_write(path) as file:
        np.save(file, array)
