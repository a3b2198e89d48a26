"""The figures of `inpaint`, `recommend` and `stack`."""

import numpy as np
from matplotlib.figure import Figure

from experiments.figures.images import Columns, ImageShape, draw_states, views_figure
from experiments.figures.style import BLUE, GREY, VERMILION, panels
from experiments.settings.configs import Json
from rbmjax.applications.inpainting import Inpainting
from rbmjax.units.base import Units
from rbmjax.units.binary import Binary

_IMAGES, _TABLE_ROWS, _DRAWS = 14, 40, 4


def inpainting_figure(
    units: Units, truth: np.ndarray | None, known: np.ndarray, result: Inpainting, shape: ImageShape, columns: Columns
) -> Figure:
    """The first rows that have gaps. Those are blue-grey."""
    views = {} if truth is None else {"original": truth}
    estimate = "most probable" if units.name == "categorical" else "posterior mean"
    views |= {"masked": np.where(known, result.draws[0], np.nan), estimate: result.probabilities}
    views |= {f"draw {number}": draw for number, draw in enumerate(result.draws[: _DRAWS if shape else 1], 1)}
    shown = np.flatnonzero(~known.all(1))[: _IMAGES if shape else _TABLE_ROWS]
    if shape is None:
        figure, axes = panels(1, len(views), 3.4, 4.6)
    else:
        figure, axes = panels(len(views), 1, 1.4 + 0.6 * len(shown), 0.66 * min(max(shape[0] / shape[1], 0.5), 2))
    for axis, (name, rows) in zip(axes, views.items(), strict=True):
        draw_states(axis, units, rows[shown], shape, columns, "row with gaps", across=len(shown))
        if shape is None:
            axis.set_title(name)
        else:
            label = name.replace(" mean", "\nmean")
            axis.text(-0.01, 0.5, label, transform=axis.transAxes, ha="right", va="center", fontsize=10)
    return figure


def ratings_figure(scores: list[Json], curve: list[Json], truth: np.ndarray, predictions: np.ndarray) -> Figure:
    figure, axes = panels(1, 3 if curve else 2, 4.0, 3.4)
    bars = axes[0].barh(
        [score["predictor"] for score in scores],
        [score["rmse"] for score in scores],
        color=[BLUE if score["predictor"] == "RBM" else GREY for score in scores],
    )
    axes[0].bar_label(bars, fmt="%.3f", padding=-36, color="white")
    axes[0].set(xlabel="test RMSE (rating points; lower is better)")
    axes[0].invert_yaxis()

    groups = np.array_split(np.argsort(predictions), min(10, len(predictions)))
    predicted, given = ([values[group].mean() for group in groups] for values in (predictions, truth))
    axes[1].axline((predicted[0], predicted[0]), slope=1, color=GREY, linewidth=0.8)
    axes[1].plot(predicted, given, "o", color=BLUE)
    axes[1].set(xlabel="predicted rating, in tenths of the test set", ylabel="mean rating given")
    if curve:
        for split, colour in (("train", BLUE), ("test", VERMILION)):
            axes[2].plot(
                *np.array([(row["update"], row[f"{split}_rmse"]) for row in curve]).T, color=colour, label=split
            )
        axes[2].set(xlabel="update", ylabel="RMSE (rating points)")
        axes[2].legend(frameon=False)
    return figure


def stack_samples_figure(samples: np.ndarray, means: np.ndarray, shape: ImageShape, columns: Columns) -> Figure:
    views = {"v": samples, "the probabilities that v was drawn from": means}
    return views_figure(Binary(), views, shape, columns, "sample", "Samples from the top RBM, passed down the stack")
