"""`resume=FOLDER`: the settings that a folder stored take the place of the command's defaults."""

from collections.abc import Iterable
from pathlib import Path

from hydra.core.config_store import ConfigStore

from experiments.outputs.console import say
from experiments.outputs.folder import owner_of
from experiments.outputs.search import SearchRecord
from experiments.outputs.study import StudyRecord
from experiments.outputs.summary import read_summary
from experiments.runs.folder import RunFolder
from experiments.settings.composing import GROUPS, default_values
from experiments.settings.configs import Json, flattened, merged
from experiments.settings.keys import as_keys
from experiments.settings.literals import escaped, map_text
from experiments.settings.migration import migrated, migrated_stack
from rbmjax.errors import InputError
from rbmjax.training.spec import Spec

_COMMANDS = {"config": "run", "compare": "compare", "search": "search", "stack": "stack"}
_NAME = "resumed"


def resumed_config(folder: Path, config_name: str, typed: Iterable[str]) -> str:
    """Hand the stored settings to Hydra, and return the name of that config."""
    if (owner := owner_of(folder)) not in _COMMANDS.values():
        raise InputError(f"resume={folder} holds no run, study, search or stack.")
    if owner != _COMMANDS[config_name]:
        raise InputError(f"{folder} was written by `{owner}`. Give resume= to that command.")
    fixed = {*GROUPS, "samplers", *(key for key, _ in flattened(as_keys(Spec())))} - {"updates", "init_from"}
    for key in (key for key in typed if key in fixed or key.startswith(("sampler.", "optimizer."))):
        raise InputError(f"resume= keeps the settings of {folder}, so {key} cannot be set. Leave one of them out.")
    stored, defaults = _stored(folder, owner), default_values(config_name)
    # A stored group is whole, and takes no keys from another option's defaults.
    values = merged({key: value for key, value in defaults.items() if key not in GROUPS or key not in stored}, stored)
    ConfigStore.instance().store(_NAME, map_text(escaped, values | {"out": str(folder)}))
    return _NAME


def _stored(folder: Path, owner: str) -> Json:
    if record := StudyRecord.read(folder):
        if not record.command:
            say("This study was stopped before it stored seeds= and eval.*, which take their defaults unless given.")
        return migrated(record.settings)
    if owner == "search":
        return migrated(search.settings if (search := SearchRecord.read(folder)) else read_summary(folder)["settings"])
    if owner == "stack":
        return migrated_stack(read_summary(folder).get("settings"), folder)
    return migrated(RunFolder(folder).read_config().as_config())
