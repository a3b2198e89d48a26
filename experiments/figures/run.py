"""The figures of a run folder."""

from pathlib import Path
from typing import Any

import numpy as np

import rbmjax
from experiments.figures.curves import ensemble_figure, learning_curves
from experiments.figures.images import receptive_fields_figure, reconstructions_figure, samples_figure
from experiments.figures.moments import moments_figure, principal_components_figure
from experiments.figures.style import save
from experiments.job.plan import Plan
from experiments.job.scores import Scorer
from rbmjax.likelihood.display import display_method
from rbmjax.likelihood.proxies import reconstructions

_RECONSTRUCTED_ROWS = 36


def save_run_figures(
    folder: Path, plan: Plan, scorer: Scorer, rbm: rbmjax.RBM, rows: list[dict[str, Any]], scores: dict[str, Any]
) -> list[Path]:
    shape, columns = plan.data.image_shape, plan.data.columns
    samples, shown = scorer.samples(rbm), scorer.held_out[:_RECONSTRUCTED_ROWS]
    figures = {
        "learning_curves": learning_curves(
            rows, scorer.split, scores, scorer.independent_log_likelihood(), plan.settings.name
        ),
        "samples": samples_figure(rbm, samples, shape, f"Samples ({display_method(rbm)})", columns),
        "reconstructions": reconstructions_figure(shown, np.asarray(reconstructions(rbm, shown)), shape, columns),
        "receptive_fields": receptive_fields_figure(np.asarray(rbm.W), shape, columns),
    }
    if "ensemble" in scores:
        figures["ensemble"] = ensemble_figure(scores["ensemble"])
    if shape is None:
        figures["moments"] = moments_figure(scorer.held_out, samples)
        figures["principal_components"] = principal_components_figure(scorer.held_out, samples)
    return [save(figure, folder / f"{name}.png") for name, figure in figures.items()]
