"""What the report runs on finished models."""

import contextlib
from typing import cast

import rbmjax
from experiments.reporting.found_runs import Run, settings_of
from experiments.settings.configs import Json
from experiments.settings.objects import build_sampler
from rbmjax._core.descriptions import names_only_pytrees
from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.samples import Drawn
from rbmjax.comparison.standings import Standing
from rbmjax.comparison.tables import TextTable, number
from rbmjax.errors import InputError
from rbmjax.likelihood.effort import Effort

_MIXING_CHAINS = 16
_FIGURES = ("r_hat", "mixed", "autocorrelation_time", "effective_samples_per_second", "effective_samples_per_sweep")


def median_models(ranking: Ranking[Run]) -> dict[str, rbmjax.SavedModel]:
    models = {}
    for standing in ranking.standings:
        with contextlib.suppress(InputError):
            if run := standing.median_trial:
                models[standing.label] = rbmjax.load_model(run.folder)
    return models


def effort_of(ranking: Ranking[Run]) -> Effort:
    ais = settings_of(ranking.leader).ais
    return Effort(ais.chains, ais.max_steps)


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
            | {key: getattr(audit, key) for key in _FIGURES}
            | {"model": ranking.leader.label, "group": ranking.group.title}
        )
    return records


def mixing_text(records: list[Json]) -> TextTable:
    rows = []
    for record in records:
        r_hat = number(record["r_hat"], ".3f") + ("" if record["mixed"] else " (not mixed)")
        speeds = [number(record[key], style) for key, style in zip(_FIGURES[2:], (",.1f", ",.0f", ".2g"), strict=True)]
        rows.append([record["kernel"], record["entries"], r_hat, *speeds])
    return TextTable(
        ["kernel", "used by", "R-hat", "autocorrelation (steps)", "effective samples / s", "per sweep"], rows
    )
