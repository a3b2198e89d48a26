"""One group's part of a report: its verdict, tables and figures."""

import dataclasses
from pathlib import Path

from matplotlib.figure import Figure

from experiments.figures.style import save
from experiments.reporting import chains, tables
from experiments.reporting.figures.curves import curve_split, curves_figure
from experiments.reporting.figures.ranking import ranking_figure
from experiments.reporting.figures.samples import components_figure, images_figure
from experiments.reporting.found_runs import Run
from experiments.settings.configs import Json
from experiments.settings.keys import with_keys
from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.samples import Drawn, drawn_from, qualities
from rbmjax.comparison.tables import TextTable, leads_table, quality_table
from rbmjax.comparison.verdict import compute_used, run_warnings, verdict_lines
from rbmjax.data import Dataset
from rbmjax.diagnostics.quality import SAMPLES, Yardstick
from rbmjax.likelihood.evaluation import independent_log_likelihood

TABLES = ("ranking", "leads", "differences", "quality", "mixing")


@dataclasses.dataclass(frozen=True)
class Section:
    ranking: Ranking[Run]
    records: dict[str, list[Json]]
    tables: dict[str, TextTable]
    figures: dict[str, Path | None]
    # The entries whose samples rest on an unreliable estimate.
    doubtful_samples: list[str]

    @property
    def verdict(self) -> list[str]:
        return [with_keys(line, "compare") for line in verdict_lines(self.ranking)]

    @property
    def compute(self) -> str:
        return compute_used(self.ranking)[0]

    @property
    def warnings(self) -> list[str]:
        used, is_equal = compute_used(self.ranking)
        return [*([] if is_equal else [f"{self.ranking.group.title}: {used}"]), *map(str, run_warnings(self.ranking))]

    @property
    def has_doubtful_curves(self) -> bool:
        runs = (run for standing in self.ranking.standings for run in standing.contestant.finished)
        return any(row.get("reliable") is False for run in runs for row in run.metrics)

    def summary(self) -> Json:
        ranking = self.ranking
        return (
            {"group": ranking.group.title, "winner": ranking.winner, "contenders": ranking.contender_labels}
            | {"verdict": " ".join(self.verdict), "outcome": ranking.outcome, "more_seeds": ranking.more_seeds}
            | {"baseline": ranking.group.baseline, "margin": ranking.margin, "equal_compute": compute_used(ranking)[1]}
        )


def build_section(
    ranking: Ranking[Run], pairs: tables.Pairs, data: Dataset | None, folder: Path, suffix: str, mixing_steps: int
) -> Section:
    models, effort, leader = chains.median_models(ranking), chains.effort_of(ranking), ranking.leader.label
    drawn: dict[str, Drawn] = {
        label: drawn_from(model.rbm, data, model.marginals, SAMPLES, effort) for label, model in models.items()
    }
    yardstick = Yardstick.on(data, ranking.group.split) if data and drawn else None
    quality = qualities(yardstick, drawn) if yardstick else {}
    mixing = []
    if leader in models and mixing_steps >= 8:
        mixing = chains.mixing_records(ranking, models[leader], drawn[leader], mixing_steps)

    split = curve_split(ranking)
    baseline = ranking.group.baseline if split == ranking.group.split else None
    if data and split and baseline is None:
        baseline = independent_log_likelihood(data, split)
    figures = {"ranking": ranking_figure(ranking), "curves": curves_figure(ranking, baseline), "samples": None}
    if shape := next((model.image_shape for model in models.values()), None):
        figures["samples"] = images_figure(models, drawn, yardstick, shape)
    elif yardstick:
        figures["samples"] = components_figure(ranking, drawn, yardstick)
    quality_records = [{"label": label} | vars(own) | {"group": ranking.group.title} for label, own in quality.items()]
    contents = {
        "ranking": (tables.ranking_records(ranking), tables.ranking_text(ranking)),
        "leads": (tables.lead_records(ranking), leads_table(ranking)),
        "differences": (tables.difference_records(ranking, pairs), tables.difference_text(ranking, pairs)),
        "quality": (quality_records, quality_table(quality)),
        "mixing": (mixing, chains.mixing_text(mixing)),
    }
    return Section(
        ranking,
        {name: records for name, (records, _) in contents.items()},
        {name: text for name, (_, text) in contents.items()},
        {name: saved(figure, folder / f"{name}{suffix}") for name, figure in figures.items()},
        [label for label, own in drawn.items() if not own.reliable],
    )


def saved(figure: Figure | None, stem: Path) -> Path | None:
    if figure is None:
        return None
    save(figure, stem.with_suffix(".pdf"), dpi=300)
    return save(figure, stem.with_suffix(".png"), dpi=130)
