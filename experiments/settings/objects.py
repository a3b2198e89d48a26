"""From `_target_` sections to library objects. Config objects go no further than this."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate
from pydantic import AfterValidator

import rbmjax
from experiments.settings.base import UnknownKeyError, absolute
from experiments.settings.configs import Json, options
from experiments.settings.keys import keys_under
from rbmjax.errors import InputError


def _target(section: str, values: Json) -> Callable:
    if "_target_" not in values:
        raise InputError(f"{section} needs a _target_: the import path of its class.")
    try:
        return get_object(values["_target_"])
    except (ImportError, ValueError) as error:
        cause = error.__cause__ or error
        raise InputError(f"Cannot import {values['_target_']} for {section} ({cause}). Is it on PYTHONPATH?") from error


def accepts(section: str, values: Json, key: str) -> bool:
    return key in inspect.signature(_target(section, values)).parameters


def _require_known_keys(section: str, values: Json) -> None:
    """Hydra would report these as a TypeError, with no word of the key that was meant."""
    parameters = inspect.signature(_target(section, values)).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for key, value in values.items():
        if key not in ("_target_", "name", *parameters) and not takes_any:
            raise UnknownKeyError(f"{section}.{key}")
        if isinstance(value, dict) and "_target_" in value:
            _require_known_keys(f"{section}.{key}", value)
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in values and not takes_any:
            raise InputError(f"{section}.{key}=... is required.")


def build(section: str, values: Json) -> Any:
    """Call a section's `_target_` with its other keys."""
    _require_known_keys(section, values)
    # Plain values go around Hydra, which would read ${...} in a path or a column's name.
    nested = {key: value for key, value in values.items() if key == "_target_" or isinstance(value, dict)}
    try:
        call = instantiate(nested, _convert_="all", _partial_=True)
    except InstantiationException as error:
        raise error.__cause__ or error from None
    return call(**{key: value for key, value in values.items() if key not in (*nested, "name")})


def build_sampler(values: Json, **top_level: int | None) -> rbmjax.Sampler:
    """The sampler, with the top-level `k` and `chains` that it has a use for."""
    given = {key: value for key, value in top_level.items() if value is not None and accepts("sampler", values, key)}
    sampler = build("sampler", values | given)
    if not isinstance(sampler, rbmjax.Sampler):
        raise InputError(
            f"sampler._target_ must be an rbmjax.Sampler, but {values['_target_']} is not. "
            "A kernel goes under `kernel:`, with `_target_: rbmjax.Persistent` above it."
        )
    return sampler


def names_only_pytrees(values: Json) -> bool:
    """Whether a stored section is safe to build. A folder from someone else could name any function."""
    target = _target("sampler", values)
    nested = (value for value in values.values() if isinstance(value, dict) and "_target_" in value)
    return isinstance(target, type) and issubclass(target, rbmjax.PyTree) and all(map(names_only_pytrees, nested))


def build_kernel(values: Json) -> rbmjax.Kernel:
    if (kernel := build_sampler(values).markov_kernel) is None:
        markov = [name for name, option in options("sampler").items() if build_sampler(option).markov_kernel]
        raise InputError(
            f"sampler={values['name']} estimates a gradient, and is no Markov kernel that could draw from a model. "
            f"These are: {', '.join(markov)}."
        )
    return kernel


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
