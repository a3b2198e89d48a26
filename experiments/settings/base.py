"""The types that settings are built from, and their validation."""

import hashlib
import json
import math
from pathlib import Path
from typing import Annotated, Any, Literal

from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import DictConfig, OmegaConf
from pydantic import AfterValidator, Field

from experiments.settings.configs import Json
from rbmjax._core.settings import Count, Positive, Section
from rbmjax.likelihood.effort import Effort

RUNS = Path("results", "runs")


def absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


Backend = Literal["auto", "native", "jax"]
AbsolutePath = Annotated[str, Field(min_length=1), AfterValidator(absolute)]


class Invocation(Section):
    """How a command was called. This is never stored."""

    typed: list[str] = []
    flags: list[str] = []
    is_resumed: bool = False
    sweep: str | None = None
    swept: list[str] = []
    # The monotonic clock before the libraries were imported. The jobs of a sweep have none.
    began: float | None = None
    # Set by a study, which names the folders of its jobs itself.
    folder: str | None = None

    def sets(self, key: str) -> bool:
        return any(override.lstrip("+").startswith(f"{key}=") for override in self.typed)


class CommandSettings(Section):
    out: Annotated[str, Field(min_length=1)] | None
    progress: bool
    invocation: Invocation = Field(default=Invocation(), exclude=True)
    # The command line has put the folder's settings in its place.
    resume: None = Field(default=None, exclude=True)

    def as_config(self) -> Json:
        """Under the keys that users type."""
        return self.model_dump()


class AISSettings(Section):
    chains: Annotated[Count, Field(ge=8)] = Effort.chains
    max_steps: Count | None = None
    seconds: Positive = Effort.seconds
    error: Annotated[Positive, Field(ge=0.001, le=1)] = Effort.error

    def effort(self, progress: bool = False) -> Effort:
        return Effort(**self.model_dump(), progress=progress)

    @property
    def step_limit(self) -> float:
        return self.max_steps or math.inf


def plain_settings(config: DictConfig, choices: Json) -> Json:
    """The config as plain values. Each chosen group is named after its file, unless it names itself."""
    values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    for group, name in choices.items():
        if isinstance(values.get(group), dict):
            values[group] = {"name": name} | values[group]
    return values


def short_hash(values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:8]


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()
