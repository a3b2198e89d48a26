"""Importing a library that is an optional extra."""

import importlib
from pathlib import Path
from types import ModuleType

from rbmjax.errors import InputError


def import_extra(module: str, extra: str, path: Path) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f'Reading {path} needs the extra rbmjax[{extra}]. In a clone of rbmjax: pip install ".[{extra}]"'
        ) from None
