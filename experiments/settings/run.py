"""The settings of `run`."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from experiments.settings.base import (
    RUNS,
    AbsolutePath,
    AISSettings,
    Backend,
    Count,
    Natural,
    NonNegative,
    Positive,
    Section,
    short_hash,
)
from experiments.settings.configs import Json, flattened
from experiments.settings.data import DataSection
from experiments.settings.model_file import MODEL_FILE_KEYS, ReadsModel
from rbmjax.errors import InputError

FORMAT_VERSION = 1
# These decide the model. All others may change when a run resumes. A key added later must count only when it
# differs from what earlier releases did, or their folders would be refused and their names would change.
_TRAINING_KEYS = (
    *("sampler", "optimizer", "data", "hidden", "k", "chains", "batch", "updates", "seed"),
    *("lr", "schedule", "centering", "weight_decay", "init_from", "init", "replacement", "step_limit", "keep"),
    *("units", "l1", "l1_squared", *MODEL_FILE_KEYS),
)
_EARLIER_BEHAVIOUR = {"init.weights": "normal", "init.scale": 0.01, "init.biases": "marginals", "replacement": False}
_EARLIER_BEHAVIOUR |= {"step_limit": 0, "keep": "last", "l1": 0, "l1_squared": 0, "units.hidden": "binary"}
_OWN_DEFAULTS = {"k": "sampler", "chains": "sampler"} | dict.fromkeys(
    ("lr", "schedule", "centering", "step_limit"), "optimizer"
)
# For an optimizer that names none of its own.
_COMMON_DEFAULTS = {"schedule": "cosine", "centering": True, "step_limit": 0}
# What `jump` has and `pcd` has not.
_JUMP_KEYS = ("every", "features", "rate", "partial")


def _check_devices(value: object) -> object:
    if value != "all" and (type(value) is not int or value < 1):
        raise ValueError("should be a number from 1, or all")
    return value


def _check_test(value: object) -> object:
    if not isinstance(value, bool) and value != "final":
        raise ValueError("should be true, false or final")
    return value


class InitSettings(Section):
    """The defaults are for folders written before these keys existed."""

    weights: Literal["normal", "uniform", "neighbours"] = "normal"
    scale: NonNegative = 0.01
    biases: Literal["marginals", "zero"] = "marginals"


class UnitSettings(Section):
    visible: Literal["auto", "binary", "spin", "categorical", "gaussian"] = "auto"
    hidden: Literal["binary", "spin", "gaussian", "relu", "drelu"] = "binary"


class EvalSettings(Section):
    every: Count | None
    rows: Count
    likelihood: Literal["auto", "always", "never"]
    test: Annotated[bool | Literal["final"], BeforeValidator(_check_test)]


class CheckpointSettings(Section):
    seconds: NonNegative


class WandbSettings(Section):
    mode: Literal["auto", "online", "offline", "disabled"]
    project: str | None
    entity: str | None
    group: str | None
    share: Literal["auto", "metrics", "all"] = "auto"


class DistributedSettings(Section):
    coordinator: str | None
    processes: Count
    process_id: Natural
    timeout: Positive


class RunSettings(ReadsModel):
    format_version: Count = FORMAT_VERSION
    sampler: Json
    data: DataSection
    optimizer: Json
    hidden: Count
    units: UnitSettings = UnitSettings()
    k: Count | None
    chains: Count | None
    batch: Count
    updates: Count
    seed: Natural
    lr: Positive
    schedule: Literal["cosine", "constant", "linear"]
    centering: bool
    weight_decay: NonNegative
    l1: NonNegative = 0.0
    l1_squared: NonNegative = 0.0
    init_from: AbsolutePath | None
    init: InitSettings = InitSettings()
    replacement: bool = False
    step_limit: NonNegative
    keep: Literal["last", "best"] = "last"
    eval: EvalSettings
    ais: AISSettings
    checkpoint: CheckpointSettings
    snapshots: Natural | list[Count]
    figures: bool
    wandb: WandbSettings
    backend: Backend = "auto"
    devices: Annotated[int | Literal["all"], BeforeValidator(_check_devices)]
    distributed: DistributedSettings

    @model_validator(mode="before")
    @classmethod
    def _lift_own_defaults(cls, values: Json) -> Json:
        """Move the sampler's and the optimizer's own defaults to the top level, their one source."""
        if isinstance(version := values.get("format_version"), int) and version > FORMAT_VERSION:
            raise InputError(f"These settings have format version {version}, which needs a newer rbmjax.")
        values = dict(values)
        for key, group in _OWN_DEFAULTS.items():
            if isinstance(values.get(group), dict) and key in values[group]:
                values[group] = dict(values[group])
                own = values[group].pop(key)
                values[key] = own if values.get(key) is None else values[key]
        return values | {key: value for key, value in _COMMON_DEFAULTS.items() if values.get(key) is None}

    @model_validator(mode="after")
    def _adjust_pcd(self) -> Self:
        """A command that changes the default sampler's class or kernel was written for `pcd`."""
        if any(word.lstrip("+").startswith(("sampler.kernel", "sampler._target_")) for word in self.invocation.typed):
            self.__dict__["sampler"] = self.earlier_sampler
        return self

    @property
    def earlier_sampler(self) -> Json:
        """The sampler that this command had while `pcd` was the default."""
        if self.sampler["name"] != "jump" or self.invocation.sets("sampler"):
            return self.sampler
        shared = {key: value for key, value in self.sampler.items() if key not in _JUMP_KEYS}
        return shared | {"name": "pcd", "_target_": shared["_target_"].replace("rbmjax.Jumping", "rbmjax.Persistent")}

    def changed(self, **values: object) -> Self:
        return self.model_copy(update=values)

    def training_settings(self) -> Json:
        """The settings that decide the model, under dotted keys."""
        values = self.model_dump(include=set(_TRAINING_KEYS))
        if self.units.visible in ("auto", "binary"):
            del values["units"]["visible"]
        return {key: value for key, value in flattened(values) if value not in (None, _EARLIER_BEHAVIOUR.get(key))}

    def recipe(self) -> Json:
        """The training settings that the seeds of one entry share, wherever their files lie."""
        return {
            key: value
            for key, value in self.training_settings().items()
            if key != "seed" and not key.startswith(("data.", "init_from"))
        }

    def named(self, identity: object) -> str:
        steps = f"-k{self.k}" if self.k else ""
        readable = f"{self.sampler['name']}{steps}-h{self.hidden}-{self.data['name']}-seed{self.seed}"
        return f"{re.sub(r'[^A-Za-z0-9_-]', '_', readable)}-{short_hash(identity)}"

    @property
    def may_grow(self) -> bool:
        """Whether more updates continue the same run. A burn-in, like a schedule, depends on the total."""
        return self.schedule == "constant" and "burn_in" not in self.optimizer

    @property
    def name(self) -> str:
        identity = self.training_settings()
        if self.may_grow:
            del identity["updates"]
        # Jobs of one sweep need folders of their own, whatever it varies.
        values, swept = dict(flattened(self.model_dump())), set(self.invocation.swept) - {"out"}
        return self.named(identity | {key: values[key] for key in swept if values.get(key) is not None})

    @property
    def folder(self) -> Path:
        if self.invocation.folder:
            return Path(self.invocation.folder)
        if self.out is None:
            return RUNS / self.name
        out = Path(self.out).expanduser()
        return out / self.name if self.invocation.sweep else out
