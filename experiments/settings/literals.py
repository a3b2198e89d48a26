"""Keeping a ${...} in a user's text from being read as one of OmegaConf's references."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from experiments.settings.configs import Json, load_yaml


def escaped(text: str) -> str:
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def unescaped(text: str) -> str:
    return re.sub(r"(\\*)\1\\\$\{", r"\1${", text)


def map_text(change: Callable[[str], str], values: Any) -> Any:
    if isinstance(values, dict):
        return {key: map_text(change, value) for key, value in values.items()}
    if isinstance(values, list):
        return [map_text(change, value) for value in values]
    return change(values) if isinstance(values, str) else values


def literal_yaml(values: Json) -> str:
    return OmegaConf.to_yaml(map_text(escaped, values))


def load_literal(path: Path) -> Json:
    return map_text(unescaped, load_yaml(path))
