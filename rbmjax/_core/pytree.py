"""The base class of models, kernels, samplers and their states."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any, ClassVar, Self, dataclass_transform

import jax

from rbmjax.errors import InputError, require_between, whole_number


def static(default: Any = dataclasses.MISSING, *, minimum: float = -math.inf) -> Any:
    """Mark a field of a `PyTree` as static, with an optional `default` and `minimum`. Its values must be hashable."""
    return dataclasses.field(default=default, metadata={"static": True, "bounds": {"low": minimum}})


def bounded(default: float, low: float, high: float = math.inf, *, strict: bool = False) -> Any:
    """A leaf that must lie between `low` and `high`, and with `strict` on neither."""
    return dataclasses.field(default=default, metadata={"bounds": {"low": low, "high": high, "strict": strict}})


def untraced(*, default: None, kw_only: bool = True) -> Any:
    """Mark a field that JAX never sees. It compiles nothing, and has its `default` in whatever JAX rebuilds."""
    return dataclasses.field(default=default, kw_only=kw_only, repr=False, metadata={"untraced": True})


def _checked(field: dataclasses.Field, value: object, is_static: bool) -> object:
    kind = field.type.__name__ if isinstance(field.type, type) else str(field.type)
    if isinstance(value, str) and kind == "str" and not is_static:
        raise InputError(f"The field {field.name} holds text, which JAX cannot trace. Mark it rbmjax.static().")
    if not is_static and hasattr(value, "dtype"):
        return value
    if kind == "int" or (kind == "int | None" and value is not None):
        return whole_number(field.name, value)
    if kind == "bool" and not isinstance(value, bool):
        raise InputError(f"``{field.name}`` must be true or false, not {value!r}.")
    if kind == "float" and not hasattr(value, "dtype"):
        if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
            raise InputError(f"``{field.name}`` must be a finite number, not {value!r}.")
        return float(value)  # An int leaf would compile a second program.
    return value


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field, untraced))
class PyTree:
    """Every subclass is a frozen dataclass and a JAX pytree.

    Fields marked `static()`, here or in a base class, may fix shapes, and a new value compiles anew.
    All others are leaves: they can be vmapped, and a new value compiles nothing.
    """

    _static: ClassVar[list[str]] = []

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclasses.dataclass(frozen=True, eq=False)(cls)
        fields = dataclasses.fields(cls)  # type: ignore[arg-type]
        fixed = [field.name for field in fields if field.metadata.get("static") or field.name in cls._static]
        cls._static = fixed
        dynamic = [field.name for field in fields if field.name not in fixed and "untraced" not in field.metadata]

        def flatten(node: PyTree) -> tuple[list[tuple], tuple]:
            children = [(jax.tree_util.GetAttrKey(name), getattr(node, name)) for name in dynamic]
            return children, tuple(getattr(node, name) for name in fixed)

        def unflatten(static_values: tuple, children: Iterable) -> PyTree:
            # JAX rebuilds trees around placeholders, which must not meet the checks.
            node = object.__new__(cls)
            node.__dict__.update(zip((*fixed, *dynamic), (*static_values, *children), strict=True))
            return node

        jax.tree_util.register_pytree_with_keys(cls, flatten, unflatten)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            self.__dict__[field.name] = _checked(field, getattr(self, field.name), field.name in self._static)
            if bounds := field.metadata.get("bounds"):
                require_between(field.name, getattr(self, field.name), **bounds)
        self.check()

    def check(self) -> None:
        """Raise `InputError` if the fields make no sense. Runs on construction."""

    def replace(self, **changes: object) -> Self:
        """A copy with the fields named in `changes` changed."""
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]


def is_ours(part: object) -> bool:
    """Whether a kernel or a sampler, with all that it holds, is the library's own."""
    inner = [value for value in vars(part).values() if isinstance(value, PyTree)]
    return type(part).__module__.startswith("rbmjax.") and all(map(is_ours, inner))


def operation_of(part: object) -> str | None:
    """The operation that a kernel's or a sampler's own class names. A subclass may do anything, so it inherits none."""
    return vars(type(part)).get("_operation")
