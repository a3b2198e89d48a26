"""The `score` command."""

import dataclasses
import functools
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
from experiments.runs.model_data import data_section, is_own_file, read_options, unmodelled_columns
from experiments.settings.base import AbsolutePath, AISSettings, Backend, Natural
from experiments.settings.configs import Json
from experiments.settings.data import DataSection, build_data
from experiments.settings.keys import keys_under
from experiments.settings.model_file import ReadsModel
from rbmjax._core.rows import row_blocks
from rbmjax.data.published import in_file_order
from rbmjax.data.readers import open_table
from rbmjax.data.row_names import named_rows, riding_columns
from rbmjax.errors import InputError
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.evaluation import log_z_for_scoring
from rbmjax.model import rows_for

_FILES = ("scores.npy", "scores.csv", "features.npy")
# What would split a file, or bring another in.
_WHOLE_FILE = {"test_fraction": 0, "valid_fraction": 0, "row_weights": None, "label_column": None}
_WHOLE_FILE |= dict.fromkeys(("test_path", "test_key", "valid_path", "valid_key"))


class ScoreSettings(ReadsModel):
    model: AbsolutePath
    data: DataSection
    ais: AISSettings
    seed: Natural
    backend: Backend


@dataclasses.dataclass(frozen=True)
class _Rows:
    """`names` starts with a header. It is empty if the rows have no names."""

    values: np.ndarray
    description: str
    names: Iterator[list[str]]


def main(values: Json) -> Json:
    settings = ScoreSettings.parse(values)
    model = settings.load(settings.model)
    settings = settings.model_copy(update={"data": data_section(settings.model, settings.data, settings.invocation)})
    if settings.data["_target_"] is None:
        raise InputError("score needs rows. Give data.path=FILE.")
    found = (_rows_of_file if is_own_file(settings.data) else _rows_of_set)(settings.data, model)
    rbm, rows = model.rbm, rows_for(model.rbm, found.values)
    say(f"Scoring {len(rows):,} rows: {found.description}.")

    output = Output("score", settings)
    output.require_not_input(settings.data.get("path"), _FILES)
    with output.claimed(*_FILES, is_resumable=True) as folder:
        effort = Effort(settings.ais.chains, settings.ais.max_steps, settings.progress)
        evaluation = log_z_for_scoring(rbm, rows, model.marginals, effort, settings.seed)
        scores = rbmjax.log_probability(rbm, rows, log_z=evaluation.log_z)
        write_blocks(folder / "scores.npy", [scores], len(rows))
        features = map(functools.partial(jax.jit(rbmjax.RBM.hidden_given), rbm), row_blocks(rows, max(rbm.W.shape)))
        write_blocks(folder / "features.npy", map(np.asarray, features), len(rows))
        _write_table(folder / "scores.csv", found.names, scores)

        results = {"data": found.description, "rows": len(rows), "mean_log_probability": float(scores.mean())}
        results |= log_z_keys(evaluation) | {"backend": announced_backend(settings.backend)}
        say_scores(results)
        say(f"Mean log-probability: {with_error(scores.mean(), results)} nats. Differences between rows are exact.")
        return output.finish(results | {"units": dict.fromkeys(("log_z", "mean_log_probability"), "nats")})


def _rows_of_file(section: Json, model: rbmjax.SavedModel) -> _Rows:
    has_words = model.rbm.visible_units.name == "categorical"
    with keys_under("data"):
        options = dataclasses.replace(read_options(section), has_words=has_words, keeps_text=True)
        table = open_table(section["path"], options)
    drop = unmodelled_columns(section) + ([section["row_weights"]] if str(section.get("row_weights")).isdigit() else [])
    drop += [name for name in riding_columns(table, model.columns) if name not in drop]
    data = build_data(section | _WHOLE_FILE | {"drop_columns": drop}, model)
    return _Rows(data.train, data.description.split("; test rows")[0], named_rows(table, drop))


def _rows_of_set(section: Json, model: rbmjax.SavedModel) -> _Rows:
    """A published set that is one table is scored whole. Of any other, it is the test rows."""
    data = build_data(section | {key: _WHOLE_FILE[key] for key in section.keys() & _WHOLE_FILE.keys()}, model)
    if (whole := in_file_order(section["_target_"].removeprefix("rbmjax.data."), data)) is not None:
        return _Rows(whole, f"all of {data.description.split('; ')[0]}", iter(()))
    return _Rows(data.test, f"the test rows of {data.description}", iter(()))


def _write_table(path: Path, names: Iterator[list[str]], scores: np.ndarray) -> None:
    if (header := next(names, None)) is None:
        header, names = ["row"], ([str(number)] for number in range(1, len(scores) + 1))
    lines = ([*name, float(score)] for name, score in zip(names, scores, strict=True))
    write_rows(path, itertools.chain([[*header, "log_probability"]], lines))
