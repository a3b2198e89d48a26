"""Scoring any model."""

import dataclasses
import math
from typing import Annotated, Any, Literal

from pydantic import Field

import rbmjax
from experiments.console import say, say_scores
from experiments.output import Output
from experiments.records import log_z_keys
from experiments.runtime import enable_compilation_cache
from experiments.settings.base import AbsolutePath, AISSettings, CommandSettings, Count, Natural, Section
from experiments.settings.objects import DataSection
from experiments.tools.model_data import data_for, data_section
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
    settings = settings.model_copy(update={"data": data_section(settings.model, settings.data, settings.invocation)})
    data = data_for(model, settings.model, settings.data, settings.invocation)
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
        if model.ladder and settings.ladder.steps > 1:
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
