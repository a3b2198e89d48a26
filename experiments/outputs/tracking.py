"""Weights & Biases, as a copy of the run folder that can never hold a training up."""

import contextlib
import functools
import glob
import os
import re
import secrets
import shlex
import shutil
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from experiments.outputs.console import say
from experiments.outputs.sharing import LADDER_CURVES, SCORES, SETTINGS, allowed, is_public
from experiments.settings.base import short_hash
from experiments.settings.configs import Json
from experiments.settings.run import RunSettings, WandbSettings

_CONNECT_SECONDS = 15
_UPLOAD_SECONDS = 60
# Beyond W&B's own time-outs, for the calls that have none.
_GRACE_SECONDS = 20
# W&B shows 255 as killed, and any other code but 0 as failed.
_EXIT_CODES = {"finished": 0, "interrupted": 255}
# Left alone, W&B records the command line, host, git state, code, packages and disks, and links to its own logs.
_COLLECT_NOTHING: Json = {"host": "", "docker": "", "save_code": False, "x_save_requirements": False, "symlink": False}
_COLLECT_NOTHING |= dict.fromkeys(("x_disable_meta", "x_disable_stats", "x_disable_machine_info"), True)
_COLLECT_NOTHING |= dict.fromkeys(("disable_git", "disable_code", "disable_job_creation", "sagemaker_disable"), True)
# Names that the commands make up themselves.
_OWN_GROUP = re.compile(r"(compare|stack|search)-[0-9a-f]{8}|sweep-\d{8}-\d{6}-[0-9a-f]{4}")
_say_once = functools.cache(say)


def agent_run_id() -> str | None:
    """The id that `wandb agent` has given this process, which W&B uses whatever we ask for."""
    return os.environ.get("WANDB_RUN_ID") if os.environ.get("WANDB_SWEEP_ID") else None


