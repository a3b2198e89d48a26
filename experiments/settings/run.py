"""The settings of `run`: the library's `Spec`, and where the rows come from and the results go."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator

from experiments.settings.base import RUNS, AISSettings, Backend, CommandSettings, short_hash
from experiments.settings.configs import Json, flattened
from experiments.settings.data import DataSection
from experiments.settings.keys import as_keys, split_off
from experiments.settings.migration import FORMAT_VERSION, migrated
from rbmjax._core.settings import Count, NonNegative, Positive, Section, Whole
from rbmjax.training.monitor import Watch
from rbmjax.training.spec import Spec


def _check_devices(value: object) -> object:
    if value != "all" and (type(value) is not int or value < 1):
        raise ValueError("should be a number from 1, or all")
    return value


class CheckpointSettings(Section):
    seconds: NonNegative


class WandbSettings(Section):
    mode: Literal["auto", "online", "offline", "disabled"]
    share: Literal["auto", "metrics", "all"] = "auto"
    project: str | None
    entity: str | None
    group: str | None


class DistributedSettings(Section):
    coordinator: str | None
    processes: Count
    process_id: Whole
    timeout: Positive


class RunSettings(CommandSettings):
    spec: Spec
    data: DataSection
    eval: Watch
    ais: AISSettings
    checkpoint: CheckpointSettings
    snapshots: Whole | list[Count]
    figures: bool
    wandb: WandbSettings
    backend: Backend
    devices: Annotated[int | Literal["all"], BeforeValidator(_check_devices)]
    distributed: DistributedSettings

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        spec, others = split_off(Spec, migrated(values))
        return super().parse(others | {"spec": spec})

    def as_config(self) -> Json:
        return {"format_version": FORMAT_VERSION} | as_keys(self.spec) | self.model_dump(exclude={"spec"})

    def identity(self) -> Json:
        """The settings that decide the model, under dotted keys. All others may change when a run resumes."""
        values = as_keys(self.spec) | {"data": self.data}
        if self.spec.keep == "best":  # The model is picked from the curve.
            values["eval"] = self.eval.model_dump(include={"every", "rows"})
        return {key: value for key, value in flattened(values) if value is not None}

    def named(self, identity: object) -> str:
        spec = self.spec
        steps = f"-k{spec.k}" if spec.k else ""
        readable = f"{spec.name_of('sampler')}{steps}-h{spec.hidden}-{self.data['name']}-seed{spec.seed}"
        return f"{re.sub(r'[^A-Za-z0-9_-]', '_', readable)}-{short_hash(identity)}"

    @property
    def may_grow(self) -> bool:
        """Whether more updates continue the same run. A burn-in, like a schedule, depends on the total."""
        return self.spec.schedule == "constant" and "burn_in" not in self.spec.optimizer

    @property
    def name(self) -> str:
        identity = self.identity()
        if self.may_grow:
            del identity["updates"]
        # Jobs of one sweep need folders of their own, whatever it varies.
        values, swept = dict(flattened(self.as_config())), set(self.invocation.swept) - {"out"}
        return self.named(identity | {key: values[key] for key in swept if values.get(key) is not None})

    @property
    def folder(self) -> Path:
        if self.invocation.folder:
            return Path(self.invocation.folder)
        if self.out is None:
            return RUNS / self.name
        out = Path(self.out).expanduser()
        return out / self.name if self.invocation.sweep else out


def recipe_of(spec: Spec) -> Json:
    """The settings that the seeds of one entry share, wherever their files lie. The rows decide the visible units."""
    values = flattened(as_keys(spec.changed(seed=None, init_from=None, visible_units=None)))
    return {key: value for key, value in values if value is not None}
