"""Write the files of conf/ whose defaults stand in the library, so that `--help` and Hydra show the same ones."""

import inspect
import re
from pathlib import Path

import yaml

from experiments.settings.composing import as_typed
from experiments.settings.configs import CONF, Json, flattened
from experiments.settings.keys import as_keys
from experiments.settings.model_file import MODEL_FILE_KEYS
from rbmjax._core.settings import Section
from rbmjax.comparison.rules import Rules
from rbmjax.samplers.names import SAMPLERS
from rbmjax.training.monitor import Watch
from rbmjax.training.resolving import description_of
from rbmjax.training.spec import OPTIMIZERS, Spec

_HEADER = "# Made by scripts/write_configs.py from {}.\n"
_ELSEWHERE = ("sampler", "optimizer", *MODEL_FILE_KEYS)


def _meanings(kind: type) -> dict[str, str]:
    """Each field's words in the Args of the docstring."""
    items = re.findall(r"^ {4}([\w, ]+): (.*(?:\n {8}.*)*)", inspect.getdoc(kind) or "", re.MULTILINE)
    return {name: " ".join(text.replace("None", "null").split()) for names, text in items for name in names.split(", ")}


def _keys(defaults: Section, section: str = "") -> str:
    lines, opened = [], ""
    for name in (name for name in type(defaults).model_fields if name not in _ELSEWHERE):
        ((key, value),) = flattened(as_keys(defaults, {name}), section)
        parent, _, own = key.rpartition(".")
        lines += [f"{parent}:"] if parent not in ("", opened) else []
        setting, opened = f"{'  ' if parent else ''}{own}: {as_typed(value)}", parent
        lines.append(f"{setting:26} # {_meanings(type(defaults))[name]}")
    return "\n".join(lines) + "\n"


def _option(section: str, name: str) -> str:
    values: Json = description_of(section, name)
    own = {key: value for key, value in values.items() if key not in ("name", "weight_decay", "l1", "l1_squared")}
    return _HEADER.format("the library. docs/api.md explains each key") + yaml.safe_dump(own, sort_keys=False)


def configs() -> dict[Path, str]:
    names = {"sampler": ["auto", *SAMPLERS], "optimizer": list(OPTIMIZERS)}
    return {CONF / group / f"{name}.yaml": _option(group, name) for group in names for name in names[group]} | {
        CONF / "training.yaml": _HEADER.format("rbmjax.Spec") + _keys(Spec()) + _keys(Watch(), "eval."),
        CONF / "rules.yaml": _HEADER.format("rbmjax.Rules") + _keys(Rules()),
    }


if __name__ == "__main__":
    for path, text in configs().items():
        path.write_text(text)