class Tracker:
    """One W&B run. Any failure is reported once and ends the tracking, not the job.

    Everything for W&B passes through here. Unless all may be shared, only what `sharing` allows goes on.
    """

    def __init__(self, settings: WandbSettings, folder: Path) -> None:
        self._settings, self._folder = settings, folder
        self._run: Any = None
        self._offline = self._shares_all = False
        self._next_step = 0

    def start(self, run_id: str, name: str, group: str | None, config: Json, job_type: str = "train") -> None:
        """Open the run, or continue the one that has `run_id`."""
        # Where the variable and the setting disagree, the one that sends less wins.
        modes = {os.environ.get("WANDB_MODE"), self._settings.mode}
        if "disabled" in modes:
            return
        folder = Path(os.environ.get("WANDB_DIR") or self._folder).absolute()
        wants_offline = bool(modes & {"offline", "dryrun"})
        share, has_own_loader = self._settings.share, job_type in ("recommend", "reproduce")
        with contextlib.suppress(Exception):  # A model's folder may hold any config.yaml, and is then not public.
            self._shares_all = share == "all" or (share == "auto" and is_public(config, has_own_loader))
        if not self._shares_all:
            config, name = allowed(config, SETTINGS), f"{job_type}-{run_id}"
            group = group if group is None or _OWN_GROUP.fullmatch(group) else short_hash(group)
            _say_once("W&B gets curves, scores and settings only. wandb.share=all adds figures, the model and paths.")
        collecting = {} if self._shares_all else _COLLECT_NOTHING

        def open_run(offline: bool) -> None:
            import wandb

            self._offline = offline or not wandb.login(prompt=False, verify=False)
            if self._offline and not offline and "online" in modes:
                say("Warning: W&B was asked to be online, but you are not logged in. Run `wandb login`.")
            self._run = wandb.init(
                mode="offline" if self._offline else "online",
                # A failed attempt to go online keeps its id taken.
                id=f"{run_id}-offline" if offline and not wants_offline else run_id,
                resume=None if self._offline else "allow",
                name=name,
                job_type=job_type,
                project=self._settings.project or os.environ.get("WANDB_PROJECT") or "rbmjax",
                entity=self._settings.entity,
                group=self._settings.group or os.environ.get("WANDB_RUN_GROUP") or group,
                config=config,
                dir=folder,
                reinit="create_new",
                settings=wandb.Settings(
                    silent=True,
                    console="off",
                    init_timeout=_CONNECT_SECONDS,
                    finish_timeout=_UPLOAD_SECONDS,
                    **collecting,
                ),
            )
            self._next_step = 0 if self._offline else self._run.step
            if not self._offline:
                say(f"W&B: {self._run.url}")

        if not self._attempt(lambda: open_run(wants_offline), _CONNECT_SECONDS) and not wants_offline:
            self._attempt(lambda: open_run(True), _CONNECT_SECONDS)
        if not self._shares_all:
            # The debug logs name paths. They go now, and not at the end, which a killed job never reaches.
            for logs in folder.glob(f"wandb/*-{glob.escape(run_id)}*/logs"):
                shutil.rmtree(logs, ignore_errors=True)

    def log(self, row: Json) -> None:
        """Send one row of metrics, unless the run already has it."""
        if not self._shares_all:
            row = {key: value for key, value in row.items() if isinstance(value, int | float) or key in LADDER_CURVES}
        if self._run is not None and row["update"] >= self._next_step:
            self._attempt(lambda: self._run.log(_scalars(row), step=row["update"], commit=True), 0)

    def finish(self, summary: Json, figures: list[Path], model: Path | None = None, tables: Json | None = None) -> None:
        if (run := self._run) is None:
            return

        def upload() -> None:
            import wandb

            if not self._shares_all:
                run.summary.update(allowed(summary, SCORES))
                return
            run.summary.update(summary)
            for name, records in (tables or {}).items():
                if records:
                    run.log({name: wandb.Table(list(records[0]), [list(record.values()) for record in records])})
            if figures:
                run.log({f"figures/{path.stem}": wandb.Image(str(path)) for path in figures})
            if model is not None:
                artifact = wandb.Artifact(f"model-{run.id}", type="model")
                artifact.add_file(str(model), policy="immutable")  # Else a copy is staged outside the run folder.
                run.log_artifact(artifact)

        sync_folder = Path(run.dir).parent
        self._attempt(upload, 0)
        self._attempt(lambda: run.finish(exit_code=_EXIT_CODES.get(summary.get("status", ""), 1)), _UPLOAD_SECONDS)
        self._run = None
        if self._offline:
            say(f"W&B is offline. To upload this run: wandb login && wandb sync {shlex.quote(str(sync_folder))}")

    def _attempt(self, call: Callable[[], object], seconds: float) -> bool:
        outcome: list[str | None] = []

        def guarded() -> None:
            try:
                call()
                outcome.append(None)
            except Exception as error:
                outcome.append((str(error).strip().splitlines() or [type(error).__name__])[0])

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        thread.join(seconds + _GRACE_SECONDS)
        if problem := (outcome or ["no answer"])[0]:
            say(f"Warning: W&B failed ({problem}). The job goes on, and {self._folder} has the full record.")
            self._run = None
        return problem is None


def track_results(
    settings: WandbSettings,
    folder: Path,
    summary: Json,
    figures: list[Path],
    tables: dict[str, list[Json]] | None = None,
    rows: Sequence[Json] = (),
) -> None:
    """One W&B run for a finished command: its settings, curve, tables, figures and plain results."""
    tracker, name = Tracker(settings, folder), summary["name"]
    tracker.start(secrets.token_hex(6), name, name, summary["settings"], job_type=summary["command"])
    for row in rows:
        tracker.log(row)
    plain = {key: value for key, value in summary.items() if key == "ranking" or not isinstance(value, dict | list)}
    tracker.finish(plain, figures, tables=tables)


def track_again(settings: RunSettings, folder: Path, summary: Json, rows: Sequence[Json]) -> None:
    """A finished training, as the W&B run of an agent."""
    tracker = Tracker(settings.wandb, folder)
    tracker.start(str(agent_run_id()), settings.name, None, settings.as_config())
    for row in rows:
        tracker.log(row)
    tracker.finish(summary, [])


def _scalars(row: Json) -> Json:
    """W&B plots numbers, not lists: `swap_rate` becomes `swap_rate/0`, `swap_rate/1` and so on."""
    flat: Json = {}
    for name, value in row.items():
        flat |= {f"{name}/{index}": x for index, x in enumerate(value)} if isinstance(value, list) else {name: value}
    return flat
