"""Scoring any model."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

import rbmjax
from experiments.outputs.console import say, say_scores
from experiments.outputs.folder import Output
from experiments.outputs.runtime import announced_backend
from experiments.outputs.summary import log_z_keys
from experiments.runs.model_data import AppliesModel, data_for, names_data, run_folder_of
from experiments.settings.base import AISSettings, Backend
from experiments.settings.configs import Json
from rbmjax._core.settings import Count, Section, Whole
from rbmjax.likelihood.evaluation import error_over_rows, row_scores


class LadderSettings(Section):
    chains: Annotated[Count, Field(ge=16)]
    steps: Whole


class EvaluateSettings(AppliesModel):
    method: Literal["auto", "exact", "adaptive", "ais"]
    ais: AISSettings
    ladder: LadderSettings
    backend: Backend


def main(values: Json) -> Json:
    settings, model = EvaluateSettings.parse(values).opened()
    if not (names_data(settings.invocation) or run_folder_of(settings.model) or _was_trained_on_mnist(model)):
        say("This model does not say what its data is, so there is log Z alone. Give data= or data.path= for a score.")
        settings = settings.model_copy(update={"data": {"name": "none", "_target_": None}})
    data = data_for(model, settings.model, settings.data, settings.invocation)
    results: Json = {"backend": announced_backend(settings.backend)}
    if data is not None:
        say(f"Data: {data.description}; scoring {len(data.test):,} rows.")
        results |= {"data": data.description, "data_fingerprint": data.fingerprint, "test_rows": len(data.test)}

    output = Output("evaluate", settings)
    with output.claimed():
        common, second = settings.model_dump(include={"seed", "progress"}), None
        if model.ladder and settings.ladder.steps > 1:
            second = rbmjax.ladder_log_z(model.rbm, model.ladder, **common, **settings.ladder.model_dump())
        evaluation = rbmjax.evaluate(
            model.rbm,
            None if data is None else data.test,
            method=settings.method,
            marginals=data.marginals if model.marginals is None and data is not None else model.marginals,
            ladder=second,
            row_weights=None if data is None else data.test_weights,
            **common,
            **settings.ais.model_dump(),
        )
        results = {"test_log_likelihood": evaluation.log_likelihood} | log_z_keys(evaluation) | results
        if data is not None:
            scores, _ = row_scores(model.rbm, data.test, evaluation.log_z)
            error = error_over_rows(scores, data.test_weights, data.relatives("test"))
            results["test_error"] = 0.0 if data.is_whole_distribution else error
        for attempt in evaluation.rounds:
            say(str(attempt))
        if second:
            doubt = "" if second.reliable else f" UNRELIABLE. {results['ladder']['reason']}"
            say(f"log Z from the saved ladder: {second.log_z:.2f} ± {second.log_z_error:.2f}{doubt}")
        say_scores(results)
        return output.finish(results | {"units": {"log_z": "nats", "test_log_likelihood": "nats per row"}})


def _was_trained_on_mnist(model: rbmjax.SavedModel) -> bool:
    """By its column means, which tell the packed digits from another binarization of them too."""
    if model.marginals is None or model.marginals.shape != (784,):
        return False
    return np.allclose(model.marginals, rbmjax.data.mnist().marginals, atol=0.005)
