"""The `report` command."""

from pathlib import Path

from experiments.outputs.folder import owner_of
from experiments.outputs.locking import claimed
from experiments.reporting.build import REPORT_FILES, build_report
from experiments.settings.base import CommandSettings
from experiments.settings.configs import Json
from rbmjax._core.settings import NonNegative, Whole
from rbmjax.errors import InputError


class ReportSettings(CommandSettings):
    runs: str
    margin: NonNegative | None
    mixing_steps: Whole


def main(values: Json) -> Json:
    settings = ReportSettings.parse(values)
    root = Path(settings.runs).expanduser()
    if not root.is_dir():
        raise InputError(f"runs={root} is not a folder.")
    out = Path(settings.out).expanduser() if settings.out else root
    if not _may_write(out, root):
        if settings.out or not _may_write(out / "report", root):
            raise InputError(f"{out} holds files that this report would overwrite. Choose another out=.")
        out /= "report"
    with claimed(out):
        report = build_report(root, out, settings.mixing_steps, settings.margin)
        return {"status": "finished", "name": str(out)} | report.summary


def _may_write(out: Path, root: Path) -> bool:
    if owner := owner_of(out):
        return owner == "compare" and out.resolve() == root.resolve()
    page = out / "report.html"
    is_ours = page.exists() and b"Made by rbmjax" in page.read_bytes()
    return is_ours or not any((out / name).exists() for name in REPORT_FILES)
