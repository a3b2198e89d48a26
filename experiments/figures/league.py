"""The league in one picture."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from experiments.figures.style import panels

_CLOSE, _DARK = 0.003, 0.12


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
