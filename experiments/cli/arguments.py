"""The command line as people type it, rewritten as Hydra needs it."""

import dataclasses
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser

from experiments.settings.base import quoted
from rbmjax.errors import InputError

_PATH_KEYS = {"out", "model", "init_from", "runs", "mask", "titles", "new_user"}
_PATH_KEYS |= {"data.path", "data.test_path", "data.valid_path"}
_TEXT_KEYS = {"user", "item", "distributed.coordinator", "wandb.project", "wandb.entity", "wandb.group"}
_TEXT_KEYS |= {
    f"data.{key}" for key in ("label_column", "key", "test_key", "valid_key", "url", "delimiter", "encoding")
}
_FOLDER_FLAGS = {"--config-path", "-cp", "--config-dir", "-cd"}
_VALUE_FLAGS = _FOLDER_FLAGS | {"--config-name", "-cn", "--cfg", "-c", "--package", "-p", "--info", "-i"}
_TOP_LEVEL_ONLY = {
    key: key.split(".")[1]
    for key in ("sampler.k", "sampler.chains", "optimizer.lr", "optimizer.schedule", "optimizer.centering")
}


@dataclasses.dataclass
class Arguments:
    flags: list[str]
    overrides: list[str]
    values: dict[str, str]
    is_sweep: bool

    def swept_keys(self) -> list[str]:
        parsed = OverridesParser.create().parse_overrides(self.overrides) if self.is_sweep else []
        return [override.key_or_group for override in parsed if override.is_sweep_override()]


def parse_arguments(words: list[str], has_data_group: bool = True) -> Arguments:
    flags, pairs = [], []
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.partition("=")
        if name in _VALUE_FLAGS:
            value = value if equals else next(remaining, "")
            # Hydra would look for a relative folder inside the package.
            flags += [name, str(Path(value).expanduser().resolve()) if name in _FOLDER_FLAGS else value]
        elif word in ("-m", "--multirun", "--resolve", "--hydra-help"):
            flags.append(word)
        elif word.startswith("-") or not (equals or word.startswith("~")):
            raise InputError(f"Cannot understand {word!r}. Settings are written key=value; --help lists them.")
        else:
            pairs.append((name, equals, value))

    values = {name.lstrip("+"): value for name, _, value in pairs}
    is_sweep = bool({"-m", "--multirun"} & set(flags)) or values.get("hydra.mode") == "MULTIRUN"
    for key in values.keys() & _TOP_LEVEL_ONLY.keys():
        raise InputError(f"{key} has one source, the top-level key. Write {_TOP_LEVEL_ONLY[key]}={values[key]}.")
    if is_sweep and "hydra.sweep.dir" in values:
        raise InputError(f"A sweep's jobs go under out. Write out={values['hydra.sweep.dir']}, not hydra.sweep.dir.")
    overrides = [name + equals + _protected(name.lstrip("+"), value, is_sweep) for name, equals, value in pairs]
    if not has_data_group:  # People who know the other commands write it anyway.
        overrides = [override for override in overrides if override != "data=file"]
    elif "data.path" in values and "data" not in values and not {"--config-path", "-cp"} & set(flags):
        overrides.append("data=file")
    return Arguments(flags, overrides, values, is_sweep)


def _protected(key: str, value: str, is_sweep: bool) -> str:
    """Hydra's grammar rejects or misreads commas, brackets, accents and more, which paths and names may hold."""
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    if key in ("data.drop_columns", "data.columns") and value != "null" and not set(value) & set("'\""):
        names = value[1:-1] if value.startswith("[") and value.endswith("]") else value
        return f"[{','.join(quoted(name.strip()) for name in names.split(',') if name.strip())}]"
    if key not in _PATH_KEYS | _TEXT_KEYS or is_quoted or value == "null":
        return value
    if is_sweep and key in _PATH_KEYS - {"out"} and not Path(value).expanduser().exists():
        return ",".join(map(quoted, value.split(",")))
    return quoted(value)
