"""What may leave the machine. Whatever is not listed here is withheld, so a new key is safe until it is added."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rbmjax
from experiments.settings.configs import Json, load_yaml, options
from rbmjax.samplers.names import SAMPLERS

SETTINGS = re.compile(
    r"""(run\.)?(
    hidden | k | chains | batch | updates | seed | lr | schedule | centering | weight_decay | l1 | l1_squared
    | step_limit | keep | replacement | backend | devices | layers | samplers | seeds | max_seeds | margin | tune
    | cases | fraction | rows | draws | steps | data\.(test_fraction | valid_fraction | train_on_valid | seed | split)
    | (sampler(\.kernel)* | optimizer | init | units | eval | ais | budget | tuning)\.\w+
    )""",
    re.VERBOSE,
)
SCORES = re.compile(
    r"""
    status | updates | kept_update | diverged_at | sweeps | work | reliable | log_z | log_z_method | baseline | winner
    | (train | valid | test)_log_likelihood | (log_z | test | mean | correlation | baseline | lower_bound)_error
    | (train | compile)_seconds | error | rmse | mae | disagreement | lower_bound | (probe | raw)_accuracy
    | missing_error
    | ranking\.(rank | sampler | label | hidden | k | lr | updates | mean | low | high | worst | failed | contender)
    """,
    re.VERBOSE,
)
# A kernel names its own figures. Only these are lists, with a number for each rung.
LADDER_CURVES = ("swap_rate", "beta")
# Text is sent only if it is one of the product's own words.
_WORDS = {
    *SAMPLERS,
    *(f"rbmjax.{name}" for name in rbmjax.__all__),
    *("natural", "adam", "sgd", "sghmc", "cosine", "constant", "linear", "last", "best", "auto", "native", "jax"),
    *("binary", "spin", "categorical", "gaussian", "mixed", "relu", "drelu", "random", "groups", "users", "items"),
    *("normal", "uniform", "neighbours", "marginals", "zero", "always", "never", "final", "all"),
    *("finished", "interrupted", "diverged", "incomplete", "exact", "adaptive", "ais"),
}
_PLACES_TO_WRITE = ("out", "resume", "wandb")


def allowed(values: Json, keys: re.Pattern[str], prefix: str = "") -> Json:
    """The numbers and known words that `values` holds under these dotted `keys`."""
    kept: Json = {}
    for key, value in values.items():
        items = value if isinstance(value, list) else [value]
        if all(isinstance(item, dict) for item in items):
            if any(inner := [allowed(item, keys, f"{prefix}{key}.") for item in items]):
                kept[key] = inner if isinstance(value, list) else inner[0]
        elif keys.fullmatch(f"{prefix}{key}") and all(map(_is_plain, items)):
            kept[key] = value
    return kept


def is_public(config: Json, has_own_loader: bool = False, seen: tuple[str, ...] = ()) -> bool:
    """Whether a job read a built-in set, and no file but the folders of runs that did the same.

    With `has_own_loader`, the command needs no `data._target_` to find its built-in rows.
    """
    leaves = list(_leaves(config))
    built_in = {option["_target_"] for option in options("data").values() if option.get("path") != "???"} - {None}
    loaders = [value for key, value in leaves if key.endswith(".data._target_")]
    if not (loaders or has_own_loader) or not all(loader in built_in for loader in loaders):
        return False
    paths = [value for _, value in leaves if isinstance(value, str) and (os.sep in value or Path(value).is_file())]
    return all(
        path not in seen
        and (stored := Path(path, "config.yaml")).is_file()
        and is_public(load_yaml(stored), seen=(*seen, path))
        for path in paths
    )


def _is_plain(value: object) -> bool:
    return value is None or isinstance(value, int | float) or (isinstance(value, str) and value in _WORDS)


def _leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name in value.keys() - _PLACES_TO_WRITE:
            yield from _leaves(value[name], f"{key}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, key)
    else:
        yield key, value
