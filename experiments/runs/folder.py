"""The files of a run folder, and the rules that keep one run from overwriting another."""

import contextlib
import dataclasses
import json
import operator
import os
from pathlib import Path

import yaml

from experiments.outputs import summary as summaries
from experiments.outputs.console import say
from experiments.outputs.folder import owner_of, resume_line
from experiments.outputs.summary import read_summary, strict
from experiments.settings.configs import Json
from experiments.settings.literals import literal_yaml, load_literal
from experiments.settings.migration import FORMAT_VERSION, migrated_identity
from experiments.settings.run import RunSettings
from rbmjax.errors import InputError, NewerFormatError
from rbmjax.io.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from rbmjax.io.model_file import load_model
from rbmjax.io.storage import reporting_damage, require_known_version, write_text
from rbmjax.model import RBM
from rbmjax.training.trainer import TrainState

_OWN_FILES = ("draws", "summary.json", "metrics.jsonl", "model.npz", "checkpoint.npz", "figures", "snapshots")


@dataclasses.dataclass(frozen=True)
class Earlier:
    """What a folder holds of the same run."""

    checkpoint: Checkpoint | None = None
    # Set if that run is finished, and scored as the new settings ask.
    summary: Json | None = None

    @property
    def backend(self) -> str | None:
        """The one that it began on. Folders from before there was a choice have none on record."""
        record = self.checkpoint.notes if self.checkpoint else self.summary
        return record.get("backend", "jax") if record else None


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.metrics = path / "metrics.jsonl"
        self.model = path / "model.npz"
        self.checkpoint = path / "checkpoint.npz"
        self.previous_checkpoint = path / "checkpoint.previous.npz"
        self.figures = path / "figures"

    def snapshot(self, update: int) -> Path:
        (self.path / "snapshots").mkdir(exist_ok=True)
        return self.path / "snapshots" / f"update_{update:09d}.npz"

    def draw(self, update: int) -> Path:
        (self.path / "draws").mkdir(exist_ok=True)
        return self.path / "draws" / f"update_{update:09d}.npz"

    def is_finished(self) -> bool:
        return read_summary(self.path).get("status") == "finished"

    def write_config(self, settings: RunSettings) -> None:
        write_text(self.config, literal_yaml(settings.as_config() | {"out": str(self.path)}))

    def read_config(self) -> RunSettings:
        with reporting_damage(self.config, yaml.YAMLError):
            values = load_literal(self.config)
        require_known_version(
            self.config, values.get("format_version") if isinstance(values, dict) else None, FORMAT_VERSION
        )
        try:
            return RunSettings.parse(values | {"out": str(self.path)})
        except InputError as error:
            raise InputError(f"{self.config} does not hold the settings of a run ({error}).") from None

    def write_metrics(self, rows: list[Json]) -> None:
        write_text(self.metrics, "".join(map(_metrics_line, rows)))

    def read_metrics(self) -> list[Json]:
        with reporting_damage(self.metrics):
            return [json.loads(line) for line in self.metrics.read_text().split("\n")[:-1]]  # A kill may halve a line.

    def append_metrics(self, row: Json) -> None:
        try:
            with self.metrics.open("a") as file:
                file.write(_metrics_line(row))
        except OSError as error:
            message = f"Cannot write {self.metrics}: {error.strerror}. The last checkpoint is intact."
            raise OSError(error.errno, message) from error

    def write_checkpoint(self, state: TrainState, notes: Json, best: RBM | None) -> None:
        # A hard link keeps the one before at no cost, and checkpoint.npz itself is never absent.
        with contextlib.suppress(OSError):
            self.previous_checkpoint.unlink(missing_ok=True)
            os.link(self.checkpoint, self.previous_checkpoint)
        save_checkpoint(self.checkpoint, state, notes, best)

    def earlier_work(self, settings: RunSettings, fingerprints: Json) -> Earlier:
        """What can be continued here. Refuses a folder that holds anything else of ours."""
        if not self.config.exists():
            if found := [name for name in _OWN_FILES if (self.path / name).exists()]:
                raise InputError(
                    f"{self.path} holds {found[0]} but no config.yaml, so it is no run to continue. "
                    "Choose another out=."
                )
            return Earlier()
        if owner_of(self.path) == "search":
            raise InputError(f"{self.path} holds the results of `search`. {resume_line('search', self.path)}")
        stored, summary = self.read_config(), read_summary(self.path)
        checkpoint = self._read_checkpoint() if self.checkpoint.exists() else None
        # config.yaml can be edited, so the checkpoint has the last word on what was trained.
        trained = migrated_identity(checkpoint.notes["training"]) if checkpoint else {}
        known = fingerprints | (checkpoint.notes if checkpoint else summary)
        self._require_same(stored.identity() | trained, known, settings, fingerprints)

        is_done = summary.get("status") == "finished" and summary["updates"] == settings.spec.updates
        damage = self._model_damage() if is_done else None
        if is_done and not damage and _is_scored_as_asked(stored, settings, summary["reliable"]):
            return Earlier(checkpoint, summary)
        if damage and checkpoint is None and self.model.exists():
            raise InputError(f"{damage} There is no checkpoint to mend it from. To train again, choose another out=.")
        if damage:
            say(f"{damage} It is {'written again from the checkpoint' if checkpoint else 'trained again'}.")
        if checkpoint is None and self.model.exists():
            raise InputError(
                f"{self.checkpoint} is missing, so this run cannot go on. Use init_from={self.path} with another out=."
            )
        return Earlier(checkpoint)

    def _model_damage(self) -> str | None:
        try:
            load_model(self.model)
        except NewerFormatError:
            raise
        except InputError as error:
            return str(error)
        return None

    def _read_checkpoint(self) -> Checkpoint:
        try:
            return load_checkpoint(self.checkpoint)
        except NewerFormatError:
            raise
        except InputError as error:
            remedy = "Choose another out=, or delete the file to train from the start."
            if self.previous_checkpoint.exists():
                remedy = (
                    f"To go on from the one before, rename {self.previous_checkpoint.name} to {self.checkpoint.name}."
                )
            raise InputError(f"{error} Nothing was changed. {remedy}") from None

    def _require_same(self, old: Json, known: Json, settings: RunSettings, fingerprints: Json) -> None:
        new = settings.identity()
        changed = [key for key in old | new if old.get(key) != new.get(key)]
        altered = [name for name in fingerprints if known[name] != fingerprints[name]]
        # The same contents may come from a moved or converted file.
        for name, prefix in (("data_fingerprint", "data."), ("init_fingerprint", "init_from")):
            changed = [key for key in changed if name in altered or not key.startswith(prefix)]
        if settings.may_grow and settings.spec.updates > old["updates"]:
            changed.remove("updates")
        for group in ("sampler", "optimizer", "data"):
            if f"{group}.name" in changed:
                changed = [key for key in changed if not key.startswith(f"{group}.") or key == f"{group}.name"]
        if changed:
            differences = "; ".join(
                f"{key.removesuffix('.name')} was {old.get(key)}, now {new.get(key)}" for key in changed
            )
            hint = (
                " Only schedule=constant lets updates grow, unless draws are kept, and they never shrink."
                if "updates" in changed
                else ""
            )
            remedy = resume_line("run", self.path)
            raise InputError(f"{self.path} holds a run with other settings: {differences}.{hint} {remedy}")
        for name in altered:
            what = "on other data" if name == "data_fingerprint" else "from another init_from model"
            remedy = "Restore the file, or choose another out=."
            if name == "data_fingerprint" and settings.data.get("split") == "format_1":
                remedy += (
                    " If the file is unchanged, an earlier release read it otherwise, as it did no-break spaces: go on "
                    f"with init_from={self.path}, data.split=format_1 and another out=."
                )
            raise InputError(
                f"{self.path} was trained {what}: its fingerprint was {known[name]}, now {fingerprints[name]}. {remedy}"
            )


def _is_scored_as_asked(stored: RunSettings, asked: RunSettings, is_reliable: bool) -> bool:
    """A reliable score stands unless a smaller error is asked for. Another is tried again under wider limits."""
    old, new = ((bool(run.eval.test), run.figures) for run in (stored, asked))
    limits = ((ais.chains, ais.step_limit, ais.seconds) for ais in (stored.ais, asked.ais))
    return old == new and stored.ais.error <= asked.ais.error and (is_reliable or all(map(operator.ge, *limits)))


def _metrics_line(row: Json) -> str:
    return json.dumps(strict({"format_version": summaries.FORMAT_VERSION} | row)) + "\n"
