"""Putting a report together: figures, tables, the page, and the ranking in the terminal."""

import base64
import dataclasses
import shlex
from importlib import metadata
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from experiments.figures.style import save
from experiments.outputs.console import print_table, say
from experiments.outputs.csv_files import write_csv
from experiments.reporting import chains, tables
from experiments.reporting import figures as comparison
from experiments.reporting.decisions import Decisions
from experiments.reporting.found_runs import Run, find_runs, group_runs
from experiments.reporting.tables import TextTable
from experiments.settings.configs import Json
from rbmjax.comparison.ranking import Ranking, rank
from rbmjax.errors import InputError
from rbmjax.io.storage import write_text
from rbmjax.likelihood.display import display_method

REPORT_FILES = ("report.html", "runs.csv", "figures", "tables")
_TABLES = ("ranking", "differences", "mixing")


@dataclasses.dataclass(frozen=True)
class Report:
    summary: Json
    figures: list[Path]


@dataclasses.dataclass(frozen=True)
class _Section:
    ranking: Ranking[Run]
    records: dict[str, list[Json]]
    tables: dict[str, TextTable]
    figures: dict[str, Path | None]
    sample_method: str
    has_doubtful_curves: bool


def build_report(root: Path, out: Path, mixing_steps: int) -> Report:
    study = Decisions.read(root)
    runs, problems = find_runs(root, study)
    if not runs and not problems:
        raise InputError(f"{root} holds no runs: no folder in it has a config.yaml.")
    rankings = rank(group_runs(runs, study))
    suffixes = [f"_{number}" if len(rankings) > 1 else "" for number in range(1, len(rankings) + 1)]
    sections = [
        _section(ranking, out / "figures", suffix, mixing_steps)
        for ranking, suffix in zip(rankings, suffixes, strict=True)
    ]
    heat_maps = _heat_maps(rankings, out / "figures")
    warnings = [f"{ranking.group.title}: {ranking.compute}" for ranking in rankings if not ranking.is_equal_compute]
    warnings += [
        f"Tuning {key}: {result['warning']}."
        for key, result in (study.tuning if study else {}).items()
        if result["warning"]
    ]

    records = {name: [record for section in sections for record in section.records[name]] for name in _TABLES}
    write_csv(out / "runs.csv", tables.run_records(root, runs, problems))
    (out / "tables").mkdir(exist_ok=True)
    for name in (name for name in _TABLES if records[name]):
        write_csv(out / "tables" / f"{name}.csv", records[name])
        tables.write_latex(
            out / "tables" / f"{name}.tex", {section.ranking.group.title: section.tables[name] for section in sections}
        )
    page = _template().render(
        sections=sections,
        heat_maps=heat_maps,
        warnings=warnings,
        study=study,
        tuning=_tuning_text(study),
        problems=TextTable(["folder", "problem"], [list(problem) for problem in problems]),
        command=(study and study.command) or shlex.join(["python", "-m", "experiments.report", f"runs={root}"]),
        version=metadata.version("rbmjax"),
    )
    write_text(out / "report.html", page.lstrip())
    _print(sections, problems, warnings)
    say(f"Open {out / 'report.html'}")

    groups = [
        {"group": r.group.title, "winner": r.winner, "verdict": r.verdict, "equal_compute": r.is_equal_compute}
        for r in rankings
    ]
    summary = {"verdict": " ".join(ranking.verdict for ranking in rankings), "groups": groups} | records
    summary |= {
        "warnings": warnings,
        "problems": [{"folder": folder, "problem": problem} for folder, problem in problems],
    }
    figures = [path for section in sections for path in section.figures.values() if path]
    return Report(summary | {"tuning": study.tuning if study else {}}, figures + heat_maps)


def _section(ranking: Ranking[Run], folder: Path, suffix: str, mixing_steps: int) -> _Section:
    models = {standing.label: model for standing in ranking.standings if (model := chains.median_model(standing))}
    figures = {
        "ranking": comparison.ranking_figure(ranking),
        "curves": comparison.curves_figure(ranking),
        "samples": None,
    }
    method = ""
    if models:
        first = next(iter(models.values()))
        samples = {label: chains.sample_rows(model) for label, model in models.items()}
        figures["samples"] = comparison.samples_figure(samples, first.image_shape)
        method = display_method(first.rbm) + (", shown as p(v | h) one sweep later" if first.image_shape else "")
    mixing = chains.mixing_records(ranking, mixing_steps)
    rows = [row for standing in ranking.standings for run in standing.contestant.finished for row in run.metrics]
    records = tables.ranking_records(ranking), tables.difference_records(ranking), mixing
    texts = tables.ranking_text(ranking), tables.difference_text(ranking), chains.mixing_text(mixing)
    return _Section(
        ranking,
        dict(zip(_TABLES, records, strict=True)),
        dict(zip(_TABLES, texts, strict=True)),
        {name: _saved(figure, folder / f"{name}{suffix}") for name, figure in figures.items()},
        method,
        any(row.get("reliable") is False for row in rows),
    )


def _heat_maps(rankings: list[Ranking[Run]], folder: Path) -> list[Path]:
    by_rows: dict[tuple, list[Ranking[Run]]] = {}
    for ranking in rankings:
        run = ranking.group.contestants[0].trials[0]
        by_rows.setdefault((run.summary["data_fingerprint"], run.split), []).append(ranking)
    paths = [
        _saved(comparison.heat_maps(same), folder / f"heat_map_{number}")
        for number, same in enumerate(by_rows.values(), 1)
    ]
    return [path for path in paths if path]


def _saved(figure: Figure | None, stem: Path) -> Path | None:
    if figure is None:
        return None
    save(figure, stem.with_suffix(".pdf"))
    return save(figure, stem.with_suffix(".png"))


def _tuning_text(study: Decisions | None) -> TextTable:
    def cell(trial: Json) -> str:
        score = trial["valid_log_likelihood"]
        return f"{trial['lr']:g}: " + ("diverged" if score is None else f"{score:.2f}" + "?" * (not trial["reliable"]))

    rows = [
        [key, f"{result['lr']:g}", *map(cell, result["trials"])]
        for key, result in (study.tuning if study else {}).items()
    ]
    return TextTable(["entry", "chosen lr", *["lr: score"] * (len(rows[0]) - 2 if rows else 0)], rows)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["inlined"] = lambda path: (
        f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"
    )
    return environment.get_template("report.html.j2")


def _print(sections: list[_Section], problems: list[tuple[str, str]], warnings: list[str]) -> None:
    for section in sections:
        say(f"\n{section.ranking.group.title}")
        print_table(section.tables["ranking"].columns, section.tables["ranking"].rows)
        say(section.ranking.verdict)
    for folder, problem in problems:
        say(f"{folder}: {problem}")
    for warning in warnings:
        say(f"Warning: {warning}")
