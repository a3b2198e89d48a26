"""A ranking as text, the same for a terminal, a page and a notebook."""

import dataclasses
import math
from collections.abc import Mapping

import numpy as np

from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.trials import Standing
from rbmjax.diagnostics.quality import Quality

BASELINE = "independent columns"
_QUALITY_COLUMNS = {
    "mean_error": ("means", ".4f"),
    "correlation_error": ("pairs", ".4f"),
    "cluster_error": ("clusters", ".3f"),
    "component_error": ("components", ".3f"),
    "adversarial_accuracy": ("adversarial accuracy", ".3f"),
    "accuracy_on_real": ("on real", ".2f"),
    "accuracy_on_samples": ("on samples", ".2f"),
    "memorisation": ("memorisation", ".3f"),
    "nearest_distance": ("nearest", ".1f"),
}


@dataclasses.dataclass(frozen=True)
class TextTable:
    columns: list[str]
    rows: list[list[str]]

    def with_column(self, name: str, cells: Mapping[str, str]) -> "TextTable":
        """With one more column before the last, filled by each row's entry."""
        entry = self.columns.index("entry")
        rows = [[*row[:-1], cells.get(row[entry], ""), row[-1]] for row in self.rows]
        return TextTable([*self.columns[:-1], name, self.columns[-1]], rows)


def number(value: float | None, style: str = ".2f") -> str:
    return "" if value is None else format(value, style)


def span(low: float | None, high: float | None, style: str) -> str:
    return "" if low is None else f"{number(low, style)} to {number(high, style)}"


def score_style(ranking: Ranking) -> str:
    """The decimals that show two digits of a typical interval's half-width."""
    reaches = [s.mean - s.low for s in ranking.standings if s.mean is not None and s.low is not None and not s.failed]
    reach = float(np.quantile(reaches, 0.25)) if reaches else 0
    return f".{int(np.clip(1 - math.floor(math.log10(reach)), 1, 4)) if reach > 0 else 2}f"


def status_of(standing: Standing, ranking: Ranking) -> str:
    if standing.failed:
        return "FAILED" + ", not ruled out" * (standing.label in ranking.contender_labels[1:])
    if standing.label not in ranking.contender_labels:
        return ""
    return {"winner": "winner", "equal": "equal best"}.get(ranking.outcome, "contender")


def with_baseline(ranking: Ranking, rows: list[list[str]], baseline_row: list[str]) -> list[list[str]]:
    """The standings' `rows`, with the row of independent columns in its place among them."""
    if (baseline := ranking.group.baseline) is None:
        return rows
    place = sum(standing.mean is not None and standing.mean >= baseline for standing in ranking.standings)
    return [*rows[:place], baseline_row + [""] * (len(rows[0]) - len(baseline_row)), *rows[place:]]


def ranking_table(ranking: Ranking) -> TextTable:
    style, rows = score_style(ranking), []
    for place, standing in enumerate(ranking.standings, 1):
        notes, trial = [status_of(standing, ranking), *standing.flaws], standing.contestant.trials[0]
        if standing.diverged and standing.scores:
            notes.append(f"the others scored {', '.join(number(score, style) for score in standing.scores.values())}")
        scores = [number(standing.mean, style), span(standing.low, standing.high, style), number(standing.worst, style)]
        settings = [str(len(standing.scores)), number(trial.lr, "g"), f"{trial.updates:,}"]
        costs = [number(standing.average("train_seconds"))]
        costs += [number(standing.average(key), ".3g") for key in ("work", "sweeps")]
        rows.append([str(place), standing.label, *scores, *settings, *costs, "; ".join(filter(None, notes))])
    columns = ["rank", "entry", f"{ranking.group.split} log-likelihood", "95% interval", "worst seed", "seeds"]
    columns += ["lr", "updates", "seconds", "work", "sweeps", "notes"]
    return TextTable(columns, with_baseline(ranking, rows, ["", BASELINE, number(ranking.group.baseline, style)]))


def leads_table(ranking: Ranking) -> TextTable:
    style, rows = score_style(ranking), []
    for label, lead in ranking.leads.items():
        is_behind = lead.is_positive or label not in ranking.contender_labels
        result = "ahead" if is_behind else "equal" if lead.is_within(ranking.margin) else "unresolved"
        if any(standing.failed for standing in ranking.standings if standing.label == label):
            result = "it failed"
        rows.append([label, number(lead.mean, style), span(lead.low, lead.high, style), str(lead.seeds), result])
    leader, baseline = ranking.leader, ranking.group.baseline
    if rows and baseline is not None and leader.mean is not None:
        low, high = (None if end is None else end - baseline for end in (leader.low, leader.high))
        rows.append(
            [BASELINE, number(leader.mean - baseline, style), span(low, high, style), str(len(leader.scores)), ""]
        )
    return TextTable([f"{leader.label} against", "lead", "interval", "seeds", "result"], rows)


def quality_table(qualities: Mapping[str, Quality]) -> TextTable:
    rows = [
        [label, *(number(getattr(quality, key), style) for key, (_, style) in _QUALITY_COLUMNS.items())]
        for label, quality in qualities.items()
    ]
    return TextTable(["rows from", *(title for title, _ in _QUALITY_COLUMNS.values())], rows)
