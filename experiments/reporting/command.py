"""The `report` command."""

from pathlib import Path
from typing import Any

from experiments.locking import claimed
from experiments.records import read_summary
from experiments.reporting.build import build_report
from experiments.runtime import enable_compilation_cache
from experiments.settings.base import CommandSettings, Natural
from rbmjax.errors import InputError


class ReportSettings(CommandSettings):
    runs: str
    mixing_steps: Natural


def report_runs(settings: ReportSettings) -> dict[str, Any]:
    enable_compilation_cache()
    root = Path(settings.runs).expanduser()
    if not root.is_dir():
        raise InputError(f"runs={root} is not a folder.")
    out = Path(settings.out).expanduser() if settings.out else root
    if (out / "config.yaml").exists() or read_summary(out).get("command") not in (None, "compare"):
        out /= "report"  # Its figures/ belongs to another command.
    with claimed(out):
        return {"status": "finished", "name": str(out)} | build_report(root, out, settings.mixing_steps).summary
