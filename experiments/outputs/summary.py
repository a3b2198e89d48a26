"""The JSON that commands write and read."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any

import rbmjax
from experiments.settings.configs import Json
from experiments.settings.keys import under
from rbmjax.errors import InputError
from rbmjax.io.storage import reporting_damage, require_known_version, write_text

FORMAT_VERSION = 1


def strict(value: Any) -> Any:
    """`value` with null for NaN and infinity, which are not JSON."""
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_json(path: Path, values: Json, version: int) -> None:
    write_text(path, json.dumps(strict({"format_version": version} | values), indent=2) + "\n")


def read_json(path: Path, newest: int) -> Json:
    """What `write_json` wrote, with its format_version. Empty if there is no such file."""
    if not path.exists():
        return {}
    with reporting_damage(path):
        values = json.loads(path.read_bytes())
    if not isinstance(values, dict):
        raise InputError(f"{path} was not written by rbmjax. Choose another out=.")
    require_known_version(path, values.get("format_version"), newest)
    return values


def write_summary(folder: Path, summary: Json) -> None:
    write_json(folder / "summary.json", summary, FORMAT_VERSION)


def read_summary(folder: Path) -> Json:
    return read_json(folder / "summary.json", FORMAT_VERSION)


def log_z_keys(evaluation: rbmjax.Evaluation) -> Json:
    keys = {name: getattr(evaluation, name) for name in ("log_z", "log_z_error", "log_z_method", "reliable")}
    keys["reason"] = evaluation.reason and under("ais", evaluation.reason)
    if evaluation.missing_error:
        keys["missing_error"] = evaluation.missing_error
    if ladder := evaluation.ladder:
        keys["ladder"] = vars(ladder) | {"reason": ladder.reason and under("ladder", ladder.reason)}
    if evaluation.rounds:
        *earlier, last = map(dataclasses.asdict, evaluation.rounds)
        keys[evaluation.log_z_method] = last | {"earlier_rounds": earlier}
    if evaluation.is_kept:
        keys["log_z_kept"] = True
    return keys
