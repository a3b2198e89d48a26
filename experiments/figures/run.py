"""The figures of a run folder."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import rbmjax
from experiments.figures.curves import ensemble_figure, learning_curves
from experiments.figures.images import Columns, receptive_fields_figure, reconstructions_figure, samples_figure
from experiments.figures.sequences import logos_figure
from experiments.figures.style import BLUE, GREY, ORANGE, panels, save
from experiments.settings.configs import Json
from rbmjax.diagnostics.quality import leading_components, pair_correlations
from rbmjax.training.monitor import Monitor
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical

_RECONSTRUCTED_ROWS = 36
_MAX_PAIRS = 20_000
_MAX_POINTS = 2000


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
    labels = zip(columns, units.coding.values, strict=True)
    return tuple(f"{column}: {value}" for column, own in labels for value in own)


def moments_figure(data: np.ndarray, samples: np.ndarray) -> Figure:
    figure, axes = panels(1, 2, 4.4, 4.2)
    views = (("Means ⟨vᵢ⟩", lambda rows: rows.mean(0)), ("Pair correlations ⟨vᵢvⱼ⟩ − ⟨vᵢ⟩⟨vⱼ⟩", pair_correlations))
    for axis, (title, moment) in zip(axes, views, strict=True):
        x, y = moment(data), moment(samples)
        stride = len(x) // _MAX_PAIRS + 1
        axis.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        axis.scatter(x[::stride], y[::stride], s=14 if len(x) < 500 else 4, color=BLUE, alpha=0.6, linewidths=0)
        axis.set(title=title, xlabel="held-out data", ylabel="model")
    return figure


def principal_components_figure(data: np.ndarray, samples: np.ndarray) -> Figure:
    """Both sets on the data's first two principal components, with equally many points of each."""
    count, mean = min(len(data), len(samples), _MAX_POINTS), data.mean(0)
    components = leading_components(data - mean, 2)
    figure, axes = panels(1, 2, 4.4, 4.2)
    axes[1].sharex(axes[0])
    axes[1].sharey(axes[0])
    views = (data, "Held-out data", BLUE), (samples, "Model", ORANGE)
    for axis, (rows, title, colour) in zip(axes, views, strict=True):
        spread = rows[np.linspace(0, len(rows) - 1, count).astype(int)]
        axis.scatter(*((spread - mean) @ components.T).T, s=12, color=colour, alpha=0.35, linewidths=0)
        axis.set(xlabel="first principal component", ylabel="second principal component")
        axis.set_title(f"{title} ({count:,} rows)")
    return figure
