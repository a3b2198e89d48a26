"""The `score` command."""

import dataclasses
import itertools
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

import rbmjax
from experiments.outputs.console import say, say_scores, with_error
from experiments.outputs.csv_files import write_rows
from experiments.outputs.folder import Output
from experiments.outputs.rows import write_blocks
from experiments.outputs.runtime import announced_backend
from experiments.outputs.summary import log_z_keys
from experiments.runs.model_data import AppliesModel, columns_of_file, is_own_file
from experiments.settings.base import AISSettings, Backend
from experiments.settings.configs import Json
from experiments.settings.data import build_data
from experiments.settings.keys import keys_under
from rbmjax._core.rows import has_gaps, row_blocks
from rbmjax.data.tables import FileColumns
from rbmjax.errors import InputError
from rbmjax.likelihood.evaluation import error_of_mean, errors_note, row_scores
from rbmjax.likelihood.kept import kept_or_estimated
from rbmjax.missing.conditionals import conditionals
from rbmjax.model import schema_of

_DRAWS = 8
_FILES = ("scores.npy", "scores.csv", "features.npy")


class ScoreSettings(AppliesModel):
    ais: AISSettings
    backend: Backend


@dataclasses.dataclass(frozen=True)
class _Rows:
    """`names` starts with a header. It is empty if the rows have no names."""

    values: np.ndarray
    description: str
    names: Iterator[list[str]]


def main(values: Json) -> Json:
    settings, model = ScoreSettings.parse(values).opened()
    if settings.data["_target_"] is None:
        raise InputError("score needs rows. Give data.path=FILE.")
    found = (_rows_of_file if is_own_file(settings.data) else _rows_of_set)(settings.data, model)
    rbm, rows = model.rbm, found.values
    say(f"Scoring {len(rows):,} rows: {found.description}.")

    output = Output("score", settings)
    output.require_not_input(settings.data.get("path"), _FILES)
    with output.claimed(*_FILES, is_resumable=True) as folder:
        effort = settings.ais.effort(settings.progress)
        evaluation = kept_or_estimated(rbm, rows, model.marginals, effort, settings.seed).evaluation
        scores, errors = row_scores(rbm, rows, evaluation.log_z)
        evaluation = dataclasses.replace(evaluation, missing_error=error_of_mean(errors))
        write_blocks(folder / "scores.npy", [scores], len(rows))
        write_blocks(folder / "features.npy", _features(model, rows, settings.seed), len(rows))
        _write_table(folder / "scores.csv", found.names, scores)

        results = {"data": found.description, "rows": len(rows), "mean_log_probability": float(scores.mean())}
        results |= log_z_keys(evaluation) | {"backend": announced_backend(settings.backend)}
        say_scores(results)
        note = errors_note(errors) or f"Differences between {'complete ' * bool(errors.any())}rows are exact."
        say(f"Mean log-probability: {with_error(scores.mean(), results)} nats. {note}")
        return output.finish(results | {"units": dict.fromkeys(("log_z", "mean_log_probability"), "nats")})


def _features(model: rbmjax.SavedModel, rows: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """The hidden units' means, a block at a time. They are averaged over a few draws of any missing cells."""
    rbm, hidden_given = model.rbm, jax.jit(rbmjax.RBM.hidden_given)
    draws = conditionals(rbm, rows, _DRAWS, marginals=model.marginals, seed=seed).draws if has_gaps(rows) else [rows]
    for blocks in zip(*(row_blocks(draw, max(rbm.W.shape)) for draw in draws), strict=True):
        yield np.mean([hidden_given(rbm, block) for block in blocks], axis=0)


def _rows_of_file(section: Json, model: rbmjax.SavedModel) -> _Rows:
    schema = schema_of(model.rbm)
    columns = columns_of_file(section, schema)
    with keys_under("data"):
        rows = schema.replace(coding=schema.coding.settled(columns)).rows_of(columns, section["seed"])
    return _Rows(rows, columns.describe(), _names(columns))


def _names(columns: FileColumns) -> Iterator[list[str]]:
    """What a file calls its rows: the names of its sequences, or the cells that are not modelled."""
    table = columns.table
    if table.sequence_names:
        yield from ([name] for name in ("name", *table.sequence_names))
    elif places := sorted(set(range(table.width)) - {*columns.places, *table.empty_columns}):
        unnamed = ["name"] if len(places) == 1 else [f"column {place + 1}" for place in places]
        yield [(table.names and table.names[place]) or name for place, name in zip(places, unnamed, strict=True)]
        yield from ([str(cells[place]) for place in places] for row, cells in columns.lines() if row is not None)


def _rows_of_set(section: Json, model: rbmjax.SavedModel) -> _Rows:
    """A published set that is one table is scored whole. Of any other, it is the test rows."""
    data = build_data(section | {"valid_fraction": 0} | dict.fromkeys(section.keys() & {"row_weights"}), model)
    if (held := data.test_places) is None:
        return _Rows(data.test, f"the test rows of {data.description}", iter(()))
    whole = np.insert(data.train, held - np.arange(len(held)), data.test, axis=0)
    return _Rows(np.asarray(whole), f"all of {data.description.split('; ')[0]}", iter(()))


def _write_table(path: Path, names: Iterator[list[str]], scores: np.ndarray) -> None:
    if (header := next(names, None)) is None:
        header, names = ["row"], ([str(number)] for number in range(1, len(scores) + 1))
    lines = ([*name, float(score)] for name, score in zip(names, scores, strict=True))
    write_rows(path, itertools.chain([[*header, "log_probability"]], lines))
