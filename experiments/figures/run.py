"""The figures of a run folder."""

from pathlib import Path

import numpy as np

import rbmjax
from experiments.figures.curves import ensemble_figure, learning_curves
from experiments.figures.images import receptive_fields_figure, reconstructions_figure, samples_figure
from experiments.figures.moments import moments_figure, principal_components_figure
from experiments.figures.style import save
from experiments.settings.configs import Json
from rbmjax.likelihood.proxies import reconstructions
from rbmjax.training.monitor import Monitor

_RECONSTRUCTED_ROWS = 36


def save_run_figures(
    folder: Path, name: str, monitor: Monitor, fit: rbmjax.Fit, rows: list[Json], scores: Json
) -> list[Path]:
    shape, columns = monitor.data.image_shape, monitor.data.columns
    assert fit.scores is not None
    rbm, samples, shown = fit.rbm, fit.scores.samples.rows, monitor.held_out[:_RECONSTRUCTED_ROWS]
    figures = {
        "learning_curves": learning_curves(
            rows, monitor.split, scores, monitor.independent_log_likelihood(monitor.split), name
        ),
        "samples": samples_figure(rbm, samples, shape, f"Samples ({fit.scores.samples.kind})", columns),
        "reconstructions": reconstructions_figure(shown, np.asarray(reconstructions(rbm, shown)), shape, columns),
        "receptive_fields": receptive_fields_figure(np.asarray(rbm.W), shape, columns),
    }
    if "ensemble" in scores:
        figures["ensemble"] = ensemble_figure(scores["ensemble"])
    if shape is None:
        figures["moments"] = moments_figure(monitor.held_out, samples)
        figures["principal_components"] = principal_components_figure(monitor.held_out, samples)
    return [save(figure, folder / f"{stem}.png") for stem, figure in figures.items()]
