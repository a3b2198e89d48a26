"""Likelihood over a grid of k and model size."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.figures.style import titled_panels
from experiments.reporting.found_runs import Run, settings_of
from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.trials import Standing


def heat_maps(rankings: list[Ranking[Run]]) -> Figure | None:
    """Mean likelihood over k and hidden size, for each sampler that was tried at several."""
    cells: dict[str, dict[tuple[int, int], list[Standing[Run]]]] = {}
    for standing in (standing for ranking in rankings for standing in ranking.standings):
        settings = settings_of(standing).spec
        place = settings.k or 0, int(settings.hidden)
        cells.setdefault(settings.name_of("sampler"), {}).setdefault(place, []).append(standing)
    grids = {name: grid for name, grid in cells.items() if len(grid) > 1}
    means = [best.mean for grid in grids.values() for best, *_ in grid.values() if best.mean is not None]
    if not means:
        return None
    figure, axes = titled_panels(grids, 3, 3.6, 3.0)
    limits = min(means), max(means) + 1e-9
    for axis, grid in zip(axes, grids.values(), strict=True):
        image = _draw_heat_map(axis, grid, limits)
    group = rankings[0].group
    baseline = "" if group.baseline is None else f"\nindependent columns: {group.baseline:.2f}"
    figure.colorbar(image, ax=axes, label=f"{group.split} log-likelihood (nats per row){baseline}")  # type: ignore[arg-type]
    return figure


def _draw_heat_map(axis: Axes, grid: dict[tuple[int, int], list[Standing[Run]]], limits: tuple[float, float]) -> object:
    ks, sizes = (sorted({cell[side] for cell in grid}) for side in (0, 1))
    values = np.full((len(ks), len(sizes)), np.nan)
    for (k, hidden), (best, *others) in grid.items():
        row, column = ks.index(k), sizes.index(hidden)
        text = "no mean" if best.mean is None else f"{best.mean:.2f}"
        marks = {"failed": best.failed, "unreliable": best.unreliable, f"best of {len(others) + 1}": others}
        text += "".join(f"\n{mark}" for mark, applies in marks.items() if applies)
        values[row, column] = np.nan if best.mean is None else best.mean
        colour = "white" if values[row, column] < np.mean(limits) else "black"
        axis.text(column, row, text, ha="center", va="center", fontsize=9, color=colour)
    axis.grid(False)
    axis.set_xticks(range(len(sizes)), map(str, sizes))
    axis.set_yticks(range(len(ks)), [str(k or "") for k in ks])
    axis.set(xlabel="hidden units", ylabel="k")
    return axis.imshow(values, cmap="cividis", vmin=limits[0], vmax=limits[1], origin="lower", aspect="auto")
