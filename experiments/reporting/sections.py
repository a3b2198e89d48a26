"""One group's part of a report: its verdict, tables and figures."""

import contextlib
import dataclasses
from pathlib import Path
from typing import cast

from matplotlib.figure import Figure

import rbmjax
from experiments.figures.style import save
from experiments.reporting import tables
from experiments.reporting.figures.samples import components_figure, images_figure
from experiments.reporting.figures.scores import curve_split, curves_figure, ranking_figure
from experiments.reporting.found_runs import Run, settings_of
from experiments.settings.configs import Json
from experiments.settings.keys import with_keys
from experiments.settings.objects import build_sampler
from rbmjax._core.descriptions import names_only_pytrees
from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.samples import Drawn, drawn_from, qualities
from rbmjax.comparison.tables import TextTable, leads_table, number, quality_table
from rbmjax.comparison.trials import Standing
from rbmjax.comparison.verdict import compute_used, run_warnings, verdict_lines
from rbmjax.data import Dataset
from rbmjax.diagnostics.quality import SAMPLES, Yardstick
from rbmjax.errors import InputError
from rbmjax.likelihood.evaluation import independent_log_likelihood

TABLES = ("ranking", "leads", "differences", "quality", "mixing")
_MIXING_CHAINS = 16
_SPEEDS = {"autocorrelation_time": ",.1f", "effective_samples_per_second": ",.0f", "effective_samples_per_sweep": ".2g"}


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

    @property
    def model(self) -> Path | None:
        """The run of the leader's median seed, unless that entry failed."""
        leader = self.ranking.leader
        return run.folder if (run := leader.median_trial) and not leader.failed else None

    @property
    def model_line(self) -> str:
        whose = "winner" if self.ranking.winner else "leader"
        return f"The {whose}'s model, from its median seed, is in {self.model}" if self.model else ""

    def summary(self) -> Json:
        ranking = self.ranking
        return (
            {"group": ranking.group.title, "winner": ranking.winner, "contenders": ranking.contender_labels}
            | {"model": self.model and str(self.model)}
            | {"verdict": " ".join(self.verdict), "outcome": ranking.outcome, "more_seeds": ranking.more_seeds}
            | {"baseline": ranking.group.baseline, "margin": ranking.margin, "equal_compute": compute_used(ranking)[1]}
        )


def build_section(
    ranking: Ranking[Run], pairs: tables.Pairs, data: Dataset | None, folder: Path, suffix: str, mixing_steps: int
) -> Section:
    models, leader = median_models(ranking), ranking.leader.label
    effort = settings_of(ranking.leader).ais.effort()
    drawn = {label: drawn_from(model.rbm, data, model.marginals, SAMPLES, effort) for label, model in models.items()}
    yardstick = Yardstick.on(data, ranking.group.split) if data and drawn else None
    quality = qualities(yardstick, drawn) if yardstick else {}
    mixing = []
    if leader in models and mixing_steps >= 8:
        mixing = mixing_records(ranking, models[leader], drawn[leader], mixing_steps)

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
        "mixing": (mixing, mixing_text(mixing)),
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


def median_models(ranking: Ranking[Run]) -> dict[str, rbmjax.SavedModel]:
    models = {}
    for standing in ranking.standings:
        with contextlib.suppress(InputError):
            if run := standing.median_trial:
                models[standing.label] = rbmjax.load_model(run.folder)
    return models


def mixing_records(ranking: Ranking[Run], model: rbmjax.SavedModel, drawn: Drawn, steps: int) -> list[Json]:
    """Each distinct kernel on one model, the leader's: mixing on different models would not compare."""
    kernels: dict[str, tuple[rbmjax.Kernel, list[Standing[Run]]]] = {}
    for standing in ranking.standings:
        with contextlib.suppress(InputError):  # A user's own class may not be importable here.
            if not names_only_pytrees(description := cast(Json, settings_of(standing).spec.sampler)):
                continue
            sampler = build_sampler(description)
            if kernel := sampler.markov_kernel or getattr(sampler, "kernel", None):
                kernels.setdefault(repr(kernel), (kernel, []))[1].append(standing)
    records, draws = [], drawn.rows if drawn.reliable else drawn.rows[:0]
    for kernel, users in kernels.values():
        kernel = kernel.with_ladder(model.ladder) if model.ladder else kernel
        audit = rbmjax.audit_mixing(
            kernel, model.rbm, chains=_MIXING_CHAINS, steps=steps, marginals=model.marginals, draws=draws
        )
        records.append(
            {"kernel": type(kernel).__name__, "entries": ", ".join(user.label for user in users)}
            | {key: getattr(audit, key) for key in ("r_hat", "mixed", *_SPEEDS)}
            | {"model": ranking.leader.label, "group": ranking.group.title}
        )
    return records


def mixing_text(records: list[Json]) -> TextTable:
    rows = []
    for record in records:
        r_hat = number(record["r_hat"], ".3f") + ("" if record["mixed"] else " (not mixed)")
        speeds = [number(record[key], style) for key, style in _SPEEDS.items()]
        rows.append([record["kernel"], record["entries"], r_hat, *speeds])
    return TextTable(
        ["kernel", "used by", "R-hat", "autocorrelation (steps)", "effective samples / s", "per sweep"], rows
    )
