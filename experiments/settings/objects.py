"""From `_target_` sections to library objects. Config objects go no further than this."""

import inspect
from typing import Annotated, Any

from hydra.utils import get_object
from pydantic import AfterValidator

import rbmjax
from experiments.cli.configs import options
from experiments.settings.base import UnknownKeyError, absolute
from rbmjax.errors import InputError


def _target(section: str, values: dict[str, Any]) -> Any:
    if "_target_" not in values:
        raise InputError(f"{section} needs a _target_: the import path of its class.")
    try:
        return get_object(values["_target_"])
    except (ImportError, ValueError) as error:
        cause = error.__cause__ or error
        raise InputError(f"Cannot import {values['_target_']} for {section} ({cause}). Is it on PYTHONPATH?") from error


def accepts(section: str, values: dict[str, Any], key: str) -> bool:
    return key in inspect.signature(_target(section, values)).parameters


def build(section: str, values: dict[str, Any]) -> Any:
    """Call a section's `_target_` with its other keys, building nested sections first."""
    target = _target(section, values)
    arguments = {
        key: build(f"{section}.{key}", value) if isinstance(value, dict) and "_target_" in value else value
        for key, value in values.items()
        if key not in ("_target_", "name")
    }
    signature = inspect.signature(target)
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values()):
        for key in arguments.keys() - signature.parameters.keys():
            raise UnknownKeyError(f"{section}.{key}")
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(f"{section}: {error}.") from None
    return target(**arguments)


def build_sampler(values: dict[str, Any], **top_level: int | None) -> rbmjax.Sampler:
    """The sampler, with the top-level `k` and `chains` that it has a use for."""
    given = {key: value for key, value in top_level.items() if value is not None and accepts("sampler", values, key)}
    sampler = build("sampler", values | given)
    if not isinstance(sampler, rbmjax.Sampler):
        raise InputError(
            f"sampler._target_ must be an rbmjax.Sampler, but {values['_target_']} is not. "
            "A kernel goes under `kernel:`, with `_target_: rbmjax.Persistent` above it."
        )
    return sampler


def names_only_pytrees(values: dict[str, Any]) -> bool:
    """Whether a stored section is safe to build. A folder from someone else could name any function."""
    target = _target("sampler", values)
    nested = (value for value in values.values() if isinstance(value, dict) and "_target_" in value)
    return isinstance(target, type) and issubclass(target, rbmjax.PyTree) and all(map(names_only_pytrees, nested))


def build_kernel(values: dict[str, Any]) -> rbmjax.Kernel:
    if (kernel := build_sampler(values).markov_kernel) is None:
        markov = [name for name, option in options("sampler").items() if build_sampler(option).markov_kernel]
        raise InputError(
            f"sampler={values['name']} estimates a gradient, and is no Markov kernel that could draw from a model. "
            f"These are: {', '.join(markov)}."
        )
    return kernel


def _with_absolute_paths(data: dict[str, Any]) -> dict[str, Any]:
    return {key: absolute(str(value)) if key.endswith("path") and value else value for key, value in data.items()}


DataSection = Annotated[dict[str, Any], AfterValidator(_with_absolute_paths)]


def build_data(values: dict[str, Any], model: rbmjax.SavedModel | None = None) -> rbmjax.data.Dataset:
    """The data set. A file is read as the rows of `model` were: in its column order, and on its grey scale."""
    if values.get("_target_", "") is None:
        raise InputError("This command needs data, so data=none does not apply.")
    inherited = {"columns": model.columns, "grey_range": model.grey_range} if model else {}
    values = values | {key: value for key, value in inherited.items() if accepts("data", values, key)}
    fraction = values.pop("valid_fraction", 0)
    if isinstance(fraction, bool) or not isinstance(fraction, int | float):
        raise InputError(f"data.valid_fraction must be a number, not {fraction!r}.")
    dataset = build("data", values)
    return dataset.with_validation(fraction) if fraction else dataset
