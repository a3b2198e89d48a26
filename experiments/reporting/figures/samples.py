"""Each entry's samples beside real rows: as pictures, or else on the data's principal components."""

from collections.abc import Collection

import numpy as np
from matplotlib.figure import Figure

from experiments.figures.images import draw_states
from experiments.figures.style import GREY, titled_panels
from experiments.reporting.figures.scores import looks, padded
from experiments.reporting.found_runs import Run
from rbmjax import SavedModel
from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.samples import HELD_OUT, Drawn
from rbmjax.comparison.tables import BASELINE
from rbmjax.diagnostics.quality import Yardstick
from rbmjax.likelihood.proxies import reconstructions

_IMAGES = 25


def images_figure(
    models: dict[str, SavedModel], drawn: dict[str, Drawn], yardstick: Yardstick | None, shape: tuple[int, int]
) -> Figure:
    shown = {label: np.asarray(reconstructions(models[label].rbm, own.rows[:_IMAGES])) for label, own in drawn.items()}
    if yardstick:
        shown = {HELD_OUT: yardstick.held_out} | shown | {BASELINE: yardstick.independent_rows()}
    figure, axes = _even_grid(shown)
    for axis, rows in zip(axes, shown.values(), strict=True):
        draw_states(axis, next(iter(models.values())).rbm.visible_units, rows[:_IMAGES], shape)
    return figure


def components_figure(ranking: Ranking[Run], drawn: dict[str, Drawn], yardstick: Yardstick) -> Figure:
    shown = {HELD_OUT: yardstick.held_out} | {label: own.rows for label, own in drawn.items()}
    shown[BASELINE] = yardstick.independent_rows()
    points = {label: yardstick.projected(rows[: yardstick.count])[:, :2].T for label, rows in shown.items()}
    x, y = np.concatenate(list(points.values()), axis=1)
    figure, axes = _even_grid(shown)
    colours = {HELD_OUT: "black"} | {label: look["color"] for label, look in looks(ranking).items()}
    for axis, (label, own) in zip(axes, points.items(), strict=True):
        axis.scatter(*points[HELD_OUT], s=5, color="#dddddd", linewidths=0, rasterized=True)
        axis.scatter(*own, s=4, color=colours.get(label, GREY), alpha=0.6, linewidths=0, rasterized=True)
        axis.set(xlim=padded(x), ylim=padded(y), xticks=[], yticks=[])
    figure.supxlabel("first principal component", fontsize=9)
    figure.supylabel("second", fontsize=9)
    return figure


def _even_grid(titles: Collection[str]) -> tuple[Figure, np.ndarray]:
    down = -(-len(titles) // 5)
    across = -(-len(titles) // down)
    side = min(7.4 / across, 2.4)
    return titled_panels(titles, across, side, side + 0.25)
