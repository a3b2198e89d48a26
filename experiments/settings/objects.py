"""From `_target_` sections to library objects. Config objects go no further than this."""

import inspect
from collections.abc import Callable
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate

import rbmjax
from experiments.settings.base import UnknownKeyError
from experiments.settings.configs import Json, options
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
