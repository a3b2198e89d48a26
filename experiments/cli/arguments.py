"""The command line as people type it, rewritten as Hydra needs it."""

import dataclasses
import itertools
import re
from collections.abc import Collection
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser

from experiments.settings.base import quoted
from experiments.settings.configs import CONF, known_keys, options
from experiments.settings.literals import escaped
from rbmjax.errors import InputError

_PATH_KEYS = {"out", "model", "init_from", "runs", "mask", "titles", "new_user", "truth", "kunitz"}
_PATH_KEYS |= {"data.path", "data.test_path", "data.valid_path", "study.path"}
_PATH_KEYS |= {f"study.paths.{name}" for name in ("spikes", "mushrooms", "silhouettes", "genomes", "lattice_proteins")}
_TEXT_KEYS = {
    "user",
    "item",
    "truth_key",
    "model_key",
    "distributed.coordinator",
    "wandb.project",
    "wandb.entity",
    "wandb.group",
}
_TEXT_KEYS |= {"data.row_weights", "data.alphabet", "data.kinds", "given", "column"} | {
    f"data.{key}"
    for key in ("label_column", "groups", "key", "test_key", "valid_key", "url", "delimiter", "decimal", "encoding")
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
    resume: Path | None

    def swept_keys(self) -> list[str]:
        parsed = OverridesParser.create().parse_overrides(self.overrides) if self.is_sweep else []
        return [override.key_or_group for override in parsed if override.is_sweep_override()]


def parse_arguments(words: list[str], keys: Collection[str]) -> Arguments:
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
        elif equals and re.fullmatch(r"--[a-z][\w./]*", name):  # As `wandb agent` passes a sweep's values.
            pairs.append((name[2:], equals, "null" if value == "None" else value))
        elif word.startswith("-") or not (equals or word.startswith("~")):
            raise InputError(f"Cannot understand {word!r}. Settings are written key=value; --help lists them.")
        else:
            pairs.append((name, equals, value))

    if (folder := _run_folder_in(flags)) and not any(name == "out" for name, _, _ in pairs):
        pairs.append(("out", "=", folder))  # Its config names the place where it was written, and it may have moved.
    values = {name.lstrip("+"): value for name, _, value in pairs}
    is_sweep = bool({"-m", "--multirun"} & set(flags)) or values.get("hydra.mode") == "MULTIRUN"
    for key in values.keys() & _TOP_LEVEL_ONLY.keys():
        raise InputError(f"{key} has one source, the top-level key. Write {_TOP_LEVEL_ONLY[key]}={values[key]}.")
    if is_sweep and "hydra.sweep.dir" in values:
        raise InputError(f"A sweep's jobs go under out. Write out={values['hydra.sweep.dir']}, not hydra.sweep.dir.")
    overrides = [name + equals + _protected(name.lstrip("+"), value, is_sweep) for name, equals, value in pairs]
    resume = _resumed_folder(values, is_sweep) if "resume" in keys else None
    if resume:  # Its stored settings have chosen the data.
        overrides = [word for word in overrides if word != "data=file" and not word.startswith(("resume=", "out="))]
    elif "data" not in keys:  # People who know the other commands write it anyway.
        overrides = [override for override in overrides if override != "data=file"]
    elif "data.path" in values and "data" not in values and not {"--config-path", "-cp"} & set(flags):
        overrides += [] if _names_data_with_a_path(values.get("recipe")) else ["data=file"]
    return Arguments(flags, overrides, values, is_sweep, resume)


def _resumed_folder(values: dict[str, str], is_sweep: bool) -> Path | None:
    if (typed := values.get("resume", "null")) == "null":
        return None
    if is_sweep or values.get("out", typed) != typed:
        raise InputError("resume= goes on in that one folder. Leave out= and -m out.")
    return Path(typed[1:-1] if _is_quoted(typed) else typed).expanduser()


def _names_data_with_a_path(recipe: str | None) -> bool:
    groups = options("recipe").get(recipe or "", {}).get("defaults", [])
    return any("path" in options("data").get(group.get("override /data"), {}) for group in groups)


def _run_folder_in(flags: list[str]) -> str | None:
    folders = [value for flag, value in itertools.pairwise(flags) if flag in ("--config-path", "-cp")]
    return next((folder for folder in folders if Path(folder, "metrics.jsonl").exists()), None)


def _protected(key: str, value: str, is_sweep: bool) -> str:
    """Hydra's grammar rejects or misreads commas, brackets, accents and more, which paths and names may hold."""
    if key in ("data.drop_columns", "data.columns", "data.missing") and value != "null":
        names = value[1:-1] if value.startswith("[") and value.endswith("]") else value
        found = (name.strip() for name in re.findall(r"""\s*(?:'[^']*'|"[^"]*")\s*(?=,|$)|[^,]+""", names))
        return f"[{','.join(name if _is_quoted(name) else quoted(escaped(name)) for name in found if name)}]"
    if key not in _PATH_KEYS | _TEXT_KEYS or _is_quoted(value) or value == "null":
        return value
    exists = Path(value).expanduser().exists()
    if exists or not _has_only_references(value):
        value = escaped(value)
    if is_sweep and key in _PATH_KEYS - {"out"} and not exists:
        return ",".join(map(quoted, value.split(",")))
    return quoted(value)


def _is_quoted(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] and text[0] in "'\""


def _has_only_references(value: str) -> bool:
    """Whether each ${...} names a setting or a resolver, as in out=runs/${hidden}."""
    names = re.findall(r"\$\{([^}]*)", value)
    configs = [path.stem for path in CONF.glob("*.yaml")] if names else []
    keys = {key.split(".")[0] for config in configs for key in known_keys(config)} | {"hydra"}
    return all(":" in name or name.split(".")[0] in keys for name in names)
