"""Where the YAML files are, and which keys they offer."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# Settings, or a summary: whatever YAML and JSON can hold.
Json = dict[str, Any]

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries conf/ inside the package; a clone has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def load_yaml(path: Path) -> Json:
    from omegaconf import OmegaConf

    return OmegaConf.to_container(OmegaConf.load(path))  # type: ignore[return-value]


def flattened(tree: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def nested(keys: Json) -> Json:
    """The reverse of `flattened`."""
    tree: Json = {}
    for key, value in keys.items():
        tree = merged(tree, functools.reduce(lambda inner, name: {name: inner}, reversed(key.split(".")), value))
    return tree


def merged(base: Json, changes: Json) -> Json:
    """Unlike OmegaConf's merge, this reads no ${...} in a user's text."""

    def value(old: Any, new: Any) -> Any:
        are_sections = isinstance(old, dict) and isinstance(new, dict)
        return merged(old, new) if are_sections else new

    return base | {key: value(base.get(key), new) for key, new in changes.items()}


def options(group: str) -> dict[str, Json]:
    """The shipped choices for `sampler`, `data` or `optimizer`."""
    return {path.stem: load_yaml(path) for path in sorted((CONF / group).glob("*.yaml"))}


@functools.cache
def known_keys(config_name: str) -> dict[str, list[str]]:
    """Each key of a command, with the choices that bring it (such as `data=file`), or none if it is always there."""
    config = load_yaml(CONF / f"{config_name}.yaml")
    defaults = config.pop("defaults", [])
    keys: dict[str, list[str]] = {key: [] for key, _ in flattened(config)}
    for entry in defaults:
        if isinstance(entry, str) and entry != "_self_":
            keys |= known_keys(entry)
        for group in entry if isinstance(entry, dict) else ():
            keys[group] = []
            # A recipe sets top-level keys, and brings none of its own.
            for name, option in options(group).items() if group != "recipe" else ():
                for key, _ in flattened(option, f"{group}."):
                    keys.setdefault(key, []).append(f"{group}={name}")
    return {key: choices for key, choices in keys.items() if "_target_" not in key}
