"""The types that settings are built from, and their validation."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import DictConfig, OmegaConf
from pydantic import AfterValidator, BeforeValidator, Field

from experiments.settings.configs import Json
from rbmjax.errors import InputError

RUNS = Path("results", "runs")


class UnknownKeyError(InputError):
    def __init__(self, key: str) -> None:
        super().__init__(key)
        self.key = key


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


def absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


Count = Annotated[int, BeforeValidator(_not_boolean), Field(ge=1, le=2**31 - 1)]
Counts = Annotated[list[Count], BeforeValidator(as_list), Field(min_length=1)]
Natural = Annotated[int, BeforeValidator(_not_boolean), Field(ge=0, le=2**32 - 1)]
Positive = Annotated[float, BeforeValidator(_not_boolean), Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, BeforeValidator(_not_boolean), Field(ge=0, allow_inf_nan=False)]
Backend = Literal["auto", "native", "jax"]
AbsolutePath = Annotated[str, Field(min_length=1), AfterValidator(absolute)]


class Section(pydantic.BaseModel):
    """Types and limits only. Defaults live in conf/, so that each has one source."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, protected_namespaces=())

    @classmethod
    def parse(cls, values: Json) -> Self:
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as failure:
            error = failure.errors()[0]
        key = ".".join(part for part in error["loc"] if isinstance(part, str) and "[" not in part)
        if error["type"] == "extra_forbidden":
            raise UnknownKeyError(key)
        if error["type"] == "missing":
            raise InputError(f"{key}=... is required.")
        problem = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise InputError(f"{key}={error['input']} is not valid: it {problem}." if key else problem)


class Invocation(Section):
    """How a command was called. This is never stored."""

    typed: list[str] = []
    flags: list[str] = []
    sweep: str | None = None
    swept: list[str] = []
    # Set by a study, which names the folders of its jobs itself.
    folder: str | None = None

    def sets(self, key: str) -> bool:
        return any(override.lstrip("+").startswith(f"{key}=") for override in self.typed)


class CommandSettings(Section):
    out: Annotated[str, Field(min_length=1)] | None
    progress: bool
    invocation: Invocation = Field(default=Invocation(), exclude=True)


class AISSettings(Section):
    chains: Annotated[Count, Field(ge=8)]
    max_steps: Count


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
