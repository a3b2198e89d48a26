"""The types that settings are built from, and their validation."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import pydantic
from pydantic import BeforeValidator, Field

from rbmjax.errors import InputError

# pydantic names the member of a union that it tried, in the path of an error.
_TYPE_NAMES = ("int", "float", "bool", "str")


class UnknownKeyError(InputError):
    def __init__(self, key: str) -> None:
        super().__init__(key)
        self.key = key

    def __str__(self) -> str:
        return f"There is no setting {self.key!r}."


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


Count = Annotated[int, BeforeValidator(_not_boolean), Field(ge=1, le=2**31 - 1)]
Counts = Annotated[list[Count], BeforeValidator(as_list), Field(min_length=1)]
Whole = Annotated[int, BeforeValidator(_not_boolean), Field(ge=0, le=2**32 - 1)]
Positive = Annotated[float, BeforeValidator(_not_boolean), Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, BeforeValidator(_not_boolean), Field(ge=0, allow_inf_nan=False)]


class Section(pydantic.BaseModel):
    """Frozen settings, which refuse a bad value with one line."""

    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, protected_namespaces=(), arbitrary_types_allowed=True, defer_build=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as failure:
            error, *others = failure.errors()
        path = [part for part in map(str, error["loc"]) if part.isidentifier() and part not in _TYPE_NAMES]
        key = ".".join(path)
        if error["type"] == "extra_forbidden":
            raise UnknownKeyError(key)
        if error["type"] == "missing":
            raise InputError(f"{key}=... is required.")
        if isinstance(own := error.get("ctx", {}).get("error"), InputError):
            raise own
        words = [
            each["ctx"]["expected"] for each in others if each["type"] == "literal_error" and each["loc"][0] == key
        ]
        problem = error["msg"].removeprefix("Value error, ").removeprefix("Input ").split(", unable to")[0]
        problem = ", or ".join([problem, *words])
        setting = f"``{key}={error['input']!r}``" if len(path) == 1 else f"{key}={error['input']}"
        raise InputError(f"{setting} is not valid: it {problem}." if key else problem)

    def changed(self, **values: object) -> Self:
        """A copy with other `values`."""
        return self.model_copy(update=values)
