"""The settings of a command, composed in code from dotted keys, and turned back into a command line."""

import json
import re
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from experiments.settings.base import plain_settings
from experiments.settings.configs import CONF, Json, flattened, merged, nested, options

GROUPS = ("sampler", "optimizer", "data")


def command_values(config_name: str, own: Json, base: Json | None = None) -> Json:
    """`base`, or else a command's defaults, with the groups and keys of `own` in place. Needs a running Hydra."""
    chosen = {group: own[group] for group in GROUPS if isinstance(own.get(group), str)}
    composed = _composed(config_name, chosen) if chosen or base is None else {}
    whole = {group: composed[group] if group in chosen else own[group] for group in GROUPS if group in own}
    keys = {key: value for key, value in own.items() if key not in GROUPS}
    return merged((composed if base is None else base) | whole, nested(keys))


def default_values(config_name: str) -> Json:
    """A command's defaults, whether or not Hydra is running."""
    if GlobalHydra.instance().is_initialized():
        return _composed(config_name, {})
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return _composed(config_name, {})


def own_keys(values: Json, defaults: Json) -> Json:
    """The fewest dotted keys that turn `defaults` into `values`. A key that the defaults lack has a + before it."""
    names = {group: values[group]["name"] for group in GROUPS if isinstance(values.get(group), dict)}
    usual = dict(flattened(defaults | {group: options(group).get(name, {}) for group, name in names.items()}))
    return names | {
        key if key in usual else f"++{key}": value
        for key, value in flattened(values)
        if value != usual.get(key) and key not in (f"{group}.name" for group in names)
    }


def as_typed(value: Any) -> str:
    """In the grammar of Hydra's command line."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key.lstrip('+')}:{as_typed(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(as_typed, value))}]"
    is_word = isinstance(value, str) and re.fullmatch(
        r"(?!(?i:true|false|null|inf|nan)$)[A-Za-z/][\w./-]*", value, re.A
    )
    return value if is_word else json.dumps(value, ensure_ascii=False)


def _composed(config_name: str, chosen: Json) -> Json:
    config = hydra.compose(config_name, [f"{group}={name}" for group, name in chosen.items()], return_hydra_config=True)
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    return plain_settings(own, dict(config.hydra.runtime.choices))
