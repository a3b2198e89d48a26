"""Objects as plain values, which a file can hold: the import path under `_target_`, and the arguments beside it."""

import dataclasses
import inspect
import pkgutil
from collections.abc import Callable
from typing import Any

from rbmjax._core.pytree import PyTree
from rbmjax._core.settings import UnknownKeyError
from rbmjax.errors import InputError

Description = dict[str, Any]


def described(part: PyTree) -> Description:
    """One of the library's own samplers, kernels or optimizers, with every setting that it has."""
    values = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}  # type: ignore[arg-type]
    return {"_target_": f"rbmjax.{type(part).__name__}"} | {
        name: described(value) if isinstance(value, PyTree) else value
        for name, value in values.items()
        if value is not None
    }


def built(section: str, description: Description) -> Any:
    """Call the `_target_` with the other keys, but for `name`. Messages call the whole `section`."""
    target = _target(section, description)
    arguments = {
        key: built(f"{section}.{key}", value) if _is_description(value) else value
        for key, value in description.items()
        if key not in ("_target_", "name")
    }
    parameters = inspect.signature(target).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for key in arguments.keys() - parameters.keys():
            raise UnknownKeyError(f"{section}.{key}")
        for key, parameter in parameters.items():
            if parameter.default is parameter.empty and key not in arguments:
                raise InputError(f"{section}.{key}=... is required.")
    return target(**arguments)


def accepts(section: str, description: Description, key: str) -> bool:
    return key in inspect.signature(_target(section, description)).parameters


def names_only_pytrees(description: Description) -> bool:
    """Whether a stored description is safe to build. A folder from someone else could name any function."""
    target, nested = _target("sampler", description), filter(_is_description, description.values())
    return isinstance(target, type) and issubclass(target, PyTree) and all(map(names_only_pytrees, nested))


def _is_description(value: object) -> bool:
    return isinstance(value, dict) and "_target_" in value


def _target(section: str, description: Description) -> Callable:
    if "_target_" not in description:
        raise InputError(f"{section} needs a _target_: the import path of its class.")
    owner, _, name = str(description["_target_"]).rpartition(".")
    try:
        return getattr(pkgutil.resolve_name(owner), name)
    except (ImportError, AttributeError, ValueError) as error:
        message = f"Cannot import {description['_target_']} for {section} ({error}). Is it on PYTHONPATH?"
        raise InputError(message) from error
