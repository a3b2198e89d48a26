"""The figures of a run folder."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

import rbmjax
from experiments.figures.images import Columns, receptive_fields_figure, reconstructions_figure, samples_figure
from experiments.figures.sequences import logos_figure
from experiments.figures.style import BLUE, GREY, ORANGE, VERMILION, panels, save, titled_panels
from experiments.figures.synthetic import synthetic_rows_figure
from experiments.settings.configs import Json
from rbmjax.diagnostics.quality import Yardstick, leading_components, pair_correlations
from rbmjax.missing.conditionals import completed
from rbmjax.training.monitor import Monitor
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical

_RECONSTRUCTED_ROWS = 36
_MAX_PAIRS = 20_000
_MAX_POINTS = 2000
_PANELS = {
    "pseudo_log_likelihood": ("Pseudo-log-likelihood", "nats per held-out row"),
    "reconstruction_error": ("Reconstruction error (ranks no samplers)", "squared error per unit"),
    "free_energy_gap": ("Free energy, held-out minus training", "nats per row"),
    "correlation_error": ("Error of pair correlations", "root mean square"),
    "acceptance": ("Acceptance", "probability"),
    "crossing_rate": ("Wall crossings", "share of hidden units per step"),
    "limited": ("Steps shortened by the limit", "share of the updates"),
    "unmet": ("Coupled chains cut short", "share of the pairs"),
    "swap_rate": ("Swaps with the reservoir", "probability"),
    "round_trips": ("Round trips", "per ladder and step"),
}


def save_run_figures(
    folder: Path, name: str, monitor: Monitor, fit: rbmjax.Fit, rows: list[Json], scores: Json
) -> list[Path]:
    shape, columns, units = monitor.data.image_shape, monitor.data.columns, monitor.data.units
    assert fit.scores is not None
    rbm, samples, shown = fit.rbm, fit.scores.samples.rows, completed(fit.rbm, monitor.held_out[:_RECONSTRUCTED_ROWS])
    figures = {
        "learning_curves": learning_curves(
            rows, monitor.split, scores, monitor.independent_log_likelihood(monitor.split), name
        ),
        "samples": samples_figure(rbm, samples, shape, f"Samples ({fit.scores.samples.kind})", columns),
        "reconstructions": reconstructions_figure(rbm, shown, shape, columns),
        "receptive_fields": receptive_fields_figure(np.asarray(rbm.W), shape, _unit_names(units, columns)),
    }
    if isinstance(units, Categorical) and units.alphabet:
        figures["logos"] = logos_figure(rbm, units, completed(rbm, monitor.held_out))
    if monitor.data.schema.coding.kind == "mixed" and monitor.split != "train":
        yardstick = Yardstick.on(monitor.data, monitor.split, len(samples))
        figures["synthetic_rows"] = synthetic_rows_figure(monitor.data, monitor.split, samples, yardstick)
    if "ensemble" in scores:
        figures["ensemble"] = ensemble_figure(scores["ensemble"])
    if shape is None:
        features = monitor.features_beside(samples)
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
    figure, axes = titled_panels([f"{name} ({count:,} rows)" for name in ("Held-out data", "Model")], 2, 4.4, 4.2)
    axes[1].sharex(axes[0])
    axes[1].sharey(axes[0])
    for axis, rows, colour in zip(axes, (data, samples), (BLUE, ORANGE), strict=True):
        spread = rows[np.linspace(0, len(rows) - 1, count).astype(int)]
        axis.scatter(*((spread - mean) @ components.T).T, s=12, color=colour, alpha=0.35, linewidths=0)
        axis.set(xlabel="first principal component", ylabel="second principal component")
    return figure


def _series(rows: list[Json], key: str) -> tuple[list[int], np.ndarray]:
    present = [row for row in rows if row.get(key) is not None]
    return [row["update"] for row in present], np.array([row[key] for row in present], float)


def learning_curves(rows: list[Json], split: str, scores: Json, baseline: float, title: str) -> Figure:
    has_ladder = isinstance(rows[-1].get("swap_rate"), list)
    keys = [key for key in _PANELS if len(_series(rows, key)[0]) >= min(2, len(rows)) and _series(rows, key)[1].any()]
    keys = [key for key in keys if not (has_ladder and key == "swap_rate")]
    names = ["Log-likelihood", *(_PANELS[key][0] for key in keys), *["Swap rates at the end"] * has_ladder]
    figure, axes = titled_panels(names, 2 if len(names) == 4 else 3, 4.2, 3.2, title)
    _draw_likelihood(axes[0], rows, split, scores, baseline)
    for axis, key in zip(axes[1:], keys, strict=False):
        axis.plot(*_series(rows, key), color=BLUE, marker=".")
        axis.set(ylabel=_PANELS[key][1])
    for axis in axes[: 1 + len(keys)]:
        axis.set(xlabel="update", xlim=(0, 1.04 * rows[-1]["update"]))
    if has_ladder:
        draw_swap_rates(axes[-1], rows[-1]["swap_rate"], names[-1])
    return figure


def draw_swap_rates(axis: Axes, rates: ArrayLike, title: str) -> None:
    axis.bar(range(np.size(rates)), np.array(rates, float), color=BLUE)
    axis.set(title=title, xlabel="pair of rungs (0 has the model)", ylabel="probability", ylim=(0, 1))
    axis.locator_params(axis="x", integer=True)


def _draw_likelihood(axis: Axes, rows: list[Json], split: str, scores: Json, baseline: float) -> None:
    key = f"{split}_log_likelihood"
    for name, colour in {"train": GREY, split: BLUE}.items():
        updates, values = _series(rows, f"{name}_log_likelihood")
        if updates:
            axis.plot(updates, values, color=colour, marker=".", label=name)
    if doubtful := [row for row in rows if row.get("reliable") is False]:
        axis.plot(*_series(doubtful, key), "x", color="black", label="log Z unreliable")
    method = scores["log_z_method"].replace("ais", "AIS") + ("" if scores["reliable"] else ", UNRELIABLE")
    label = f"final {split}: {scores[key]:.2f} ({method})"
    axis.errorbar(scores["kept_update"], scores[key], scores["log_z_error"], fmt="o", color=VERMILION, label=label)
    if key not in rows[-1]:
        axis.axhline(baseline, color=GREY, linestyle=":", label="independent units")
        axis.text(0.04, 0.9, "eval.likelihood=always adds a curve", transform=axis.transAxes, color=GREY, fontsize=9)
    axis.set(ylabel="nats per row")
    axis.ticklabel_format(useOffset=False)
    axis.legend(frameon=False, fontsize=9, loc="best" if key in rows[-1] else "center")


def ensemble_figure(ensemble: Json) -> Figure:
    figure, (axis,) = panels(1, 1, 6.0, 3.8)
    axis.plot(ensemble["updates"], ensemble["members"], "o", color=BLUE, label="each draw")
    axis.plot(ensemble["updates"], ensemble["running"], color=VERMILION, label="the mixture of the draws so far")
    axis.set(xlabel="update", ylabel=f"{ensemble['split']} log-likelihood (nats per row)")
    axis.set_title("Posterior draws" + ("" if ensemble["reliable"] else " (log Z UNRELIABLE)"))
    axis.legend(frameon=False)
    return figure
