"""The library names Python arguments in its messages. These are the keys that users type for them."""

import ast
import contextlib
from collections.abc import Iterator

from experiments.settings.configs import known_keys
from rbmjax.errors import InputError, Message

_NOT_KEYS = {"load_recommender": "`recommend`", "load_stack": "`stack`", "ratings": "ratings (new_user=FILE)"}
_RENAMED = {"visible_units": "units.visible", "hidden_units": "units.hidden"}


def with_keys(text: str, config_name: str) -> str:
    """`text`, with each argument as the key of that name in one command."""
    keys = known_keys(config_name)

    def word(name: str, assignment: str) -> str:
        nested = [key for key in keys if key.endswith(f".{name}")]
        key = next((key for key in (name, f"data.{name}", *nested) if key in keys), _RENAMED.get(name, name))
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
    if isinstance(value, list):
        return f"=[{','.join(f'{item!r}' if ',' in str(item) else str(item) for item in value)}]"
    return f"={value}" if isinstance(value, str) else assignment.lower()
