"""The errors whose messages are written for users, and the checks that raise them."""

import math
import numbers
import re
import warnings
from collections.abc import Callable
from typing import Self, cast

_ARGUMENT = re.compile(r"``(\w+)(=.*?)?``")


class Message(str):
    """Text that knows which Python arguments it names, so that a command line can show its own keys for them.

    It is written with ``name`` or ``name=value`` in double backticks, and reads without them.
    """

    marked: str

    def __new__(cls, text: str) -> Self:
        marked = getattr(text, "marked", text)
        message = super().__new__(cls, _ARGUMENT.sub(r"\1\2", marked))
        message.marked = marked
        return message

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(name for name, _ in _ARGUMENT.findall(self.marked))

    def reworded(self, word: Callable[[str, str], str | None]) -> "Message":
        """With each argument replaced by `word(name, "=value" or "")`, where that gives any."""
        return Message(_ARGUMENT.sub(lambda found: word(*found.groups("")) or found[0], self.marked))


class InputError(ValueError):
    """An argument, array or file that cannot be used. `message.arguments` holds the arguments that it names."""

    @property
    def message(self) -> Message:
        return Message(self.args[0] if len(self.args) == 1 and isinstance(self.args[0], str) else super().__str__())

    def __str__(self) -> str:
        return str(self.message)


class NewerFormatError(InputError):
    """A file that a later release wrote."""


class TrainingWarning(UserWarning):
    """A training that runs, but is going wrong."""


class DataWarning(UserWarning):
    """Data that was read, but perhaps not as it was meant."""


def warn_about_data(text: str) -> None:
    warnings.warn(DataWarning(Message(text)), stacklevel=2)


class DivergedError(ArithmeticError):
    """Training made a parameter NaN or infinite, first at `update`."""

    def __init__(self, update: int) -> None:
        super().__init__(update)
        self.update = update

    def __str__(self) -> str:
        return f"The parameters became NaN or infinite at update {self.update}. Try a lower learning rate."


def whole_number(name: str, value: object, minimum: int | None = None) -> int:
    """`value` as an int. A float such as 1e4 counts, because that is how people type 10,000."""
    if not isinstance(value, numbers.Real) or isinstance(value, bool) or not float(value).is_integer():
        raise InputError(f"``{name}`` must be a whole number, not {value!r}.")
    number = cast(int, math.trunc(value))
    if minimum is not None and number < minimum:
        raise InputError(f"``{name}`` must be at least {minimum}, not {number}.")
    return number


def require_between(name: str, value: object, low: float, high: float = math.inf, *, strict: bool = False) -> None:
    """Refuse a number outside [low, high], or (low, high) if `strict`. Arrays and tracers pass."""
    if isinstance(value, int | float) and not (low < value < high if strict else low <= value <= high):
        if high == math.inf:
            raise InputError(f"``{name}`` must be {'above' if strict else 'at least'} {low:g}, not {value:g}.")
        span = f"{'strictly ' if strict else ''}between {low:g} and {high:g}"
        raise InputError(f"``{name}`` must be {span}, not {value:g}.")


def checked_seed(seed: object) -> int:
    """JAX keeps 32 bits of a seed, so a larger one would repeat a smaller one's stream."""
    if abs(number := whole_number("seed", seed)) >= 2**32:
        raise InputError(f"``seed`` must be below 2³² (4,294,967,296), not {number}.")
    return number


def require_instance(name: str, value: object, kind: type, advice: str) -> None:
    if isinstance(value, type) and issubclass(value, kind):
        raise InputError(f"``{name}`` is the class {value.__name__}. Pass an instance: {value.__name__}().")
    if not isinstance(value, kind):
        found = value.__name__ if isinstance(value, type) else type(value).__name__
        raise InputError(f"``{name}`` must be an rbmjax.{kind.__name__}, not {found}. {advice}")
