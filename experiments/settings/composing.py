"""The settings of `run`, composed in code from dotted keys."""

import copy
from typing import Any

import hydra
from omegaconf import OmegaConf

from experiments.settings.base import plain_settings
from experiments.settings.configs import Json

GROUPS = ("sampler", "optimizer", "data")


def run_values(own: Json, base: Json | None = None) -> Json:
    """`base`, or else the defaults of `run`, with the groups and keys of `own` in place. Needs a running Hydra."""
    return command_values("config", own, base)


def command_values(config_name: str, own: Json, base: Json | None = None) -> Json:
    """The same for the command with this config."""
    chosen = {group: own[group] for group in GROUPS if group in own}
    config = hydra.compose(config_name, [f"{group}={name}" for group, name in chosen.items()], return_hydra_config=True)
    choices = dict(config.hydra.runtime.choices)
    composed = plain_settings(OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"]), choices)
    values = composed if base is None else copy.deepcopy(base | {group: composed[group] for group in chosen})
    for key, value in own.items():
        if key not in GROUPS:
            *path, last = key.split(".")
            section: Any = values
            for part in path:
                section = section.setdefault(part, {})
            section[last] = value
    return values
