"""Each entry's final scores."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.figures.style import literal, panels
from experiments.reporting.figures.looks import BASELINE_LOOK, CLEAR, Look, front_runners, looks, lowest_shown, padded
from experiments.reporting.found_runs import Run
from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.standings import Standing
from rbmjax.comparison.tables import BASELINE, status_of


def ranking_figure(ranking: Ranking[Run]) -> Figure:
    standings, baseline, front = ranking.standings, ranking.group.baseline, front_runners(ranking)
    scores = [score for standing in standings for score in standing.scores.values()]
    views = {"All entries": padded([max(score, lowest_shown(ranking)) for score in scores] + [baseline])}
    if front:
        ends = [end for standing in front for end in (standing.low, standing.high, *standing.scores.values())]
        views["The leaders, closer"] = padded(end and max(end, lowest_shown(ranking)) for end in ends)
    figure, axes = panels(1, len(views), 7.4 / len(views), 1.3 + 0.33 * len(standings))
    look = looks(ranking)
    for axis, (title, limits) in zip(axes, views.items(), strict=True):
        axis.set(xlim=limits, ylim=(len(standings) - 0.4, -1.1), yticks=range(len(standings)), yticklabels=[])
        axis.set_title(title, fontsize=10)
        axis.locator_params(axis="x", nbins=4)
        axis.ticklabel_format(axis="x", useOffset=False)
        for place, standing in enumerate(standings):
            _draw_entry(axis, place, standing, look[standing.label])
        if baseline is not None:
            _draw_baseline(axis, baseline)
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


def _draw_baseline(axis: Axes, baseline: float) -> None:
    left, right = axis.get_xlim()
    axis.axvline(baseline, **BASELINE_LOOK)
    place = min(max((baseline - left) / (right - left), 0), 1)
    text = f" ← {BASELINE}: {baseline:,.1f}".replace("-", "−") if baseline < left else f" {BASELINE} "
    side = "left" if place < 0.5 else "right"
    axis.text(place, -0.75, text, transform=axis.get_yaxis_transform(), ha=side, va="center", fontsize=8)
