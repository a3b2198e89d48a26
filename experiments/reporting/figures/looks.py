"""What a comparison's figures share: each entry's look, and which scores are in view."""

import collections
from collections.abc import Iterable
from typing import Any

from experiments.figures.style import colour_and_marker
from experiments.reporting.found_runs import Run, settings_of
from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.standings import Standing

Look = dict[str, Any]
BASELINE_LOOK: Look = {"color": "#555555", "linestyle": (0, (1, 2)), "linewidth": 1.2}
# Behind text that may cross a line.
CLEAR: Look = {"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.85}
_DASHES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))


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
