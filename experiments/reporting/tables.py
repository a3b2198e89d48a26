"""The report's tables as records for programs, and those tables for people that the library does not make."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from experiments.outputs.study import StudyRecord
from experiments.reporting.found_runs import Run, settings_of
from experiments.settings.configs import Json
from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.statistics import Difference, interval
from rbmjax.comparison.tables import TextTable, number, ranking_table, score_style, span
from rbmjax.comparison.trials import Standing
from rbmjax.comparison.tuning import Tried

Pairs = Sequence[tuple[Standing, Standing, Difference]]


def ranking_records(ranking: Ranking[Run]) -> list[Json]:
    def record(place: int, standing: Standing[Run]) -> Json:
        settings = settings_of(standing).spec
        return (
            {"rank": place, "sampler": settings.name_of("sampler"), "label": standing.label}
            | {key: getattr(standing, key) for key in ("mean", "low", "high")}
            | {key: getattr(settings, key) for key in ("hidden", "k", "lr", "updates")}
            | {key: standing.average(key) for key in ("train_seconds", "sweeps")}
            | {"finished": len(standing.scores)}
            | {key: getattr(standing, key) for key in ("diverged", "unreliable", "unfinished")}
            | _mode_weight_error(standing)
            | {"wins": standing.label == ranking.winner, "split": ranking.group.split, "group": ranking.group.title}
            | {"worst": standing.worst, "work": standing.average("work"), "baseline": ranking.group.baseline}
            | {"failed": standing.failed, "collapsed": standing.collapsed, "warned": len(standing.warned)}
            | {"contender": standing.label in ranking.contender_labels, "code": standing.code}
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
    errors = {record["label"]: number(record.get("mode_weight_error"), ".3f") for record in ranking_records(ranking)}
    table = ranking_table(ranking)
    return table.with_column("mode-weight error", errors) if any(errors.values()) else table


def lead_records(ranking: Ranking[Run]) -> list[Json]:
    return [
        {"leader": ranking.leader.label, "rival": label} | dataclasses.asdict(lead) | {"group": ranking.group.title}
        for label, lead in ranking.leads.items()
    ]


def difference_records(ranking: Ranking[Run], pairs: Pairs) -> list[Json]:
    return [
        {"first": first.label, "second": second.label}
        | dataclasses.asdict(difference)
        | {"result": ranking.result_of(difference)}
        | {"reliable": not (first.unreliable or second.unreliable), "group": ranking.group.title}
        for first, second, difference in pairs
    ]


def difference_text(ranking: Ranking[Run], pairs: Pairs) -> TextTable:
    style, rows = score_style(ranking), []
    for record in difference_records(ranking, pairs):
        size = [number(record["mean"], style), span(record["low"], record["high"], style)]
        result = record["result"] + ("" if record["reliable"] else " (log Z unreliable)")
        rows.append([record["first"], record["second"], *size, number(record["p_value"], ".2g"), result])
    return TextTable(["first", "second", "difference", "joint 95% interval", "adjusted p", "result"], rows)


def tuning_text(study: StudyRecord | None) -> TextTable:
    def cell(tried: Tried) -> str:
        score = tried.valid_log_likelihood
        return f"{tried.lr:g}: " + ("diverged" if score is None else f"{score:.2f}" + "?" * (not tried.reliable))

    rows = [[key, f"{own.lr:g}", *map(cell, own.trials)] for key, own in (study.tuning if study else {}).items()]
    width = max(map(len, rows), default=2)
    padded = [row + [""] * (width - len(row)) for row in rows]
    return TextTable(["entry", "chosen lr", *["lr: score"] * (width - 2)], padded)


def run_records(root: Path, runs: list[Run], problems: list[tuple[str, str]]) -> list[Json]:
    records: dict[str, Json] = {}
    results = ["test_log_likelihood", "valid_log_likelihood", "log_z", "log_z_error", "reliable"]
    results += ["train_seconds", "sweeps", "device", "data", "data_fingerprint", "work", "baseline"]
    for run in runs:
        place = str(run.folder.relative_to(root))
        settings = run.settings.spec.model_dump(
            include={"hidden", "k", "chains", "batch", "updates", "seed", "lr", "schedule", "centering", "weight_decay"}
        )
        records[place] = (
            {"folder": place, "status": run.status}
            | {group: run.settings.spec.name_of(group) for group in ("sampler", "optimizer")}
            | settings
            | {key: run.summary.get(key) for key in results}
        )
    for place, problem in problems:
        records.setdefault(place, {"folder": place, "status": "not counted"})["problem"] = problem
    return list(records.values())
