"""Synthetic rows of a table beside real ones."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from experiments.figures.style import BLUE, GREY, ORANGE, literal, titled_panels
from rbmjax.data import Dataset
from rbmjax.diagnostics.quality import Yardstick
from rbmjax.schema.mixed import Mixed

_MOST_COLUMNS, _MOST_LABELS, _MOST_ROWS, _MOST_PAIRS = 18, 8, 20_000, 20_000
_COLOURS = {"training": GREY, "held-out": BLUE, "synthetic": ORANGE}


def synthetic_rows_figure(data: Dataset, split: str, samples: np.ndarray, yardstick: Yardstick) -> Figure:
    """Each column's distribution, the pairs' covariances, and how near rows come to training rows."""
    sets: tuple[Any, ...] = (data.train, getattr(data, split), samples)
    schema, (train, held_out, samples) = data.schema, (rows[:: -(-len(rows) // _MOST_ROWS)] for rows in sets)
    assert isinstance(schema.coding, Mixed)
    shown = schema.keys[:_MOST_COLUMNS]
    titles = [key[:40] if schema.names else f"column {key}" for key in shown]
    title = "Synthetic rows beside real ones" + f" (the first {len(shown)} columns)" * (len(shown) < schema.width)
    figure, axes = titled_panels([*titles, "Pairs of values", "Nearest training row"], 5, 3.2, 2.7, title)
    for column, axis in enumerate(axes[:-2]):
        if bins := schema.coding.bins.get(column):
            drawn = bins.draw(samples[:, column].astype(int), np.random.default_rng(0))
            _draw_numbers(axis, train.uncut[:, column], held_out.uncut[:, column], drawn)
        else:
            _draw_labels(axis, schema.coding.values[column], train[:, column], held_out[:, column], samples[:, column])
    _draw_pairs(axes[-2], *yardstick.pairs(held_out, samples))
    _draw_distances(axes[-1], *map(yardstick.nearest_distances, (yardstick.held_out, samples)))
    pairs = zip(_COLOURS.items(), sets, strict=True)
    keys = [Patch(color=colour, label=f"{len(rows):,} {name} rows") for (name, colour), rows in pairs]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_numbers(axis: Axes, *sets: np.ndarray) -> None:
    for numbers, colour in zip(sets, _COLOURS.values(), strict=True):
        if len(known := numbers[~np.isnan(numbers)]):
            axis.ecdf(known, color=colour, linewidth=1.4)
    axis.set(ylabel="share at or below", ylim=(0, 1.03))
    axis.locator_params(axis="x", nbins=4)


def _draw_labels(axis: Axes, labels: tuple, *sets: np.ndarray) -> None:
    counts = [np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(labels)) for codes in sets]
    commonest = np.argsort(-counts[0], kind="stable")[:_MOST_LABELS]
    for own, offset, colour in zip(counts, (-0.27, 0, 0.27), _COLOURS.values(), strict=True):
        axis.barh(np.arange(len(commonest)) + offset, own[commonest] / max(own.sum(), 1), 0.27, color=colour)
    axis.set_yticks(range(len(commonest)), [literal(str(labels[code])[:16]) for code in commonest], fontsize=7)
    axis.invert_yaxis()
    axis.set(xlabel="share" + f" (the commonest of {len(labels)})" * (len(labels) > _MOST_LABELS))


def _draw_pairs(axis: Axes, real: np.ndarray, synthetic: np.ndarray) -> None:
    largest = np.argsort(-np.abs(real) - np.abs(synthetic))[:_MOST_PAIRS]
    axis.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    axis.scatter(real[largest], synthetic[largest], s=5, color=GREY, alpha=0.6, linewidths=0)
    axis.set(xlabel="covariance in held-out rows", ylabel="in synthetic rows")


def _draw_distances(axis: Axes, *sets: np.ndarray) -> None:
    for distances, colour in zip(sets, (BLUE, ORANGE), strict=True):
        axis.ecdf(distances, color=colour, linewidth=1.4)
    axis.set(xlabel="columns that differ from it", ylabel="share at or below", ylim=(0, 1.03))
