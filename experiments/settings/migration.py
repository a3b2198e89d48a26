"""Bringing stored settings up to date. No other code of the commands knows what earlier releases did."""

import contextlib
import copy
import json
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser

import rbmjax
from experiments.settings.base import absolute
from experiments.settings.configs import Json, flattened, merged, nested
from experiments.settings.literals import load_literal
from rbmjax._core.descriptions import built, described
from rbmjax.errors import InputError
from rbmjax.training.resolving import LIFTED

FORMAT_VERSION = 2
# What format 1 meant by a key that it left out.
_FORMAT_1: Json = {
    "units": {"visible": "binary", "hidden": "binary"},
    "init": {"weights": "normal", "scale": 0.01, "biases": "marginals"},
    "replacement": False,
    "step_limit": 0.0,
    "keep": "last",
    "l1": 0.0,
    "l1_squared": 0.0,
}
_TYPED_STUDY_KEYS = (
    "seeds",
    "max_seeds",
    "retimings",
    "leader_ais_steps",
    "curve_points",
    "mixing_steps",
    "eval.every",
)


def migrated(stored: Mapping[str, Any]) -> Json:
    """The settings of a run in today's keys. Those without a format version are today's already."""
    values = dict(stored)
    if (version := values.pop("format_version", FORMAT_VERSION)) == 1:
        values = {"backend": "auto"} | _training(values)
        # Rows were split at random, and the columns were learned from all of them.
        values["data"] = values["data"] | {"split": "format_1"}
    elif version != FORMAT_VERSION:
        raise InputError(f"These settings have format version {version}, which needs a newer rbmjax.")
    return values


def migrated_identity(stored: Json) -> Json:
    """The training settings in a checkpoint, which are under dotted keys."""
    if "format_version" in stored:
        return {key: value for key, value in stored.items() if key != "format_version"}
    return dict(flattened(_training(nested(stored))))


def migrated_study(stored: Json, folder: Path) -> Json:
    """A study.json. Format 1 kept no settings, which are pieced together from its entries, its runs and its command."""
    if stored.pop("format_version") == FORMAT_VERSION:
        return stored
    identity, runs = stored.pop("identity"), _runs(folder / "runs") + _runs(folder / "tuning")
    words = [word for word in shlex.split(stored["command"]) if word.split("=")[0] in _TYPED_STUDY_KEYS]
    typed = {each.key_or_group: each.value() for each in OverridesParser.create().parse_overrides(words)}
    settings: Json = _shared_by_runs(*runs[0], identity["data"], is_tuning=not stored["runs"]) if runs else {}
    if seeds := sorted({int(re.findall(r"-seed(\d+)-", name)[-1]) for name in stored["runs"]}):
        settings |= {"seed": seeds[0], "seeds": "auto" if typed.get("seeds") == "auto" else seeds}
    decided = {key: value for key, value in identity.items() if key.startswith(("budget.", "tun"))}
    settings = merged(nested(typed), settings) | nested(decided | {"tuning.widenings": 0})
    settings |= {"margin": stored.get("margin"), "backend": stored.setdefault("backend", "jax"), "samplers": []}
    prints = {"data": identity["data"]}
    for key in stored["updates"]:
        own = {name.removeprefix(f"{key}."): value for name, value in identity.items() if name.startswith(f"{key}.")}
        prints[key] = own.pop("init_from")
        entry: Json = {"name": key.rpartition(" (")[0], "k": None} | _training(nested(own))
        entry["init_from"] = prints[key] and _starting_path(prints[key], runs, stored["command"])
        settings |= {"keep": entry.pop("keep"), "units": {"visible": entry["units"].pop("visible")}}
        settings |= {key: entry.pop(key) for key in ("model_key", "weight_axes", "hidden_type") if key in entry}
        if any(settings["budget"].values()):
            del entry["updates"]
        settings["samplers"].append(entry)
    for trial in (trial for tuned in stored["tuning"].values() for trial in tuned["trials"]):
        trial.pop("cautious_score", None)
    return stored | {"settings": settings, "fingerprints": prints}


def migrated_stack(stored: Json | None, folder: Path) -> Json:
    """The settings of a stack. Format 1 kept them only once it had finished, so those of its layers stand in."""
    if stored and "run" not in stored:
        return migrated(stored)
    if stored:
        values = stored.pop("run") | stored
    elif layers := [run for run, _ in _runs(folder / "layers")]:
        # A layer below the top got at most 1,000 steps of AIS, so more layers may have been planned.
        is_whole = layers[-1]["ais"]["max_steps"] > 1000
        values = layers[0] | {"layers": [layer["hidden"] for layer in layers] if is_whole else "???"}
        values["ais"] = layers[-1]["ais"] if is_whole else {"chains": layers[0]["ais"]["chains"]}
    else:
        raise InputError(f"{folder} holds no layer yet. Repeat the command that began it.")
    return migrated(values) | {"hidden": "auto"}


def _training(values: Json) -> Json:
    values = merged(copy.deepcopy(_FORMAT_1), values)
    if values["l1"] or values["l1_squared"]:  # They had their full strength from the first update.
        values["optimizer"] = {"penalty_ramp": 0.0} | values["optimizer"]
    if values["optimizer"].get("_target_") == "rbmjax.SGHMC":
        values["optimizer"].setdefault("burn_in_lr", 0)
    for section, lifted in LIFTED.items():
        # The library's own classes are now stored with every setting, those that they were not given too.
        targets = [value for key, value in flattened(values[section]) if key.endswith("_target_")]
        if all(map(_is_our_class, targets)):
            with contextlib.suppress(InputError):
                whole = merged(described(built(section, values[section])), values[section])
                values[section] = {key: value for key, value in whole.items() if key not in lifted}
    return values


def _is_our_class(target: str) -> bool:
    part = getattr(rbmjax, target.removeprefix("rbmjax."), None)
    return target.startswith("rbmjax.") and isinstance(part, type) and issubclass(part, rbmjax.PyTree)


def _runs(parent: Path) -> list[tuple[Json, Json]]:
    """The stored settings and the summary of each readable run."""
    found = []
    for config in sorted(parent.glob("*/config.yaml"), key=lambda path: (len(path.parent.name), path)):
        with contextlib.suppress(OSError, ValueError, yaml.YAMLError):
            found.append((load_literal(config), json.loads(config.with_name("summary.json").read_bytes())))
    return found


def _shared_by_runs(config: Json, summary: Json, fingerprint: str, is_tuning: bool) -> Json:
    run = migrated(config)
    shared = {key: run[key] for key in ("data", "ais", "checkpoint", "wandb", "devices", "snapshots", "figures")}
    if summary.get("data_fingerprint") != fingerprint:  # Tuning had held rows out.
        shared["data"] |= {"valid_fraction": 0.0}
    del run["eval"]["every"]  # Each run has its own, from its updates.
    return shared if is_tuning else shared | {"eval": run["eval"]}


def _starting_path(fingerprint: str, runs: list[tuple[Json, Json]], command: str) -> str | None:
    """From a run that has begun with that model, or else as it was typed."""
    begun = [run["init_from"] for run, summary in runs if summary.get("init_fingerprint") == fingerprint]
    typed = re.findall(r"init_from[:=]'?([^',}\n]+)", "\n".join(shlex.split(command)))
    unused = [path for path in typed if absolute(path) not in (run["init_from"] for run, _ in runs)]
    return next(iter(begun + unused), None)
