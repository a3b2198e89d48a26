"""What the report runs on finished models: samples, and each kernel's mixing."""

import contextlib

import numpy as np

import rbmjax
from experiments.reporting.tables import Record, TextTable, number
from experiments.reporting.verdict import Ranking, Standing
from experiments.settings.objects import build_sampler, names_only_pytrees
from rbmjax.errors import InputError
from rbmjax.likelihood.display import display_samples
from rbmjax.likelihood.proxies import reconstructions

_SAMPLES = 25
_MIXING_CHAINS = 16


def median_model(standing: Standing) -> rbmjax.SavedModel | None:
    """The model of the middle seed, so that nothing is cherry-picked."""
    runs = sorted(standing.contestant.finished, key=lambda run: run.score or 0)
    with contextlib.suppress(InputError, IndexError):
        return rbmjax.load_model(runs[(len(runs) - 1) // 2].folder)
    return None


def sample_rows(model: rbmjax.SavedModel) -> np.ndarray:
    rows = display_samples(model.rbm, model.marginals, _SAMPLES, seed=0)
    return np.asarray(reconstructions(model.rbm, rows)) if model.image_shape else rows


def mixing_records(ranking: Ranking, steps: int) -> list[Record]:
    """Each distinct kernel on one model, the leader's: mixing on different models would not compare."""
    model = median_model(ranking.standings[0])
    if model is None or steps < 8:
        return []
    kernels: dict[str, tuple[rbmjax.Kernel, list[Standing]]] = {}
    for standing in ranking.standings:
        with contextlib.suppress(InputError):  # A user's own class may not be importable here.
            if not names_only_pytrees(standing.contestant.settings.sampler):
                continue
            sampler = build_sampler(standing.contestant.settings.sampler)
            if kernel := sampler.markov_kernel or getattr(sampler, "kernel", None):
                kernels.setdefault(repr(kernel), (kernel, []))[1].append(standing)
    records = []
    for kernel, users in kernels.values():
        kernel = kernel.with_ladder(model.ladder) if model.ladder else kernel
        audit = rbmjax.audit_mixing(kernel, model.rbm, chains=_MIXING_CHAINS, steps=steps, marginals=model.marginals)
        figures = (
            "r_hat",
            "mixed",
            "autocorrelation_time",
            "effective_samples_per_second",
            "effective_samples_per_sweep",
        )
        records.append(
            {"kernel": type(kernel).__name__, "entries": ", ".join(user.label for user in users)}
            | {key: getattr(audit, key) for key in figures}
            | {"model": ranking.standings[0].label, "group": ranking.group.title}
        )
    return records


def mixing_text(records: list[Record]) -> TextTable:
    rows = [
        [
            *(
                record["kernel"],
                record["entries"],
                number(record["r_hat"], ".3f") + ("" if record["mixed"] else " (not mixed)"),
            ),
            *(number(record["autocorrelation_time"], ",.1f"), number(record["effective_samples_per_second"], ",.0f")),
            number(record["effective_samples_per_sweep"], ".2g"),
        ]
        for record in records
    ]
    return TextTable(
        ["kernel", "used by", "R-hat", "autocorrelation (steps)", "effective samples / s", "per sweep"], rows
    )
