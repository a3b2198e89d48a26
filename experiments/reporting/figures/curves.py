"""Likelihood against seconds and against work."""

import dataclasses

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from experiments.figures.style import literal, panels
from experiments.reporting.figures.looks import BASELINE_LOOK, CLEAR, front_runners, looks, lowest_shown, padded
from experiments.reporting.found_runs import Run
from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.standings import Standing
from rbmjax.comparison.statistics import interval
from rbmjax.comparison.tables import BASELINE

_COSTS = {"train_seconds": "training time (s)", "work": "work (millions of sweeps)", "sweeps": "sweeps (millions)"}
# More error bars than this hide each other.
_MOST_BARRED = 4


@dataclasses.dataclass(frozen=True)
class _Curve:
    costs: dict[str, np.ndarray]
    mean: np.ndarray
    reach: np.ndarray


def curve_split(ranking: Ranking[Run]) -> str | None:
    """The rows that every run has a likelihood curve of."""
    rows = [row for standing in ranking.standings for run in standing.contestant.finished for row in run.metrics[-1:]]
    splits = ("valid", "test", "train") if rows else ()
    return next((split for split in splits if all(f"{split}_log_likelihood" in row for row in rows)), None)


def curves_figure(ranking: Ranking[Run], baseline: float | None) -> Figure | None:
    """`baseline` is the score of independent columns on the rows of `curve_split`."""
    split = curve_split(ranking)
    curves = {each.label: curve for each in ranking.standings if (curve := _curve(each, f"{split}_log_likelihood"))}
    if not curves:
        return None
    has_work = all(np.isfinite(curve.costs["work"]).all() for curve in curves.values())
    front = {standing.label: curves[standing.label] for standing in front_runners(ranking) if standing.label in curves}
    means = np.concatenate([curve.mean for curve in curves.values()])
    views = [("All entries", curves, padded([*np.maximum(means, min(lowest_shown(ranking), means.max())), baseline]))]
    if front:
        late = np.concatenate([curve.mean[len(curve.mean) // 3 :] for curve in front.values()])
        views.append(("The leaders, closer", front, padded(late, 0.2)))

    look, legend_rows = looks(ranking), -(-(len(curves) + 1) // 4)
    figure, axes = panels(len(views), 2, 3.7, 2.7 + 0.22 * legend_rows / len(views))
    for pair, (title, shown, limits) in zip(axes.reshape(-1, 2), views, strict=True):
        for axis, cost in zip(pair, ("train_seconds", "work" if has_work else "sweeps"), strict=True):
            for label, curve in reversed(shown.items()):
                bars = curve.reach * (curve.mean > limits[0]) if shown is front and len(front) <= _MOST_BARRED else None
                axis.errorbar(curve.costs[cost], curve.mean, bars, linewidth=1.2, elinewidth=0.7, **look[label])
            axis.set(xlabel=_COSTS[cost], xlim=(0, None), ylim=limits)
            axis.locator_params(nbins=5)
            axis.ticklabel_format(axis="y", useOffset=False)
            _draw_baseline(axis, baseline)
        pair[0].set_title(title, fontsize=10, loc="left")
        pair[0].set_ylabel(f"{split} log-likelihood (nats per row)", fontsize=9)
        pair[1].tick_params(labelleft=False)

    # matplotlib hides a label that starts with _.
    handles = [
        Line2D([], [], label=" " + literal(each.label + " (failed)" * each.failed), **look[each.label])
        for each in ranking.standings
        if each.label in curves
    ]
    handles += [] if baseline is None else [Line2D([], [], label=f" {BASELINE}", **BASELINE_LOOK)]
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False, fontsize=8)
    return figure


def _curve(standing: Standing[Run], key: str) -> _Curve | None:
    runs = [{row["update"]: row for row in run.metrics if row.get(key)} for run in standing.contestant.finished]
    if not runs or not (updates := sorted(set.intersection(*map(set, runs)))):
        return None

    def values(name: str) -> np.ndarray:
        return np.array([[run[update].get(name) for run in runs] for update in updates], float)

    mean, low, _ = np.array([interval(scores) for scores in values(key)], float).T
    costs = {name: values(name).mean(1) / (1 if name == "train_seconds" else 1e6) for name in _COSTS}
    return _Curve(costs, mean, np.nan_to_num(mean - low))


def _draw_baseline(axis: Axes, baseline: float | None) -> None:
    if baseline is None:
        return
    axis.axhline(baseline, **BASELINE_LOOK)
    if baseline < axis.get_ylim()[0]:
        note = f"↓ {BASELINE}: {baseline:,.1f}".replace("-", "−")
        axis.text(0.99, 0.02, note, transform=axis.transAxes, ha="right", fontsize=8, bbox=CLEAR)
