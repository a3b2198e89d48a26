"""Hydra's jobs, and the table that ends a sweep.

Jobs may run in other processes or on other hosts, so each leaves its outcome in a file.
"""

import contextlib
import importlib
import json
import secrets
import shutil
import time
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from experiments.cli.failures import describe_failure
from experiments.outputs.console import likelihood_text, print_table, say
from experiments.outputs.runtime import enable_compilation_cache
from experiments.settings.base import RUNS, plain_settings, quoted
from experiments.settings.configs import Json
from experiments.settings.keys import with_keys
from experiments.settings.literals import escaped
from rbmjax._native.backend import asked
from rbmjax.errors import DataWarning
from rbmjax.io.storage import write_text

_UNFINISHED = "It did not finish."


def run_job(command: str, config: DictConfig, config_name: str, invocation: Json) -> None:
    """Run one job. In a sweep, a failure is recorded and the other jobs go on."""
    hydra = HydraConfig.get()
    typed = [override for override in hydra.overrides.task if not override.startswith("out=")]

    def run(sweep: str | None) -> Json:
        values = plain_settings(config, hydra.runtime.choices)
        values["invocation"] = values.get("invocation", {}) | invocation | {"typed": typed, "sweep": sweep}
        enable_compilation_cache()
        with _saying_data_warnings(config_name), asked(str(values.get("backend", "auto"))):
            return importlib.import_module(command).main(values)

    if hydra.mode != RunMode.MULTIRUN:
        run(None)
        return
    outcome: Json = {"job": int(hydra.job.num), "settings": " ".join(typed), "error": _UNFINISHED}
    outcome_file = Path(hydra.runtime.output_dir) / "outcome.json"
    write_text(outcome_file, json.dumps(outcome))
    say(f"\nJob {outcome['job']}: {outcome['settings']}")
    try:
        outcome |= {"summary": run(Path(hydra.sweep.dir).name.lstrip(".")), "error": None}
    except (KeyboardInterrupt, SystemExit):
        write_text(outcome_file, json.dumps(outcome | {"interrupted": True}))
        raise
    except Exception as error:
        if (message := describe_failure(error, config_name)) is None:
            traceback.print_exc()
        outcome["error"] = message or f"{type(error).__name__}: {error}"
        say(outcome["error"])
    write_text(outcome_file, json.dumps(outcome))


@contextlib.contextmanager
def _saying_data_warnings(config_name: str) -> Iterator[None]:
    """Once each, as plain lines with the command's keys."""
    said, show_others = set(), warnings.showwarning

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        if not isinstance(message, DataWarning):
            show_others(message, *details, **more)
        elif str(message) not in said:
            said.add(str(message))
            say(f"Warning: {with_keys(message.args[0], config_name)}")

    with warnings.catch_warnings(action="always", category=DataWarning):
        warnings.showwarning = show
        yield


class Sweep:
    def __init__(self, out: str | None) -> None:
        parent = RUNS if out in (None, "null") else Path(str(out).strip("'\"")).expanduser()
        self.folder = parent.absolute() / f".sweep-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"

    def overrides(self) -> dict[str, str]:
        return {"hydra.sweep.dir": quoted(escaped(str(self.folder))), "hydra.sweep.subdir": "${hydra.job.num}"}

    def print_outcomes(self, has_ended: bool) -> bool:
        """Print the jobs, and return whether any failed."""
        outcomes = [json.loads(path.read_text()) for path in self.folder.glob("*/outcome.json")]
        outcomes.sort(key=lambda outcome: outcome["job"])
        failures = [outcome for outcome in outcomes if _status(outcome, has_ended) == "FAILED"]
        if outcomes:
            say("")
            columns = ["job", "settings", "status", "log-likelihood (nats)", "training (s)", "folder"]
            print_table(columns, [_row(outcome, has_ended) for outcome in outcomes])
        for outcome in failures:
            say(f"Job {outcome['job']} ({outcome['settings']}) failed. {outcome['error']}")
        if not has_ended and (self.folder / ".submitit").exists():
            say(f"Jobs that were submitted go on, and need {self.folder}. scancel stops those on Slurm.")
        elif failures and (self.folder / ".submitit").exists():
            say(f"The launcher's logs are in {self.folder / '.submitit'}.")
        else:
            shutil.rmtree(self.folder, ignore_errors=True)
            with contextlib.suppress(OSError):
                self.folder.parent.rmdir()  # Succeeds only if no job made a folder.
        return bool(failures)


def _status(outcome: Json, has_ended: bool) -> str | None:
    """For a job without a result."""
    if outcome.get("interrupted"):
        return "interrupted"
    if outcome["error"] == _UNFINISHED and not has_ended:
        return "unfinished"
    return outcome["error"] and "FAILED"


def _row(outcome: Json, has_ended: bool) -> list[str]:
    start = [str(outcome["job"]), outcome["settings"]]
    if status := _status(outcome, has_ended):
        return [*start, status, "", "", ""]
    summary = outcome["summary"]
    if not summary:
        return [*start, "helped another host", "", "", ""]
    splits = [split for split in ("valid", "test") if summary.get(f"{split}_log_likelihood") is not None]
    score = f"{likelihood_text(summary, splits[0])} ({splits[0]})" if splits else ""
    seconds = f"{summary['train_seconds']:.1f}" if "train_seconds" in summary else ""
    return [*start, summary["status"], score, seconds, summary["name"]]
