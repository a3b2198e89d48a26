"""From the `data` section to a data set."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

import rbmjax
from experiments.settings.base import absolute
from experiments.settings.configs import Json
from experiments.settings.keys import keys_under
from experiments.settings.objects import accepts, build
from rbmjax.errors import InputError


def _with_absolute_paths(data: Json) -> Json:
    def is_path(key: str, value: object) -> bool:
        is_weight_file = key == "row_weights" and value != "similarity" and Path(str(value)).expanduser().is_file()
        return bool(value) and (key.endswith("path") or is_weight_file)

    return {key: absolute(str(value)) if is_path(key, value) else value for key, value in data.items()}


DataSection = Annotated[Json, AfterValidator(_with_absolute_paths)]


def build_data(values: Json, model: rbmjax.SavedModel | None = None, kind: str = "auto") -> rbmjax.data.Dataset:
    """The data set, for this `kind` of visible unit. A file is read as the rows of `model` were, if there is one."""
    if values.get("_target_", "") is None:
        raise InputError("This command needs data, so data=none does not apply.")
    inherited: Json = {"columns": model.columns, "grey_range": model.grey_range} if model else {}
    units = inherited["visible_units"] = model.rbm.visible_units if model else kind
    if model and model.thresholds is not None and values.get("threshold") == "median":
        inherited["threshold"] = model.thresholds.tolist()
    values = values | {key: value for key, value in inherited.items() if accepts("data", values, key)}
    fraction = values.pop("valid_fraction", 0)
    if isinstance(fraction, bool) or not isinstance(fraction, int | float):
        raise InputError(f"data.valid_fraction must be a number, not {fraction!r}.")
    with keys_under("data"):
        dataset = build("data", values)
        dataset = dataset if units == "auto" else dataset.with_units(units)
        return dataset.with_validation(fraction) if fraction else dataset
