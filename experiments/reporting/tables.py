"""The report's tables: as records for programs, and as text for people."""

import dataclasses
from pathlib import Path

import numpy as np
from tabulate import tabulate

from experiments.reporting.found_runs import Run, settings_of
from experiments.settings.configs import Json
from rbmjax.comparison.ranking import Ranking, Standing
from rbmjax.comparison.statistics import interval
from rbmjax.io.storage import write_text


@dataclasses.dataclass(frozen=True)
class TextTable:
    columns: list[str]
    rows: list[list[str]]


def number(value: float | None, style: str = ".2f") -> str:
    return "" if value is None else format(value, style)


def _span(low: float | None, high: float | None, style: str) -> str:
    return "" if low is None else f"{number(low, style)} to {number(high, style)}"


def _style(ranking: Ranking[Run]) -> str:
    """Enough decimals to show the differences of small models."""
    return ".2f" if all(abs(standing.mean or 100) > 30 for standing in ranking.standings) else ".3f"


def ranking_records(ranking: Ranking[Run]) -> list[Json]:
    def record(place: int, standing: Standing[Run]) -> Json:
        settings = settings_of(standing)
        return (
            {"rank": place, "sampler": settings.sampler["name"], "label": standing.label}
            | {key: getattr(standing, key) for key in ("mean", "low", "high")}
            | {key: getattr(settings, key) for key in ("hidden", "k", "lr", "updates")}
            | {key: standing.average(key) for key in ("train_seconds", "sweeps")}
            | {"finished": len(standing.scores)}
            | {key: getattr(standing, key) for key in ("diverged", "unreliable", "unfinished")}
            | _mode_weight_error(standing)
            | {"wins": standing.label == ranking.winner, "split": ranking.group.split, "group": ranking.group.title}
        )

    return list(map(record, range(1, len(ranking.standings) + 1), ranking.standings))


def _mode_weight_error(standing: Standing[Run]) -> Json:
    """Its mean and 95% interval, for data with known modes, if every seed has one."""
    errors = [run.summary.get("mode_weight_error") for run in standing.contestant.trials]
    if None in errors:
        return {}
    return dict(
        zip(("mode_weight_error", "mode_weight_low", "mode_weight_high"), interval(np.array(errors)), strict=True)
    )


def ranking_text(ranking: Ranking[Run]) -> TextTable:
    style, rows = _style(ranking), []
    records = ranking_records(ranking)
    extras = (
        {"mode-weight error": "mode_weight_error"} if any("mode_weight_error" in record for record in records) else {}
    )
    for record, standing in zip(records, ranking.standings, strict=True):
        notes = standing.flaws
        if standing.diverged and standing.scores:
            notes.append(f"the others scored {', '.join(number(score, style) for score in standing.scores.values())}")
        scores = [number(record["mean"], style), _span(record["low"], record["high"], style), str(record["finished"])]
        scores += [number(record.get(key), ".3f") for key in extras.values()]
        costs = [f"{record['lr']:g}", f"{record['updates']:,}"]
        costs += [number(record["train_seconds"]), number(record["sweeps"], ".3g")]
        rows.append([str(record["rank"]), record["label"], *scores, *costs, "; ".join(notes)])
    likelihood = f"{ranking.group.split} log-likelihood"
    return TextTable(
        ["rank", "entry", likelihood, "95% interval", "seeds", *extras, "lr", "updates", "seconds", "sweeps", "notes"],
        rows,
    )


def difference_records(ranking: Ranking[Run]) -> list[Json]:
    return [
        {"first": first.label, "second": second.label}
        | dataclasses.asdict(difference)
        | {"result": "no verdict" if difference.p_value is None else "differ" if difference.is_significant else "tied"}
        | {"reliable": not (first.unreliable or second.unreliable), "group": ranking.group.title}
        for first, second, difference in ranking.differences
    ]


def difference_text(ranking: Ranking[Run]) -> TextTable:
    style = _style(ranking)
    rows = []
    for record in difference_records(ranking):
        size = [number(record["mean"], style), _span(record["low"], record["high"], style)]
        result = record["result"] + ("" if record["reliable"] else " (log Z unreliable)")
        rows.append([record["first"], record["second"], *size, number(record["p_value"], ".2g"), result])
    return TextTable(["first", "second", "difference", "joint 95% interval", "adjusted p", "result"], rows)


def run_records(root: Path, runs: list[Run], problems: list[tuple[str, str]]) -> list[Json]:
    records: dict[str, Json] = {}
    results = ["test_log_likelihood", "valid_log_likelihood", "log_z", "log_z_error", "reliable"]
    results += ["train_seconds", "sweeps", "device", "data", "data_fingerprint"]
    for run in runs:
        place = str(run.folder.relative_to(root))
        settings = run.settings.model_dump(
            include={"hidden", "k", "chains", "batch", "updates", "seed", "lr", "schedule", "centering", "weight_decay"}
        )
        records[place] = (
            {"folder": place, "status": run.status}
            | {group: getattr(run.settings, group)["name"] for group in ("sampler", "optimizer")}
            | settings
            | {key: run.summary.get(key) for key in results}
        )
    for place, problem in problems:
        records.setdefault(place, {"folder": place, "status": "not counted"})["problem"] = problem
    return list(records.values())


def write_latex(path: Path, tables: dict[str, TextTable]) -> None:
    """One booktabs `tabular` per group, under a comment with its title."""
    parts = []
    for title, table in tables.items():
        body = tabulate(table.rows, table.columns, "latex_booktabs", disable_numparse=True)
        # After a line break, LaTeX would read a leading [ as an option.
        parts.append(f"% {' '.join(title.split())}\n{body.replace('[', '{[}')}\n")
    write_text(path, "\n".join(parts))
