"""The rows that a command applies a saved model to."""

import contextlib
import dataclasses
import math
from pathlib import Path

import numpy as np

import rbmjax
from experiments.outputs.console import say
from experiments.outputs.summary import read_summary
from experiments.runs.folder import RunFolder
from experiments.settings.base import Invocation
from experiments.settings.configs import Json, options
from experiments.settings.data import build_data
from rbmjax.data import Dataset
from rbmjax.data.readers.table import ReadOptions
from rbmjax.errors import InputError
from rbmjax.model import rows_for


def data_section(path: str, section: Json, invocation: Invocation) -> Json:
    """The data that was typed or, if none was, that of the model's own run."""
    run = _run_folder_of(Path(path))
    if run is None or any(override.lstrip("+").startswith("data") for override in invocation.typed):
        return section
    stored = run.read_config().data
    # A folder from someone else could name any function.
    if stored.get("_target_") not in [option["_target_"] for option in options("data").values()]:
        raise InputError(f"{run.config} names a data loader of its own, which is not run unasked. Give data=.")
    return stored


def own_training_rows(model: rbmjax.SavedModel, path: str) -> np.ndarray | None:
    """The rows of the model's run, if they can still be read. They help to find modes, and nothing needs them."""
    with contextlib.suppress(InputError):
        if section := data_section(path, {}, Invocation()):
            return rows_for(model.rbm, build_data(section, model).train)
    return None


def _run_folder_of(model: Path) -> RunFolder | None:
    is_earlier = model.parent.name in ("snapshots", "draws")
    folder = model if model.is_dir() else model.parents[is_earlier]
    is_run_model = model.is_dir() or model.name == "model.npz" or is_earlier
    return (
        RunFolder(folder)
        if is_run_model and (folder / "config.yaml").exists() and (folder / "metrics.jsonl").exists()
        else None
    )


def data_for(model: rbmjax.SavedModel, path: str, section: Json, invocation: Invocation) -> Dataset | None:
    """A lone file is used whole, unless it is the very file that the model's run split."""
    run = _run_folder_of(Path(path))
    if section["_target_"] is None:
        return None
    if not _is_lone_file(section) or invocation.sets("data.test_fraction"):
        return build_data(section, model)
    whole = build_data(section | {"test_fraction": 0, "valid_fraction": 0}, model)
    if run and _is_lone_file(stored := run.read_config().data) and len(whole.test) > 2:
        split = {key: stored[key] for key in ("test_fraction", "valid_fraction", "valid_path", "valid_key", "seed")}
        as_trained = build_data(section | split, model)
        if as_trained.fingerprint == read_summary(run.path).get("data_fingerprint"):
            return as_trained
        if section["path"] == stored["path"]:
            say(f"Warning: {section['path']} has changed since training. All its rows are used, training rows too.")
    return dataclasses.replace(whole, description=whole.description.replace("test rows = training rows", "every row"))


def _is_lone_file(section: Json) -> bool:
    return "test_fraction" in section and not (section["test_path"] or section["test_key"])


def image_shape_of(model: rbmjax.SavedModel) -> tuple[int, int] | None:
    """A model from elsewhere says nothing of its data. A large, square number of units is probably an image."""
    side = math.isqrt(model.rbm.visible)
    is_guessable = model.rbm.is_binary and model.marginals is None and side >= 8 and side**2 == model.rbm.visible
    return model.image_shape or ((side, side) if is_guessable else None)


def is_own_file(section: Json) -> bool:
    return section.get("_target_") == "rbmjax.data.from_file"


def read_options(section: Json) -> ReadOptions:
    keys = ("header", "delimiter", "skip_rows", "row_axis", "max_cells", "encoding")
    return ReadOptions(section["key"] and str(section["key"]), **{key: section[key] for key in keys if key in section})


def unmodelled_columns(section: Json) -> list[str | int]:
    dropped = section["drop_columns"] or []
    return [*(dropped if isinstance(dropped, list) else [dropped]), *filter(None, [section.get("label_column")])]
