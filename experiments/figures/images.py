"""Rows and weights as pictures. Rows that are not images are drawn as a matrix."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.figures.style import literal, panels, titled_panels
from rbmjax import RBM
from rbmjax.likelihood.proxies import reconstructions
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical
from rbmjax.units.gaussian import Gaussian

ImageShape = tuple[int, int] | None
Columns = tuple[str, ...] | None
_MAX_TILES = 100
_MAX_NAMED_COLUMNS = 40


def _mosaic(rows: np.ndarray, shape: tuple[int, int], across: int) -> np.ndarray:
    """Images side by side, with NaN for the lines between them."""
    down, (height, width) = -(-len(rows) // across), shape
    zoom = max(1, 24 // max(shape))  # Keeps the lines thin beside tiny images.
    tiles = np.full((down * across, height * zoom + 1, width * zoom + 1), np.nan)
    tiles[: len(rows), :-1, :-1] = rows.reshape(-1, height, width).repeat(zoom, 1).repeat(zoom, 2)
    grid = tiles.reshape(down, across, *tiles.shape[1:]).swapaxes(1, 2)
    return grid.reshape(down * tiles.shape[1], -1)[:-1, :-1]


def draw_rows(
    axis: Axes,
    rows: np.ndarray,
    shape: ImageShape,
    columns: Columns = None,
    label: str = "row",
    limits: tuple[float, float] = (0, 1),
    colours: str = "gray_r",
    across: int | None = None,
) -> object:
    axis.grid(False)
    style = {"cmap": colormaps[colours].with_extremes(bad="#b8c4d0"), "vmin": limits[0], "vmax": limits[1]}
    if shape is not None:
        axis.set_axis_off()
        across = across or min(len(rows), max(1, round(math.sqrt(len(rows) * shape[0] / shape[1]))))
        return axis.imshow(_mosaic(rows, shape, across), interpolation="nearest", **style)  # type: ignore[arg-type]
    axis.set(xlabel="column", ylabel=label)
    axis.locator_params(integer=True)
    if columns is not None and len(columns) <= _MAX_NAMED_COLUMNS:
        axis.set_xticks(range(len(columns)), [literal(name[:20]) for name in columns], rotation=90, fontsize=7)
    return axis.imshow(rows, aspect="auto", interpolation="nearest", **style)  # type: ignore[arg-type]


def draw_states(
    axis: Axes, units: Units, x: np.ndarray, shape: ImageShape, columns: Columns = None, label: str = "row", **more: Any
) -> None:
    """Rows, states or means of any kind of unit. NaN is a missing cell."""
    if isinstance(units, Categorical):
        missing = np.isnan(x) if x.shape[1] == len(units.sizes) else False
        places = np.where(missing, np.nan, np.asarray(units.by_site(units.features(x), 0)).argmax(-1))
        draw_rows(axis, places, None, columns, label, (0, units.sizes.max() - 1), "turbo")
    elif isinstance(units, Gaussian) and shape is None:
        draw_rows(axis, units.features(x), shape, columns, label, (-3, 3), "RdBu_r")
    elif isinstance(units, Gaussian):
        reach = np.multiply(2, units.scale)
        limits = float((units.centre - reach).min()), float((units.centre + reach).max())
        draw_rows(axis, x, shape, columns, label, limits, **more)
    else:
        draw_rows(axis, x, shape, columns, label, units.span, **more)


def _mean_title(units: Units) -> str:
    return {"binary": "p(v | h)", "categorical": "The most probable v given h"}.get(units.name, "The mean of v given h")


def views_figure(
    units: Units, views: dict[str, np.ndarray], shape: ImageShape, columns: Columns, label: str, title: str = ""
) -> Figure:
    """The same rows in several forms, side by side."""
    figure, axes = titled_panels(views, len(views), 5.2, 5.6, title)
    for axis, rows in zip(axes, views.values(), strict=True):
        draw_states(axis, units, np.asarray(rows[:_MAX_TILES]), shape, columns, label)
    return figure


def samples_figure(rbm: RBM, rows: np.ndarray, shape: ImageShape, title: str, columns: Columns) -> Figure:
    views = {"v": rows, f"{_mean_title(rbm.visible_units)} one sweep later": reconstructions(rbm, rows[:_MAX_TILES])}
    return views_figure(rbm.visible_units, views, shape, columns, "sample", title)


def reconstructions_figure(rbm: RBM, rows: np.ndarray, shape: ImageShape, columns: Columns) -> Figure:
    views = {"Held-out rows": rows, f"{_mean_title(rbm.visible_units)}, with h ~ p(h | v)": reconstructions(rbm, rows)}
    return views_figure(rbm.visible_units, views, shape, columns, "row")


def receptive_fields_figure(weights: np.ndarray, shape: ImageShape, columns: Columns) -> Figure:
    """The weights of the hidden units, strongest first."""
    strongest = np.argsort(-np.linalg.norm(weights.astype(np.float64), axis=0))[:_MAX_TILES]
    limit = float(np.quantile(np.abs(weights), 0.998)) or 1.0
    figure, (axis,) = panels(1, 1, 7.2, 6.4)
    image = draw_rows(axis, weights.T[strongest], shape, columns, "hidden unit, by strength", (-limit, limit), "RdBu_r")
    figure.colorbar(image, label="weight (nats)", shrink=0.7, extend="both")  # type: ignore[arg-type]
    axis.set_title(f"Receptive fields of {len(strongest)} of {weights.shape[1]} hidden units, strongest first")
    return figure
