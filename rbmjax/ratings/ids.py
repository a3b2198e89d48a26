"""The ids of users and items, which are text."""

import math
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from rbmjax.errors import InputError

# An array of fixed width gives every entry the room of the longest. Past this, entries share Python strings.
_LONGEST_FIXED = 16


def as_ids(values: ArrayLike | Iterable) -> np.ndarray:
    """`values` as text, in memory that follows their size. The number 7.0 is the id 7."""
    given = np.asarray(values, object)
    texts = {value: _as_text(value) for value in set(given.ravel().tolist())}
    kind = object if max(map(len, texts.values()), default=0) > _LONGEST_FIXED else str
    return np.array([texts[value] for value in given.ravel().tolist()], kind).reshape(given.shape)


def without_decimal(text: str) -> str:
    """A program that held ids as floats writes 12 as 12.0."""
    return text[:-2] if text.endswith(".0") and re.fullmatch(r"-?\d+", text[:-2]) else text


def distinct(ids: np.ndarray) -> np.ndarray:
    return np.array(sorted(set(ids.tolist())), ids.dtype)


def numbered(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ids in order, and each entry's place among them."""
    known = distinct(ids)
    return known, places_in(known, ids)


def places_in(known: np.ndarray, ids: ArrayLike) -> np.ndarray:
    """The place of each id among the `known` ones, or len(known) for one that is not there."""
    place_of = {text: place for place, text in enumerate(known.tolist())}
    place_of = {without_decimal(text): place for text, place in place_of.items()} | place_of
    given = np.asarray(ids, object)
    asked = given.ravel().tolist()
    texts = {value: _as_text(value) for value in set(asked)}
    found = {
        value: place_of.get(text, place_of.get(without_decimal(text), len(known))) for value, text in texts.items()
    }
    return np.fromiter(map(found.__getitem__, asked), np.int64, len(asked)).reshape(given.shape)


def is_among(ids: ArrayLike, known: np.ndarray) -> np.ndarray:
    return places_in(known, ids) < len(known)


def known_places(known: np.ndarray, ids: ArrayLike, name: str) -> np.ndarray:
    places = places_in(known, ids)
    for unknown in np.asarray(ids, object)[places == len(known)][:1]:
        remedy = " For a new user, give their ``ratings``." if name == "user" else ""
        examples = ", ".join(map(repr, known[:3].tolist()))
        raise InputError(
            f"The {name} {str(unknown)!r} is unknown to this model, whose ids look like {examples}.{remedy}"
        )
    return places


def _as_text(value: object) -> str:
    is_float = isinstance(value, float | np.floating)
    if value is None or (is_float and not math.isfinite(value)) or type(value).__name__ == "NAType":  # type: ignore[arg-type]
        raise InputError(f"An id is missing ({value}). Remove that rating, or give it an id.")
    if is_float and value % 1 == 0:  # type: ignore[operator]
        return str(int(value))  # type: ignore[call-overload]
    return value.decode() if isinstance(value, bytes) else str(value)
