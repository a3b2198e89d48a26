"""Whether each column of a mixed table holds categories or numbers, or cannot be modelled."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from rbmjax.errors import InputError, warn_about_data
from rbmjax.schema.columns import Columns, Entries
from rbmjax.schema.labels import MOST_VALUES, most_values

KINDS = ("binary", "categorical", "numeric")
# Among numbers, these mean a missing cell.
NO_NUMBER = frozenset({"?", ".", "-", "na", "n/a", "null"})
_ID = re.compile(r"(.*[ _.])?(?i:id|index)|.*[a-z](Id|ID)|Unnamed: 0")
_NUMBER_WITH_UNIT = re.compile(r"[-+<>]?[$€£¥]?\s*-?\d[\d.,' ]*(%|[$€£¥°]|\s?[A-Za-z]+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[./]\d\d?[./]\d\d(\d\d)?( .*)?")
# So many numbers beside a word may be the categories of a scale.
_FEW_NUMBERS = 10
# So many words that all differ, or numbers that count up, are ids.
_ENOUGH_WORDS, _ENOUGH_NUMBERS = 5, 12


def column_kinds(train: Columns, asked: Mapping[str | int, str], gap_words: Sequence[str]) -> list[str]:
    """Those that are `asked` for, by name or by position from 1, and "categorical" or "numeric" for the others."""
    given = _by_place(train, asked)
    cells = [_known(own, gap_words) for own in train.cells]
    if empty := [column for column, own in enumerate(cells) if not own]:
        raise InputError(f"{train.source}: {_named(train, empty)} no values at all: {train.removal(empty)}.")
    kinds = [given.get(column) or _kind_of(train, column, own, asked) for column, own in enumerate(cells)]
    if ids := [column for column, kind in enumerate(kinds) if kind == "id"]:
        numbered = [column for column in ids if all(map(math.isfinite, cells[column].values()))]
        small = [column for column in ids if len(cells[column]) <= MOST_VALUES]
        kept = dict.fromkeys(small, "categorical") | dict.fromkeys(numbered, "numeric")
        raise InputError(
            f"{train.source}: {_named(train, ids)} too many different values, as ids, dates and free text do: "
            f"{train.removal(ids)}." + f" If that is wrong, set {_setting(train, asked, kept)}." * bool(kept)
        )
    return kinds


def _by_place(train: Columns, asked: Mapping[str | int, str]) -> dict[int, str]:
    if not isinstance(asked, Mapping):
        raise InputError(
            f"``kinds`` must give columns a kind, as in ``kinds={{'zip': 'categorical'}}``, not {asked!r}."
        )
    for name, kind in asked.items():
        if kind not in KINDS:
            raise InputError(f"``kinds`` gives {name!r} the kind {kind!r}. It must be one of {', '.join(KINDS)}.")
    return {train.column_of(name, "kinds"): kind for name, kind in asked.items()}


def _known(cells: Entries, gap_words: Sequence[str]) -> dict[str, float]:
    return {word: number for word, number in cells.numbers.items() if not (math.isnan(number) or word in gap_words)}


def _kind_of(train: Columns, column: int, cells: dict[str, float], asked: Mapping[str | int, str]) -> str:
    own: Entries = train.cells[column]
    numbers = {word for word, number in cells.items() if math.isfinite(number) and re.search(r"\d", word)}
    words = [word for word in cells if word not in numbers and word.lower() not in NO_NUMBER]
    values = own.values()[own.by_row([word in numbers for word in own.numbers])]
    distinct, rows = np.unique(values), np.count_nonzero(own.by_row([word in cells for word in own.numbers]))
    has_id_name = bool(train.names and _ID.fullmatch(train.names[column]))
    is_code = any(re.match(r"0\d", word) for word in numbers) and not (distinct % 1).any()

    if numbers and not words and not is_code:
        is_whole = not (distinct % 1).any()
        is_counter = len(distinct) == len(values) >= _ENOUGH_NUMBERS and np.median(np.diff(distinct)) == 1
        is_counter = is_counter and np.ptp(distinct) < 1.25 * len(distinct)
        if is_whole and (is_counter or (has_id_name and len(distinct) > min(_FEW_NUMBERS, int(rows) - 1))):
            return "id"
        return "categorical" if is_whole and len(distinct) == 2 and len(numbers) == len(cells) else "numeric"
    if not is_code and (len(values) >= rows / 2 or (len(distinct) > _FEW_NUMBERS and len(words) <= 3)):
        place, kept = train.place(own.first_row(words[0]), column), _setting(train, asked, {column: "categorical"})
        remedy = f"If it means a missing cell, {train.as_missing(words[:3])}. For categories, set {kept}."
        if len(distinct) > _FEW_NUMBERS:
            raise InputError(f"{place} is {words[0][:40]!r}, among numbers. {remedy}")
        warn_about_data(f"{place} is {words[0][:40]!r}, so that column's numbers are taken for words. {remedy}")
    with_units = [word for word in words if _NUMBER_WITH_UNIT.fullmatch(word)]
    if len(with_units) > max(_FEW_NUMBERS, 0.8 * len(words)):
        raise InputError(
            f"{train.place(own.first_row(with_units[0]), column)} is {with_units[0]!r}. Save numbers without their "
            f"units or, for categories, set {_setting(train, asked, {column: 'categorical'})}."
        )
    count = len(words) + max(len(numbers), len(distinct))
    most = _FEW_NUMBERS if has_id_name else most_values(0 if all(map(_DATE.fullmatch, cells)) else int(rows))
    if count > most or count == rows >= (2 if has_id_name else _ENOUGH_WORDS):
        return "id"
    return "categorical"


def _named(train: Columns, columns: list[int]) -> str:
    labels = ", ".join(map(train.label, columns[:8])) + " and more" * (len(columns) > 8)
    return f"columns {labels} have" if len(columns) > 1 else f"column {labels} has"


def _setting(train: Columns, asked: Mapping[str | int, str], kinds: dict[int, str]) -> str:
    """The whole setting, with the kinds that it gives already."""
    return f"``kinds={dict(asked) | {train.key(column): kind for column, kind in kinds.items()}}``"
