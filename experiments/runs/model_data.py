"""The rows that a command applies a saved model to."""

import contextlib
import dataclasses
import math
import warnings
from pathlib import Path
from typing import Self

import numpy as np

import rbmjax
from experiments.outputs.console import say
from experiments.outputs.summary import read_summary
from experiments.runs.folder import RunFolder
from experiments.settings.base import AbsolutePath, Invocation
from experiments.settings.configs import Json, options
from experiments.settings.data import DataSection, build_data
from experiments.settings.keys import keys_under
from experiments.settings.model_file import ReadsModel
from rbmjax._core.settings import Whole
from rbmjax.data import Dataset
from rbmjax.data.readers.table import ReadOptions
from rbmjax.data.splits import overlap_note
from rbmjax.data.tables import FileColumns, columns_for, kept_places, opened, places_of
from rbmjax.errors import InputError
from rbmjax.model import schema_of
from rbmjax.schema.schema import Schema

# The keys that say how a file was saved, and those that say which of its rows a run held out.
_FORM = ("key", "header", "delimiter", "skip_rows", "row_axis", "max_cells", "encoding", "decimal", "missing")
_SPLIT = ["test_fraction", "valid_fraction", "valid_path", "valid_key", "train_on_valid"]
_SPLIT += ["seed", "split", "groups", "row_weights"]


class AppliesModel(ReadsModel):
    model: AbsolutePath
    data: DataSection
    seed: Whole

    def opened(self) -> tuple[Self, rbmjax.SavedModel]:
        """These settings with their data settled, and the model with the schema that they ask for."""
        model, section = self.load(self.model), data_section(self.model, self.data, self.invocation)
        schema = schema_of(model.rbm)
        # Models before version 3 left these settings to their run folder.
        if is_own_file(stored := _stored_data(self.model)):
            dropped = [int(own) if str(own).isdigit() else own for own in _unmodelled(stored)]
            schema = _asking(schema, stored).replace(header=stored["header"], dropped=schema.dropped or dropped)
        rbm = model.rbm.with_schema(_asking(schema, section) if is_own_file(section) else schema)
        return self.model_copy(update={"data": section}), dataclasses.replace(model, rbm=rbm)


def data_section(path: str, section: Json, invocation: Invocation) -> Json:
    """The data that was typed or, if none was, that of the model's own run."""
    if names_data(invocation) or not (stored := _stored_data(path)):
        return section
    # A folder from someone else could name any function.
    if stored.get("_target_") not in [option["_target_"] for option in options("data").values()]:
        raise InputError(f"The run of {path} names a data loader of its own, which is not run unasked. Give data=.")
    return stored


def names_data(invocation: Invocation) -> bool:
    return any(override.lstrip("+").startswith("data") for override in invocation.typed)


def own_data(model: rbmjax.SavedModel, path: str) -> Dataset | None:
    """That of the model's run, if it can still be read. It helps to find modes, and nothing needs it."""
    with contextlib.suppress(InputError), warnings.catch_warnings(action="ignore"):
        if section := data_section(path, {}, Invocation()):
            return build_data(section, model)
    return None


def own_training_rows(model: rbmjax.SavedModel, path: str) -> np.ndarray | None:
    return data.train if (data := own_data(model, path)) else None


def data_for(model: rbmjax.SavedModel, path: str, section: Json, invocation: Invocation) -> Dataset | None:
    """A lone file is used whole, unless it holds the very rows that the model's run split."""
    if section["_target_"] is None:
        return None
    if not _is_lone_file(section) or (invocation.sets("data.test_fraction") and section["test_fraction"]):
        return build_data(section, model)
    stored = _stored_data(path)
    if (run := run_folder_of(path)) and _is_lone_file(stored) and not invocation.sets("data.test_fraction"):
        copied = stored | {"path": section["path"], "key": section["key"] or stored["key"]}
        converted = section | {key: stored[key] for key in _SPLIT if key in stored}
        for attempt in (copied, converted)[: 1 + (copied != converted)]:
            with contextlib.suppress(InputError), warnings.catch_warnings(action="ignore"):
                if (data := build_data(attempt, model)).fingerprint == read_summary(run.path).get("data_fingerprint"):
                    return data
    whole = build_data(section | {"test_fraction": 0, "valid_fraction": 0}, model)
    train = own_training_rows(model, path) if is_own_file(stored) else None
    is_same = all(section[key] == stored.get(key) for key in ("path", "key"))
    if is_same or (train is not None and overlap_note(train, whole.test)):
        say(f"Warning: every row of {section['path']} is used, and the model was trained on some of them.")
    return dataclasses.replace(whole, description=whole.description.replace("test rows = training rows", "every row"))


def columns_of_file(
    section: Json, schema: Schema, keeps_empty_rows: bool = False, blank: int | None = None
) -> FileColumns:
    """The model's columns in every row of a file. Other columns, such as ids, ride along in its lines.

    The file need not have the column that is to be `blank`, and that one is not read.
    """
    form: Json = {key: section.get(key) for key in _FORM} | {"key": section["key"] and str(section["key"])}
    with keys_under("data"):
        table = opened(section["path"], ReadOptions(**form, keeps_empty_rows=keeps_empty_rows, keeps_text=True), schema)
        dropped = [place for own in _unmodelled(section) for place in places_of(table, own, "drop_columns")]
        lacks_it = blank is not None and schema.lacks(blank, table.names, len(kept_places(table, dropped)))
        schema = schema.without(blank) if blank is not None and lacks_it else schema
        if table.names and schema.names and set(schema.names) <= set(table.names):
            dropped += [place for place, name in enumerate(table.names) if name and name not in schema.names]
        columns = columns_for(schema, table, dropped, unread=None if lacks_it else blank)
        return columns if blank is None else columns.with_blank(blank)


def image_shape_of(model: rbmjax.SavedModel) -> tuple[int, int] | None:
    """A model from elsewhere says nothing of its data. A large, square number of units is probably an image."""
    side = math.isqrt(model.rbm.visible)
    is_guessable = model.rbm.is_binary and model.marginals is None and side >= 8 and side**2 == model.rbm.visible
    return model.image_shape or ((side, side) if is_guessable else None)


def is_own_file(section: Json) -> bool:
    return section.get("_target_") == "rbmjax.data.from_file"


def run_folder_of(path: str) -> RunFolder | None:
    model = Path(path)
    is_earlier = model.parent.name in ("snapshots", "draws")
    folder = model if model.is_dir() else model.parents[is_earlier]
    is_run_model = model.is_dir() or model.name == "model.npz" or is_earlier
    is_run = (folder / "config.yaml").exists() and (folder / "metrics.jsonl").exists()
    return RunFolder(folder) if is_run_model and is_run else None


def _stored_data(path: str) -> Json:
    return run.read_config().data if (run := run_folder_of(path)) else {}


def _is_lone_file(section: Json) -> bool:
    return "test_fraction" in section and not (section["test_path"] or section["test_key"])


def _asking(schema: Schema, section: Json) -> Schema:
    with keys_under("data"):
        return schema.asking(*map(section.get, ("binarize", "threshold", "packed", "alphabet")))


def _unmodelled(section: Json) -> list[str | int]:
    dropped, weights = section["drop_columns"] or [], section.get("row_weights")
    others = section.get("label_column"), section.get("groups"), str(weights).isdigit() and weights
    return [*(dropped if isinstance(dropped, list) else [dropped]), *filter(None, others)]
