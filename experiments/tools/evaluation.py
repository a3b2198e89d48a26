"""Scoring any model."""

import dataclasses
import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

import rbmjax
from experiments.cli.configs import options
from experiments.console import say, say_scores
from experiments.job.folder import RunFolder
from experiments.output import Output
from experiments.records import log_z_keys, read_summary
from experiments.runtime import enable_compilation_cache
from experiments.settings.base import AbsolutePath, AISSettings, CommandSettings, Count, Natural, Section
from experiments.settings.objects import DataSection, build_data
from rbmjax.data import Dataset
from rbmjax.errors import InputError
from rbmjax.rows import binary_rows

_DISAGREEMENT_ERRORS = 4


class LadderSettings(Section):
    chains: Annotated[Count, Field(ge=16)]
    steps: Natural


class EvaluateSettings(CommandSettings):
    model: AbsolutePath
    data: DataSection
    method: Literal["auto", "exact", "ais"]
    ais: AISSettings
    ladder: LadderSettings
    seed: Natural


def evaluate_model(settings: EvaluateSettings) -> dict[str, Any]:
    enable_compilation_cache()
    model = rbmjax.load_model(settings.model)
    run = _run_folder_of(Path(settings.model))
    if run and not any(override.lstrip("+").startswith("data") for override in settings.invocation.typed):
        stored = run.read_config().data
        # A folder from someone else could name any function.
        if stored.get("_target_") not in [option["_target_"] for option in options("data").values()]:
            raise InputError(f"{run.config} names a data loader of its own, which is not run unasked. Give data=.")
        settings = settings.model_copy(update={"data": stored})
    data = _load_data(settings, model, run)
    results: dict[str, Any] = {}
    if data is not None:
        binary_rows(data.test[:1], model.rbm.visible)
        say(f"Data: {data.description}; scoring {len(data.test):,} rows.")
        results = {"data": data.description, "data_fingerprint": data.fingerprint, "test_rows": len(data.test)}

    output = Output("evaluate", settings)
    with output.claimed():
        evaluation = rbmjax.evaluate(
            model.rbm,
            None if data is None else data.test,
            method=settings.method,
            marginals=data.marginals if model.marginals is None and data is not None else model.marginals,
            seed=settings.seed,
            progress=settings.progress,
            **settings.ais.model_dump(),
        )
        results = {"test_log_likelihood": evaluation.log_likelihood} | log_z_keys(evaluation) | results
        for attempt in evaluation.rounds:
            say(
                f"AIS, {attempt.steps:,} steps: forward {attempt.log_z_forward:.2f} ± {attempt.forward_error:.2f}, "
                f"reverse {attempt.log_z_reverse:.2f} ± {attempt.reverse_error:.2f}, gap {attempt.gap:+.2f}, "
                f"effective sample size {attempt.effective_sample_size:.0f} of {attempt.chains}"
            )
        if model.ladder and settings.ladder.steps:
            results |= _second_opinion(settings, model, evaluation)
        say_scores(results)
        return output.finish(results | {"units": {"log_z": "nats", "test_log_likelihood": "nats per row"}})


def _second_opinion(settings: EvaluateSettings, model: rbmjax.SavedModel, first: rbmjax.Evaluation) -> dict[str, Any]:
    second = rbmjax.ladder_log_z(
        model.rbm, model.ladder or (), seed=settings.seed, progress=settings.progress, **settings.ladder.model_dump()
    )
    doubt = "" if second.reliable else f" UNRELIABLE. {second.reason}"
    say(f"log Z from the saved ladder: {second.log_z:.2f} ± {second.log_z_error:.2f}{doubt}")
    results: dict[str, Any] = {"ladder": dataclasses.asdict(second)}
    gap = abs(second.log_z - first.log_z)
    is_conflict = second.reliable and gap > _DISAGREEMENT_ERRORS * math.hypot(first.log_z_error, second.log_z_error)
    if is_conflict and first.reliable and first.log_z_method == "ais":
        results |= {"reliable": False, "reason": f"AIS and the ladder differ by {gap:.2f} nats. Raise ais.chains."}
    return results


def _run_folder_of(model: Path) -> RunFolder | None:
    is_earlier = model.parent.name in ("snapshots", "draws")
    folder = model if model.is_dir() else model.parents[is_earlier]
    is_run_model = model.is_dir() or model.name == "model.npz" or is_earlier
    return (
        RunFolder(folder)
        if is_run_model and (folder / "config.yaml").exists() and (folder / "metrics.jsonl").exists()
        else None
    )


def _load_data(settings: EvaluateSettings, model: rbmjax.SavedModel, run: RunFolder | None) -> Dataset | None:
    """A lone file is scored whole, unless it is the very file that the model's run split."""
    section = settings.data
    if section["_target_"] is None:
        return None
    if not _is_lone_file(section) or settings.invocation.sets("data.test_fraction"):
        return build_data(section, model)
    whole = build_data(section | {"test_fraction": 0, "valid_fraction": 0}, model)
    if run and _is_lone_file(stored := run.read_config().data) and len(whole.test) > 2:
        split = {key: stored[key] for key in ("test_fraction", "valid_fraction", "valid_path", "valid_key", "seed")}
        as_trained = build_data(section | split, model)
        if as_trained.fingerprint == read_summary(run.path).get("data_fingerprint"):
            return as_trained
        if section["path"] == stored["path"]:
            say(f"Warning: {section['path']} has changed since training. All its rows are scored, training rows too.")
    return dataclasses.replace(whole, description=whole.description.replace("test rows = training rows", "every row"))


def _is_lone_file(section: dict[str, Any]) -> bool:
    return "test_fraction" in section and not (section["test_path"] or section["test_key"])
