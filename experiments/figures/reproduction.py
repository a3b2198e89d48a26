"""The figures of the reproduced studies, and of the league."""

from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from experiments.figures.images import draw_rows
from experiments.figures.style import BLUE, GREEN, ORANGE, panels, titled_panels

DIGIT = (28, 28)
# Per label: the updates, and the values as (seeds, updates).
Curves = Mapping[str, tuple[np.ndarray, np.ndarray]]
_CLOSE, _DARK = 0.003, 0.12
_BUDGET_LOOKS = ((BLUE, "o"), (ORANGE, "s"), (GREEN, "^"))


def draw_curves(axis: Axes, curves: Curves, quantity: str, colours: Mapping[str, str] | None = None) -> None:
    """Means with bands of one standard deviation. Without `colours`, labels are taken to be in a natural order."""
    ordered = colormaps["viridis"](np.linspace(0, 0.9, len(curves)))
    for (label, (updates, values)), shade in zip(curves.items(), ordered, strict=True):
        mean, spread = values.mean(0), values.std(0, ddof=min(1, len(values) - 1))
        colour = colours[label] if colours else shade
        axis.plot(updates, mean, color=colour, label=label, marker="o" if len(updates) < 20 else "", markersize=3)
        axis.fill_between(updates, mean - spread, mean + spread, color=colour, alpha=0.15, linewidth=0)
    axis.set(xlabel="training updates", ylabel=quantity)


def curves_figure(curves: Curves, quantity: str, title: str, colours: Mapping[str, str] | None = None) -> Figure:
    figure, (axis,) = titled_panels([title], 1, 7.5, 4.2)
    draw_curves(axis, curves, quantity, colours)
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    return figure


def digits_figure(groups: Mapping[str, np.ndarray], size: float = 3.6) -> Figure:
    figure, axes = titled_panels(groups, 5, size, size + 0.3)
    for axis, rows in zip(axes, groups.values(), strict=True):
        draw_rows(axis, rows, DIGIT)
    return figure


def weight_maps_figure(weights: np.ndarray, count: int) -> Figure:
    """The first hidden units, on a scale that reaches the largest weight of all."""
    limit = float(np.abs(weights).max())
    figure, axes = titled_panels([f"unit {unit}" for unit in range(min(count, weights.shape[1]))], 5, 1.8, 2.0)
    for axis, own in zip(axes, weights.T, strict=False):
        image = draw_rows(axis, own[None], DIGIT, limits=(-limit, limit), colours="RdBu_r")
    figure.colorbar(image, ax=axes, label="weight (nats)", shrink=0.8)  # type: ignore[arg-type]
    return figure


def league_figure(shares: dict[str, dict[str, float]], sets: list[str]) -> Figure:
    """`shares` holds what each sampler gives up on each of the `sets` that it fits."""
    table = np.array([[*(own.get(name, np.nan) for name in sets), max(own.values())] for own in shares.values()])
    figure, (axis,) = panels(1, 1, 2.2 + 0.85 * table.shape[1], 1.3 + 0.33 * len(table))
    colours = colormaps["YlOrBr"].with_extremes(bad="#eeeeee")
    axis.imshow(np.clip(table, _CLOSE, 1), cmap=colours, norm=LogNorm(_CLOSE, 1), aspect="auto")
    for (row, column), share in np.ndenumerate(table):
        text = "" if np.isnan(share) else "best" if share == 0 else "failed" if share > 1 else f"{share:.1%}"
        weight = "bold" if share == 0 or column == len(sets) else "normal"
        colour = "white" if share > _DARK else "black"
        axis.text(column, row, text, ha="center", va="center", fontsize=9, color=colour, weight=weight)
    titles = ["{}\n{} units".format(*name.rpartition("_")[::2]).replace("_", "\n") for name in sets]
    axis.set_xticks(range(len(sets) + 1), [*titles, "worst\ncase"], fontsize=9)
    axis.set_yticks(range(len(table)), list(shares))
    axis.axvline(len(sets) - 0.5, color="white", linewidth=5)
    axis.xaxis.tick_top()
    axis.tick_params(length=0)
    axis.spines[:].set_visible(False)
    axis.grid(False)
    return figure


def densities_figure(leads: Mapping[str, Mapping[str, list[float]]]) -> Figure:
    """`leads` holds, for each budget and set, each seed's lead as a share of the published score."""
    names = list(dict.fromkeys(name for own in leads.values() for name in own))
    figure, (axis,) = panels(1, 1, 6.4, 1.2 + 0.36 * len(names))
    axis.axvline(0, color="black", linewidth=0.8)
    for place, (budget, own) in enumerate(leads.items()):
        shift = 0.25 * (place - (len(leads) - 1) / 2)
        points = [(100 * lead, names.index(name) + shift) for name, seeds in own.items() for lead in seeds]
        colour, marker = _BUDGET_LOOKS[place % len(_BUDGET_LOOKS)]
        axis.plot(*zip(*points, strict=True), marker, color=colour, label=budget, markersize=5)
    axis.set_yticks(range(len(names)), names)
    axis.set(xlabel="← behind      lead over the best published figure (%)      ahead →", ylim=(len(names) - 0.5, -0.5))
    axis.set_xlim(np.abs(axis.get_xlim()).max() * np.array([-1, 1]))
    figure.legend(frameon=False, loc="outside upper center", ncols=len(leads))
    return figure
