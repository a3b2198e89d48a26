"""Data against model, for rows that are not images."""

import numpy as np
from matplotlib.figure import Figure

from experiments.figures.style import BLUE, GREY, ORANGE, panels
from rbmjax.diagnostics.moments import pair_correlations
from rbmjax.diagnostics.quality import leading_components

_MAX_PAIRS = 20_000
_MAX_POINTS = 2000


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
    for axis, rows, title, colour in zip(
        axes, (data, samples), ("Held-out data", "Model"), (BLUE, ORANGE), strict=True
    ):
        spread = rows[np.linspace(0, len(rows) - 1, count).astype(int)]
        axis.scatter(*((spread - mean) @ components.T).T, s=12, color=colour, alpha=0.35, linewidths=0)
        axis.set(
            title=f"{title} ({count:,} rows)", xlabel="first principal component", ylabel="second principal component"
        )
    return figure
