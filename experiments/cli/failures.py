"""One or two lines for each failure that a user can mend. Anything else keeps its traceback."""

import re

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from experiments.runs.signals import Stopped
from experiments.settings.configs import known_keys
from experiments.settings.keys import with_keys
from experiments.settings.suggestions import nearest
from rbmjax._core.settings import UnknownKeyError
from rbmjax.errors import DivergedError, InputError

_LAUNCHER_EXTRAS = {
    "hydra/launcher/joblib": "joblib",
    "hydra/launcher/submitit_slurm": "slurm",
    "hydra/launcher/submitit_local": "slurm",
}


def exit_code(error: BaseException) -> int:
    if isinstance(error, Stopped):
        return 128 + error.signal_number
    return 130 if isinstance(error, KeyboardInterrupt) else 1


def describe_failure(error: BaseException, config_name: str) -> str | None:
    if isinstance(error, KeyboardInterrupt):
        return str(error) or "Interrupted."
    cause = _cause(error, config_name)
    return cause and f"Error: {cause}"


def _cause(error: BaseException, config_name: str) -> str | None:
    first_line = (str(error).strip().splitlines() or [""])[0]
    if isinstance(error, UnknownKeyError):
        return _unknown_key(error.key, config_name)
    if isinstance(error, InputError):
        return with_keys(error.message, config_name)
    if isinstance(error, DivergedError):
        return str(error)
    if isinstance(error, MissingConfigException) and (extra := _LAUNCHER_EXTRAS.get(error.missing_cfg_file or "")):
        return f'This launcher needs the extra rbmjax[{extra}]. In a clone of rbmjax: pip install ".[{extra}]"'
    if isinstance(error, MissingConfigException) and error.options:
        group, _, typed = (error.missing_cfg_file or "").rpartition("/")
        return f"There is no {group} {typed!r}.{nearest(typed, error.options)} Options: {', '.join(error.options)}."
    if isinstance(error, OverrideParseException):
        return f"Cannot parse {error.override}. Put a value with special characters in quotes: \"key='value'\"."
    if isinstance(error, HydraException):
        if match := re.match(r"Could not override '(.+?)'", first_line):
            return _unknown_key(match[1], config_name)
        if match := re.match(r"Ambiguous value for argument '(.+)'", first_line):
            return f"{match[1]} gives several values. Add -m to sweep over them."
        return first_line
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key}=... is required."
    if isinstance(error, OmegaConfBaseException):
        return f"{error.full_key}: {first_line}"
    if isinstance(error, OSError):
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror or first_line
    if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in first_line:
        return f"Out of memory ({first_line}). Lower hidden, chains or batch."
    return None


def _unknown_key(key: str, config_name: str) -> str:
    keys = known_keys(config_name)
    if config_name == "compare" and key.startswith("sampler.") and key in keys:
        return f"{key} belongs in an entry: 'samplers=[{{sampler:NAME,{key}:VALUE}}]'."
    if keys.get(key):
        return f"{key} applies only with {' or '.join(keys[key])}."
    if inside := [name for name in keys if name.startswith(f"{key}.")]:
        return f"{key} is a section. Its keys are {', '.join(inside)}."
    return f"There is no setting {key!r}.{nearest(key, keys)} --help lists them."
