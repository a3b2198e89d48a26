"""From the `data` section to a data set."""

import dataclasses
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

import rbmjax
from experiments.settings.base import absolute
from experiments.settings.configs import Json
from experiments.settings.keys import keys_under
from rbmjax._core.descriptions import accepts, built
from rbmjax.data.rejoining import with_validation_in_training
from rbmjax.errors import InputError

_QUOTED = r"""'[^']*'\s*|"[^"]*"\s*"""
_PAIR = rf"\s*({_QUOTED}|[^:,]+):\s*({_QUOTED}|[^,]+)(?:,|$)"


def _with_absolute_paths(data: Json) -> Json:
    def is_path(key: str, value: object) -> bool:
        is_weight_file = key == "row_weights" and value != "similarity" and Path(str(value)).expanduser().is_file()
        return bool(value) and (key.endswith("path") or is_weight_file)

    return {key: absolute(str(value)) if is_path(key, value) else value for key, value in data.items()}


DataSection = Annotated[Json, AfterValidator(_with_absolute_paths)]


def pairs_of(key: str, value: str | Json) -> Json:
    """A setting such as {zip:categorical,age:numeric}. It stays text, since Hydra's grammar refuses many names."""
    if not isinstance(value, str):
        return value
    text = value.strip().removeprefix("{").removesuffix("}")
    if not re.fullmatch(f"({_PAIR})*", text):
        raise InputError(f"{key} must be written {{column:value,column:value}}, not {value}. Put it all in quotes.")
    return {_unquoted(name): _unquoted(own) for name, own in re.findall(_PAIR, text)}


def _unquoted(text: str) -> str:
    return re.sub(r"""^(['"])(.*)\1$""", r"\2", text.strip())


def build_data(values: Json, model: rbmjax.SavedModel | None = None, kind: str = "auto") -> rbmjax.data.Dataset:
    """The data set, for this `kind` of visible unit or, if there is a `model`, encoded by its schema."""
    if values.get("_target_", "") is None:
        raise InputError("This command needs data, so data=none does not apply.")
    values, schema = dict(values), model.rbm.schema if model else None
    fraction, split = values.pop("valid_fraction", 0), values.pop("split", "auto")
    if (rejoins := values.pop("train_on_valid", None)) is not None and not isinstance(rejoins, bool):
        raise InputError(f"data.train_on_valid must be true or false, not {rejoins!r}.")
    if isinstance(fraction, bool) or not isinstance(fraction, int | float):
        raise InputError(f"data.valid_fraction must be a number, not {fraction!r}.")
    if values.get("kinds") is not None:
        values["kinds"] = pairs_of("data.kinds", values["kinds"])
    offered = {"schema": schema, "visible_units": kind, "split": split}
    values |= {key: value for key, value in offered.items() if accepts("data", values, key)}
    with keys_under("data"):
        dataset = dataclasses.replace(built("data", values), split=split)
        if "schema" not in values and (schema or kind != "auto"):
            dataset = dataset.encoded_by(schema or kind)
        dataset = dataset.with_validation(fraction) if fraction else dataset
        return with_validation_in_training(dataset) if rejoins else dataset
