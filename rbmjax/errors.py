"""The errors whose messages are written for users, and the checks that raise them."""

import math
import numbers
from typing import Any


class InputError(ValueError):
    """A setting, array or file that cannot be used. The message names the cause and the remedy."""


class DivergedError(ArithmeticError):
    """Training made a parameter NaN or infinite, first at `update`."""

    def __init__(self, update: int) -> None:
        super().__init__(update)
        self.update = update

    def __str__(self) -> str:
        return f"The parameters became NaN or infinite at update {self.update}. Try a lower learning rate."


def whole_number(name: str, value: Any, minimum: int | None = None) -> int:
    """`value` as an int. A float such as 1e4 counts, because that is how people type 10,000."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not math.isfinite(value) or value != int(value):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    if minimum is not None and value < minimum:
        raise InputError(f"{name} must be at least {minimum}, not {int(value)}.")
    return int(value)


def require_between(name: str, value: Any, low: float, high: float = math.inf, *, strict: bool = False) -> None:
    """Refuse a number outside [low, high], or (low, high) if `strict`. Arrays and tracers pass."""
    if isinstance(value, int | float) and not (low < value < high if strict else low <= value <= high):
        if high == math.inf:
            raise InputError(f"{name} must be {'above' if strict else 'at least'} {low:g}, not {value:g}.")
        span = f"{'strictly ' if strict else ''}between {low:g} and {high:g}"
        raise InputError(f"{name} must be {span}, not {value:g}.")
