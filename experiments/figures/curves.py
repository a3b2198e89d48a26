"""A run's learning curves."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from experiments.figures.style import BLUE, GREY, VERMILION, panels
from experiments.settings.configs import Json

Rows = list[Json]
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


def _series(rows: Rows, key: str) -> tuple[list[int], np.ndarray]:
    present = [row for row in rows if row.get(key) is not None]
    return [row["update"] for row in present], np.array([row[key] for row in present], float)


def learning_curves(rows: Rows, split: str, scores: Json, baseline: float, title: str) -> Figure:
    has_ladder = isinstance(rows[-1].get("swap_rate"), list)
    keys = [key for key in _PANELS if len(_series(rows, key)[0]) >= min(2, len(rows)) and _series(rows, key)[1].any()]
    keys = [key for key in keys if not (has_ladder and key == "swap_rate")]
    count = 1 + len(keys) + has_ladder
    across = 2 if count == 4 else 3
    figure, axes = panels(-(-count // across), across, title=title)
    _draw_likelihood(axes[0], rows, split, scores, baseline)
    for axis, key in zip(axes[1:], keys, strict=False):
        axis.plot(*_series(rows, key), color=BLUE, marker=".")
        axis.set(title=_PANELS[key][0], ylabel=_PANELS[key][1])
    for axis in axes[: 1 + len(keys)]:
        axis.set(xlabel="update", xlim=(0, 1.04 * rows[-1]["update"]))
    if has_ladder:
        draw_swap_rates(axes[count - 1], rows[-1]["swap_rate"], "Swap rates at the end")
    for axis in axes[count:]:
        axis.remove()
    return figure


def draw_swap_rates(axis: Axes, rates: ArrayLike, title: str) -> None:
    axis.bar(range(np.size(rates)), np.array(rates, float), color=BLUE)
    axis.set(title=title, xlabel="pair of rungs (0 has the model)", ylabel="probability", ylim=(0, 1))
    axis.locator_params(axis="x", integer=True)


def _draw_likelihood(axis: Axes, rows: Rows, split: str, scores: Json, baseline: float) -> None:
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
    axis.set(title="Log-likelihood", ylabel="nats per row")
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
