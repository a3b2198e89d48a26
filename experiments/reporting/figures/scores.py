"""A ranking's scores: at the end, and against seconds and work."""

import collections
import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from experiments.figures.style import colour_and_marker, literal, panels, titled_panels
from experiments.reporting.found_runs import Run, settings_of
from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.statistics import interval
from rbmjax.comparison.tables import BASELINE, status_of
from rbmjax.comparison.trials import Standing

Look = dict[str, Any]
BASELINE_LOOK: Look = {"color": "#555555", "linestyle": (0, (1, 2)), "linewidth": 1.2}
# Behind text that may cross a line.
CLEAR: Look = {"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.85}
_DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))
_COSTS = {"train_seconds": "training time (s)", "work": "work (millions of sweeps)", "sweeps": "sweeps (millions)"}
# More error bars than this hide each other.
_MOST_BARRED = 4


def looks(ranking: Ranking[Run]) -> dict[str, Look]:
    """By label. Entries with one sampler differ in their dashes, and in the filling of their marker."""
    found, seen = {}, collections.Counter[str]()
    for standing in sorted(ranking.standings, key=lambda standing: standing.label):
        name = settings_of(standing).spec.name_of("sampler")
        (colour, marker), variant = colour_and_marker(name), seen[name] % len(_DASHES)
        found[standing.label] = {
            "color": colour,
            "marker": marker,
            "markersize": 9 if marker in "*+1234" else 5.5,
            "linestyle": _DASHES[variant],
            "fillstyle": ("full", "none", "left", "bottom")[variant],
        }
        seen[name] += 1
    return found


def front_runners(ranking: Ranking[Run]) -> list[Standing[Run]]:
    """The contenders and, beside a winner, the runner-up."""
    sound = [standing for standing in ranking.standings if standing.mean is not None and not standing.failed]
    chosen = [standing for standing in sound if standing.label in ranking.contender_labels]
    return chosen if len(chosen) > 1 else sound[:2]


def padded(values: Iterable[float | None], share: float = 0.08) -> tuple[float, float]:
    known = [value for value in values if value is not None] or [0.0]
    margin = share * ((max(known) - min(known)) or 1)
    return min(known) - margin, max(known) + margin


def lowest_shown(ranking: Ranking[Run]) -> float:
    """A collapse by thousands of nats would flatten all else, so views end a little below independent columns."""
    baseline, best = ranking.group.baseline, ranking.leader.mean
    if baseline is None or best is None or best <= baseline:
        return -float("inf")
    return baseline - (best - baseline) / 2


def ranking_figure(ranking: Ranking[Run]) -> Figure:
    standings, baseline, front = ranking.standings, ranking.group.baseline, front_runners(ranking)
    scores = [score for standing in standings for score in standing.scores.values()]
    views = {"All entries": padded([max(score, lowest_shown(ranking)) for score in scores] + [baseline])}
    if front:
        ends = [end for standing in front for end in (standing.low, standing.high, *standing.scores.values())]
        views["The leaders, closer"] = padded(end and max(end, lowest_shown(ranking)) for end in ends)
    figure, axes = titled_panels(views, 2, 7.4 / len(views), 1.3 + 0.33 * len(standings))
    look = looks(ranking)
    for axis, limits in zip(axes, views.values(), strict=True):
        axis.set(xlim=limits, ylim=(len(standings) - 0.4, -1.1), yticks=range(len(standings)), yticklabels=[])
        axis.locator_params(axis="x", nbins=4)
        axis.ticklabel_format(axis="x", useOffset=False)
        for place, standing in enumerate(standings):
            _draw_entry(axis, place, standing, look[standing.label])
        if baseline is not None:
            _draw_baseline_upright(axis, baseline)
    axes[0].set_yticklabels([literal(_name(standing, ranking)) for standing in standings], fontsize=9)
    figure.supxlabel(f"{ranking.group.split} log-likelihood (nats per row; higher is better)", fontsize=10)
    return figure


def _name(standing: Standing[Run], ranking: Ranking[Run]) -> str:
    marks = [status_of(standing, ranking).lower(), "unreliable" * bool(standing.unreliable)]
    return standing.label + (f" ({', '.join(filter(None, marks))})" if any(marks) else "")


def _draw_entry(axis: Axes, place: int, standing: Standing[Run], look: Look) -> None:
    left, scores = axis.get_xlim()[0], list(standing.scores.values())
    axis.plot(scores, [place + 0.28] * len(scores), "|", color=look["color"], markersize=5)
    note = "diverged" if standing.diverged else ""
    if standing.mean is not None and standing.mean < left:
        note = f"← {standing.mean:,.1f}"
    elif standing.mean is not None:
        reach = None if standing.low is None else standing.mean - standing.low
        axis.errorbar(standing.mean, place, xerr=reach, elinewidth=1.6, **look)
    axis.text(
        0.02, place, note.replace("-", "−"), transform=axis.get_yaxis_transform(), va="center", fontsize=8, bbox=CLEAR
    )


def _draw_baseline_upright(axis: Axes, baseline: float) -> None:
    left, right = axis.get_xlim()
    axis.axvline(baseline, **BASELINE_LOOK)
    place = min(max((baseline - left) / (right - left), 0), 1)
    text = f" ← {BASELINE}: {baseline:,.1f}".replace("-", "−") if baseline < left else f" {BASELINE} "
    side = "left" if place < 0.5 else "right"
    axis.text(place, -0.75, text, transform=axis.get_yaxis_transform(), ha=side, va="center", fontsize=8)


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
            _draw_baseline_across(axis, baseline)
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


def _draw_baseline_across(axis: Axes, baseline: float | None) -> None:
    if baseline is None:
        return
    axis.axhline(baseline, **BASELINE_LOOK)
    if baseline < axis.get_ylim()[0]:
        note = f"↓ {BASELINE}: {baseline:,.1f}".replace("-", "−")
        axis.text(0.99, 0.02, note, transform=axis.transAxes, ha="right", fontsize=8, bbox=CLEAR)
