"""The figures of a comparison. A sampler has one colour in all of them."""

import itertools
import zlib

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.figures import style
from experiments.figures.images import ImageShape, draw_rows
from experiments.figures.style import literal, panels
from experiments.reporting.found_runs import Run, settings_of
from rbmjax.comparison.ranking import Ranking, Standing
from rbmjax.comparison.statistics import interval

# Okabe and Ito's colours, with a darker yellow that shows on white. Other samplers draw on Paul Tol's muted set.
COLOURS = {
    **{"cd": style.ORANGE, "pcd": style.BLUE, "fpcd": style.SKY, "pt": style.VERMILION},
    **{"hmc": style.GREEN, "hmc_leapfrog": style.PURPLE, "gibbs": "#999933", "exact": "#000000"},
    **{"flip": "#332288", "ptt": "#882255", "pt_adaptive": "#777777"},
}
_SPARE_COLOURS = ("#117733", "#AA4499", "#44AA99", "#CC6677", "#DDCC77")
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "os^Dv<>Ph"


def colour_of(standing: Standing[Run]) -> str:
    name = settings_of(standing).sampler["name"]
    return COLOURS.get(name) or _SPARE_COLOURS[zlib.crc32(name.encode()) % len(_SPARE_COLOURS)]


def ranking_figure(ranking: Ranking[Run]) -> Figure:
    standings = ranking.standings
    figure, (axis,) = panels(1, 1, 7.5, 1.3 + 0.4 * len(standings))
    for place, standing in enumerate(standings):
        scores, colour = list(standing.scores.values()), colour_of(standing)
        axis.plot(scores, [place + 0.24] * len(scores), "|", color=colour, markersize=6)
        if standing.mean is not None:
            reach = None if standing.low is None else standing.mean - standing.low
            face = "white" if standing.unreliable else colour
            axis.errorbar(standing.mean, place, xerr=reach, fmt="o", color=colour, mfc=face, lw=2.5, ms=7)
    labels = [literal("\n".join([standing.label, *standing.flaws])) for standing in standings]
    axis.set_yticks(range(len(standings)), labels, fontsize=9)
    axis.set(
        ylim=(len(standings) - 0.4, -0.6),
        xlabel=f"{ranking.group.split} log-likelihood (nats per row; higher is better)",
    )
    axis.set_title("Mean, its 95% interval, and each seed", fontsize=10)
    return figure


def curves_figure(ranking: Ranking[Run]) -> Figure | None:
    rows = [row for standing in ranking.standings for run in standing.contestant.finished for row in run.metrics[-1:]]
    splits = [
        split for split in ("valid", "test", "train") if rows and all(f"{split}_log_likelihood" in row for row in rows)
    ]
    if not splits:
        return None
    figure, axes = panels(1, 2, 5.0, 4.2)
    axes[1].sharey(axes[0])
    variants = {colour_of(standing): itertools.cycle(_DASHES) for standing in ranking.standings}
    for standing, marker in zip(ranking.standings, itertools.cycle(_MARKERS)):
        colour = colour_of(standing)
        look = {"color": colour, "linestyle": next(variants[colour]), "marker": marker, "markersize": 4}
        _draw_curves(axes, standing, f"{splits[0]}_log_likelihood", look)
    axes[0].set(xlabel="training time (s)", ylabel=f"{splits[0]} log-likelihood (nats per row)")
    axes[1].set(xlabel="update", xscale="log")
    # Early bands can be wide enough to flatten everything else.
    means = np.concatenate([line.get_ydata() for line in axes[0].lines])
    margin = 0.08 * (np.ptp(means) or 1)
    axes[0].set_ylim(means.min() - margin, means.max() + margin)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return figure


def _draw_curves(axes: np.ndarray, standing: Standing[Run], key: str, look: dict) -> None:
    runs = [
        {row["update"]: row for row in run.metrics if row.get(key) is not None} for run in standing.contestant.finished
    ]
    updates = sorted(set.intersection(*map(set, runs))) if runs else []
    if not updates:
        return
    mean, low, high = np.array([interval([run[update][key] for run in runs]) for update in updates], float).T
    seconds = [np.mean([run[update]["train_seconds"] for run in runs]) for update in updates]
    label = standing.label + (f" (without {standing.diverged} diverged)" if standing.diverged else "")
    for axis, x in zip(axes, (seconds, updates), strict=True):
        axis.plot(x, mean, label=" " + literal(label), **look)  # matplotlib hides a label that starts with _.
        axis.fill_between(x, low, high, color=look["color"], alpha=0.15, linewidth=0)


def heat_maps(rankings: list[Ranking[Run]]) -> Figure | None:
    """Mean likelihood over k and hidden size, for each sampler that was tried at several."""
    cells: dict[str, dict[tuple[int, int], list[Standing[Run]]]] = {}
    for standing in (standing for ranking in rankings for standing in ranking.standings):
        settings = settings_of(standing)
        cells.setdefault(settings.sampler["name"], {}).setdefault((settings.k or 0, settings.hidden), []).append(
            standing
        )
    grids = {name: grid for name, grid in cells.items() if len(grid) > 1}
    means = [best.mean for grid in grids.values() for best, *_ in grid.values() if best.mean is not None]
    if not means:
        return None
    across = min(len(grids), 3)
    figure, axes = panels(-(-len(grids) // across), across, 3.6, 3.0)
    limits = min(means), max(means) + 1e-9
    for axis, (name, grid) in zip(axes, grids.items(), strict=False):
        image = _draw_heat_map(axis, grid, limits)
        axis.set_title(literal(name), fontsize=10)
    for axis in axes[len(grids) :]:
        axis.remove()
    figure.colorbar(image, ax=axes[: len(grids)], label=f"{rankings[0].group.split} log-likelihood (nats per row)")  # type: ignore[arg-type]
    return figure


def _draw_heat_map(axis: Axes, grid: dict[tuple[int, int], list[Standing[Run]]], limits: tuple[float, float]) -> object:
    ks, sizes = (sorted({cell[side] for cell in grid}) for side in (0, 1))
    values = np.full((len(ks), len(sizes)), np.nan)
    for (k, hidden), (best, *others) in grid.items():
        row, column = ks.index(k), sizes.index(hidden)
        text = "no mean" if best.mean is None else f"{best.mean:.2f}"
        text += "\nunreliable" * bool(best.unreliable) + f"\nbest of {len(others) + 1}" * bool(others)
        values[row, column] = np.nan if best.mean is None else best.mean
        colour = "white" if values[row, column] < np.mean(limits) else "black"
        axis.text(column, row, text, ha="center", va="center", fontsize=9, color=colour)
    axis.grid(False)
    axis.set_xticks(range(len(sizes)), map(str, sizes))
    axis.set_yticks(range(len(ks)), [str(k or "") for k in ks])
    axis.set(xlabel="hidden units", ylabel="k")
    return axis.imshow(values, cmap="cividis", vmin=limits[0], vmax=limits[1], origin="lower", aspect="auto")


def samples_figure(samples: dict[str, np.ndarray], shape: ImageShape) -> Figure:
    across = min(len(samples), 4)
    figure, axes = panels(-(-len(samples) // across), across, 2.6, 2.7)
    for axis, (label, rows) in zip(axes, samples.items(), strict=False):
        draw_rows(axis, rows, shape, label="sample")
        axis.set_title(literal(label), fontsize=9)
    for axis in axes[len(samples) :]:
        axis.remove()
    return figure
