"""Putting a report together: figures, tables, the page, and the ranking in the terminal."""

import base64
import dataclasses
import shlex
from importlib import metadata
from pathlib import Path

import jinja2

from experiments.outputs.console import print_table, say
from experiments.outputs.csv_files import write_csv
from experiments.outputs.study import StudyRecord
from experiments.reporting import tables
from experiments.reporting.figures.heat_maps import heat_maps
from experiments.reporting.found_runs import Run, data_of, find_runs, group_runs
from experiments.reporting.latex import paper_table, write_latex
from experiments.reporting.sections import TABLES, Section, build_section, saved
from experiments.settings.configs import Json
from rbmjax.comparison.ranking import Ranking, all_differences, rank
from rbmjax.comparison.tables import TextTable
from rbmjax.data import Dataset
from rbmjax.errors import InputError
from rbmjax.io.storage import write_text

REPORT_FILES = ("report.html", "runs.csv", "figures", "tables")


@dataclasses.dataclass(frozen=True)
class Report:
    summary: Json
    figures: list[Path]


def build_report(
    root: Path,
    out: Path,
    mixing_steps: int,
    margin: float | None = None,
    data: Dataset | None = None,
    rankings: list[Ranking[Run]] | None = None,
) -> Report:
    """A study hands in its `data` and its `rankings`. Else the runs that lie in `root` are ranked."""
    study = StudyRecord.read(root)
    runs, problems = find_runs(root, study)
    if not runs and not problems:
        raise InputError(f"{root} holds no runs: no folder in it has a config.yaml.")
    data_sets = data_of(runs, data)
    margin = study.margin if study and margin is None else margin
    rankings = rankings or rank(group_runs(runs, study, data_sets), margin, bool(study and study.is_sequential))
    sections = []
    for number, (ranking, pairs) in enumerate(zip(rankings, all_differences(rankings), strict=True), 1):
        rows = data_sets.get(ranking.leader.contestant.trials[0].summary["data_fingerprint"])
        suffix = f"_{number}" if len(rankings) > 1 else ""
        sections.append(build_section(ranking, pairs, rows, out / "figures", suffix, mixing_steps))
    maps = _heat_maps(rankings, out / "figures")
    warnings = [warning for section in sections for warning in section.warnings]
    tuning = study.tuning if study else {}
    warnings += [f"Tuning {key}: {tuned.warning}." for key, tuned in tuning.items() if tuned.warning]

    write_csv(out / "runs.csv", tables.run_records(root, runs, problems))
    records = _write_tables(sections, out / "tables")
    page = _template().render(
        sections=sections,
        heat_maps=maps,
        warnings=warnings,
        study=study,
        tuning=tables.tuning_text(study),
        problems=TextTable(["folder", "problem"], [list(problem) for problem in problems]),
        command=(study and study.command) or shlex.join(["python", "-m", "experiments.report", f"runs={root}"]),
        version=metadata.version("rbmjax"),
    )
    write_text(out / "report.html", page.lstrip())
    _print(sections, problems, warnings)
    say(f"Open {out / 'report.html'}")

    summary: Json = _verdicts(sections) | records | {"warnings": warnings}
    summary["tuning"] = {key: dataclasses.asdict(tuned) for key, tuned in tuning.items()}
    summary["problems"] = [{"folder": folder, "problem": problem} for folder, problem in problems]
    return Report(summary, [path for section in sections for path in section.figures.values() if path] + maps)


def _verdicts(sections: list[Section]) -> Json:
    """With several groups, no one entry wins them all, and `groups` has the answers."""
    groups = [section.summary() for section in sections]
    only = groups[0] if len(groups) == 1 else {}
    baselines = {group["baseline"] for group in groups}
    return {
        "verdict": " ".join(group["verdict"] for group in groups),
        "winner": only.get("winner"),
        "model": only.get("model"),
        "contenders": list(dict.fromkeys(label for group in groups for label in group["contenders"])),
        "baseline": baselines.pop() if len(baselines) == 1 else None,
        "groups": groups,
    }


def _write_tables(sections: list[Section], folder: Path) -> dict[str, list[Json]]:
    records = {name: [record for section in sections for record in section.records[name]] for name in TABLES}
    folder.mkdir(exist_ok=True)
    for name in (name for name in TABLES if records[name]):
        write_csv(folder / f"{name}.csv", records[name])
        texts = {
            s.ranking.group.title: paper_table(s.ranking) if name == "ranking" else s.tables[name] for s in sections
        }
        write_latex(folder / f"{name}.tex", texts)
    return records


def _heat_maps(rankings: list[Ranking[Run]], folder: Path) -> list[Path]:
    by_rows: dict[tuple, list[Ranking[Run]]] = {}
    for ranking in rankings:
        run = ranking.group.contestants[0].trials[0]
        by_rows.setdefault((run.summary["data_fingerprint"], run.split), []).append(ranking)
    paths = [saved(heat_maps(same), folder / f"heat_map_{number}") for number, same in enumerate(by_rows.values(), 1)]
    return [path for path in paths if path]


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


def _print(sections: list[Section], problems: list[tuple[str, str]], warnings: list[str]) -> None:
    for section in sections:
        say("\n".join(["", *section.verdict, "", section.ranking.group.title]))
        print_table(section.tables["ranking"].columns, section.tables["ranking"].rows)
        if section.model:
            say(section.model_line)
    for folder, problem in problems:
        say(f"{folder}: {problem}")
    for warning in warnings:
        say(f"Warning: {warning}")
