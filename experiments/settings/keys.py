"""The library names Python arguments in its messages. These are the keys that users type for them."""

import ast
import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from experiments.settings.configs import Json, flattened, known_keys, nested
from rbmjax._core.settings import Section, UnknownKeyError
from rbmjax.errors import InputError, Message

_NOT_KEYS = {"load_recommender": "`recommend`", "load_stack": "`stack`", "ratings": "ratings (new_user=FILE)"}
# The fields of `Spec` and `Rules` whose keys lie in a section.
_RENAMED = {"visible_units": "units.visible", "hidden_units": "units.hidden"}
_RENAMED |= {f"init_{name}": f"init.{name}" for name in ("weights", "scale", "biases")}
_RENAMED |= {unit: f"budget.{unit}" for unit in ("seconds", "work", "sweeps")}
_RENAMED |= {"factors": "tuning.factors", "widenings": "tuning.widenings", "tuning_fraction": "tuning.valid_fraction"}

Fields = TypeVar("Fields", bound=Section)


def as_keys(fields: Section, only: set[str] | None = None) -> Json:
    """The library's settings, as a command's."""
    return nested({_RENAMED.get(name, name): value for name, value in fields.model_dump(include=only).items()})


def split_off(kind: type[Fields], values: Mapping[str, Any]) -> tuple[Fields, Json]:
    """The library's settings of this `kind` among a command's `values`, and the values that are left."""
    rest, own = {key: dict(value) if isinstance(value, dict) else value for key, value in values.items()}, {}
    places = {name: _RENAMED.get(name, name).rpartition(".") for name in kind.model_fields}
    for name, (section, _, key) in places.items():
        if isinstance(holder := rest.get(section) if section else rest, dict) and key in holder:
            own[name] = holder.pop(key)
    sections = {section for section, _, _ in places.values()}
    for key, _ in flattened({section: rest.pop(section) for section in sections & rest.keys()}):
        raise UnknownKeyError(key)
    return kind.parse(own), rest


def with_keys(text: str, config_name: str) -> str:
    """`text`, with each argument as the key of that name in one command."""
    keys = known_keys(config_name)

    def word(name: str, assignment: str) -> str:
        inner = [key for key in keys if key.endswith(f".{name}")]
        usual = _RENAMED.get(name, name)
        key = next((key for key in (name, usual, f"data.{name}", *inner) if key in keys), name)
        return _NOT_KEYS.get(name) or key + _as_typed(assignment)

    return str(Message(text).reworded(word))


def under(section: str, text: str) -> str:
    """`text`, with each argument as a key of `section`."""

    def word(name: str, assignment: str) -> str:
        return _RENAMED.get(name, f"{section}.{name}") + _as_typed(assignment)

    return str(Message(text).reworded(word))


@contextlib.contextmanager
def keys_under(section: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (under(section, error.message),)
        raise


def _as_typed(assignment: str) -> str:
    try:
        value = ast.literal_eval(assignment[1:])
    except (ValueError, SyntaxError):
        return assignment
    if isinstance(value, dict):
        return "={" + ",".join(f"{key}:{item}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"=[{','.join(f'{item!r}' if ',' in str(item) else str(item) for item in value)}]"
    return f"={value}" if isinstance(value, str) else assignment.lower()
