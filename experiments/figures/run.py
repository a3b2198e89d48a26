"""The figures of a run folder."""

from pathlib import Path

import numpy as np

import rbmjax
from experiments.figures.curves import ensemble_figure, learning_curves
from experiments.figures.images import Columns, receptive_fields_figure, reconstructions_figure, samples_figure
from experiments.figures.moments import moments_figure, principal_components_figure
from experiments.figures.sequences import logos_figure
from experiments.figures.style import save
from experiments.settings.configs import Json
from rbmjax.training.monitor import Monitor
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical

_RECONSTRUCTED_ROWS = 36


def save_run_figures(
    folder: Path, name: str, monitor: Monitor, fit: rbmjax.Fit, rows: list[Json], scores: Json
) -> list[Path]:
    shape, columns, units = monitor.data.image_shape, monitor.data.columns, monitor.data.units
    assert fit.scores is not None
    rbm, samples, shown = fit.rbm, fit.scores.samples.rows, monitor.held_out[:_RECONSTRUCTED_ROWS]
    figures = {
        "learning_curves": learning_curves(
            rows, monitor.split, scores, monitor.independent_log_likelihood(monitor.split), name
        ),
        "samples": samples_figure(rbm, samples, shape, f"Samples ({fit.scores.samples.kind})", columns),
        "reconstructions": reconstructions_figure(rbm, shown, shape, columns),
        "receptive_fields": receptive_fields_figure(np.asarray(rbm.W), shape, _unit_names(units, columns)),
    }
    if isinstance(units, Categorical) and units.alphabet:
        figures["logos"] = logos_figure(rbm, units, monitor.held_out)
    if "ensemble" in scores:
        figures["ensemble"] = ensemble_figure(scores["ensemble"])
    if shape is None:
        features = units.features(monitor.held_out), units.features(samples)
        figures["moments"] = moments_figure(*features)
        figures["principal_components"] = principal_components_figure(*features)
    return [save(figure, folder / f"{stem}.png") for stem, figure in figures.items()]


def _unit_names(units: Units, columns: Columns) -> Columns:
    if columns is None or not isinstance(units, Categorical):
        return columns
    return tuple(
        f"{column}: {value}" for column, own in zip(columns, units.coding.values, strict=True) for value in own
    )
