"""What the report runs on finished models: samples, and each kernel's mixing."""

import contextlib

import numpy as np

import rbmjax
from experiments.reporting.found_runs import Run, settings_of
from experiments.reporting.tables import TextTable, number
from experiments.settings.configs import Json
from experiments.settings.objects import build_sampler, names_only_pytrees
from rbmjax.comparison.ranking import Ranking, Standing
from rbmjax.diagnostics.mixing import reference_draws
from rbmjax.errors import InputError
from rbmjax.likelihood.display import display_samples
from rbmjax.likelihood.proxies import reconstructions

_SAMPLES = 25
_MIXING_CHAINS = 16
_FIGURES = ("r_hat", "mixed", "autocorrelation_time", "effective_samples_per_second", "effective_samples_per_sweep")


def median_model(standing: Standing[Run]) -> rbmjax.SavedModel | None:
    """The model of the middle seed, so that nothing is cherry-picked."""
    runs = sorted(standing.contestant.finished, key=lambda run: run.score or 0)
    with contextlib.suppress(InputError, IndexError):
        return rbmjax.load_model(runs[(len(runs) - 1) // 2].folder)
    return None


def sample_rows(model: rbmjax.SavedModel) -> np.ndarray:
    rows = display_samples(model.rbm, model.marginals, _SAMPLES, seed=0)
    return np.asarray(reconstructions(model.rbm, rows)) if model.image_shape else rows


def mixing_records(ranking: Ranking[Run], steps: int) -> list[Json]:
    """Each distinct kernel on one model, the leader's: mixing on different models would not compare."""
    model = median_model(ranking.standings[0])
    if model is None or steps < 8:
        return []
    kernels: dict[str, tuple[rbmjax.Kernel, list[Standing[Run]]]] = {}
    for standing in ranking.standings:
        with contextlib.suppress(InputError):  # A user's own class may not be importable here.
            if not names_only_pytrees(settings_of(standing).sampler):
                continue
            sampler = build_sampler(settings_of(standing).sampler)
            if kernel := sampler.markov_kernel or getattr(sampler, "kernel", None):
                kernels.setdefault(repr(kernel), (kernel, []))[1].append(standing)
    records, draws = [], reference_draws(model.rbm, None, model.marginals, seed=0)
    for kernel, users in kernels.values():
        kernel = kernel.with_ladder(model.ladder) if model.ladder else kernel
        audit = rbmjax.audit_mixing(
            kernel, model.rbm, chains=_MIXING_CHAINS, steps=steps, marginals=model.marginals, draws=draws
        )
        records.append(
            {"kernel": type(kernel).__name__, "entries": ", ".join(user.label for user in users)}
            | {key: getattr(audit, key) for key in _FIGURES}
            | {"model": ranking.standings[0].label, "group": ranking.group.title}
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
