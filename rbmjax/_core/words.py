"""Cells that are words or whole numbers, and their codes."""

import contextlib
import os
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from rbmjax._core.rows import row_matrix
from rbmjax.errors import InputError

# A column's values: all whole numbers, or all words.
Values = tuple[int, ...] | tuple[str, ...]
# Names a cell in a message, given its row and its column.
Place = Callable[[int, int], str]
_MISSING = {"", "na", "n/a", "#n/a", "#nv", "<na>", "nan", "null"}
_MOST_VALUES, _FEW_VALUES = 1000, 25


def _in_array(row: int, column: int) -> str:
    return f"The cell [{row}, {column}]"


def word_matrix(data: object, splits_text: bool = False) -> np.ndarray:
    """`data` as a matrix of numbers or of text. With `splits_text`, each string of a list is a row of letters."""
    if hasattr(data, "iloc"):
        data = data.to_numpy(object, na_value="")  # type: ignore[attr-defined]
    if not isinstance(data, str | os.PathLike) and not np.ma.isMaskedArray(data):
        with contextlib.suppress(ValueError):
            if (array := np.asarray(data)).dtype.kind in "USO" and array.ndim in (1, 2) and array.size:
                text = np.where(np.equal(array, None), "", array) if array.dtype == object else array  # type: ignore[call-overload]
                if array.ndim == 2:
                    return text.astype(str)
                if splits_text:
                    data = [list(sequence.upper()) for sequence in text.astype(str)]
                    return np.array(data)
    return row_matrix(data, None)


def value_of(cell: object) -> int | str | None:
    """A whole number however it is written, a word without its padding, or None for a missing cell."""
    text = unicodedata.normalize("NFC", str(int(cell) if isinstance(cell, bool) else cell).strip())
    with contextlib.suppress(ValueError):
        if (number := float(text)).is_integer() and abs(number) < 2**24 and "_" not in text:
            return int(number)
    return None if text.lower() in _MISSING else text


def values_in(cells: np.ndarray, name: Callable[[int], str] = str) -> tuple[Values, ...]:
    """Each column's values, sorted. `name` names a column in a message."""
    found: list = []
    for column, own in enumerate(cells.T):
        values = {value_of(cell) for cell in np.unique(own).tolist()} - {None}
        if len(values) > min(_MOST_VALUES, max(_FEW_VALUES, len(cells) / 2)):
            raise InputError(
                f"Column {name(column)} has {len(values):,} different values in {len(cells):,} rows, so it is no "
                "category. Drop an id, or round a measurement to a few values."
            )
        is_numeric = all(isinstance(value, int) for value in values)
        found.append(tuple(sorted(values if is_numeric else map(str, values))) or (0,))  # type: ignore[type-var]
    return tuple(found)


def coded(cells: np.ndarray, values: Sequence[Values], place: Place = _in_array) -> np.ndarray:
    """The code of every cell. A matrix of numbers holds codes already, which are only checked."""
    codes = np.empty(cells.shape, np.int32)
    for column, own in enumerate(values):
        own_codes = range(len(own)) if isinstance(own[0], str) else own
        spelled = own if cells.dtype.kind == "U" else own_codes
        code_of = dict(zip(map(str, spelled), own_codes, strict=True))
        distinct, firsts, inverse = np.unique(cells[:, column], return_index=True, return_inverse=True)
        meanings = [value_of(cell) for cell in distinct.tolist()]
        for meaning, row in zip(meanings, firsts.tolist(), strict=True):
            if meaning is None:
                raise InputError(f"{place(row, column)} is empty or NaN. Fill it in, or remove its row.")
            if str(meaning) not in code_of:
                known = ", ".join(list(code_of)[:_FEW_VALUES]) + ", ..." * (len(own) > _FEW_VALUES)
                raise InputError(
                    f"{place(row, column)} is {meaning!r}, a value that the model does not have there ({known}). "
                    "Remove the row, or train on data that holds the value."
                )
        codes[:, column] = np.array([code_of[str(meaning)] for meaning in meanings])[inverse]
    return codes
