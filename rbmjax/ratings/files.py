"""Files of ratings and of titles: which column of a table plays which role. Where that is unclear, it is refused."""

import dataclasses
import itertools
import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rbmjax.data.readers import open_table
from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.table import ReadOptions, Table
from rbmjax.errors import InputError
from rbmjax.ratings.ids import without_decimal
from rbmjax.ratings.table import Ratings

_NAMES = {
    "user": re.compile(r"(user|customer|reviewer|member|person|reader)(id|name)?|uid"),
    "item": re.compile(r"(item|movie|film|book|product|song|game|anime)(id)?|iid|isbn|asin"),
    "rating": re.compile(r"(book|movie|user)?(rating|score|star|grade|value)s?"),
    "title": re.compile(r"(item|movie|film|book|product)?(title|name)"),
}
_HIGHEST_RATING = 10
# Seconds since 1970, or a date as 20240131.
_LEAST_TIMESTAMP = 10**7


def read_ratings(
    path: str | Path,
    *,
    scale: Sequence[float] | None = None,
    columns: Sequence[str | int] | None = None,
    delimiter: str | None = None,
    skip_rows: int = 0,
    key: str | None = None,
    user: str | None = None,
    encoding: str | None = None,
) -> Ratings:
    """Read `user,item,rating` rows. A header may name the three in any order.

    Args:
        path: Delimited text, .xlsx or Parquet.
        scale: The lowest rating, the highest and the step. By default five stars or ten points, whole or half.
        columns: The names, or positions from 1, of the three.
        delimiter, encoding: Of a text file. Each is detected unless given.
        skip_rows: Lines to pass over at the top.
        key: The sheet of a workbook.
        user: With this name, the file holds one person's `item,rating` rows.
    """
    options = ReadOptions(key, None, delimiter, skip_rows, encoding=encoding)
    roles = ("user", "item", "rating")[user is not None :]
    table, numbers, (*ids, ratings) = _read(path, options, roles, columns)
    values = np.array(list(map(Cells().__getitem__, ratings)))
    for row in np.flatnonzero(~np.isfinite(values)):
        problem = f"{ratings[row][:40]!r} is not a number" if ratings[row] else "is empty, and is never read as 0"
        raise InputError(f"{path}, line {numbers[row]}: the rating {problem}. Mend or remove the line.")
    users = ids[0] if user is None else [user] * len(values)
    read = Ratings.of(users, ids[-1], values, scale, lambda entry: f"{path}, line {numbers[entry]}")
    return dataclasses.replace(read, notes=tuple(filter(None, map(table.notes.get, ("titles", "comment")))))


def read_titles(path: str | Path, *, encoding: str | None = None) -> dict[str, str]:
    """From the `item,title` rows at `path`, such as MovieLens's movies.csv. `encoding` is detected unless given."""
    _, _, (items, titles) = _read(path, ReadOptions(encoding=encoding), ("item", "title"), None)
    return dict(zip(items, titles, strict=True))


def _read(
    path: str | Path, options: ReadOptions, roles: Sequence[str], columns: Sequence[str | int] | None
) -> tuple[Table, list[int], list[list[str]]]:
    """The table, the numbers of its rows, and the cells of each role."""
    wanted = None if columns is None else [str(column) for column in columns]
    if wanted is not None and (isinstance(columns, str) or not len(wanted) == len(set(wanted)) == len(roles)):
        raise InputError(f"``columns`` must name {len(roles)} different columns: the {', '.join(roles)}.")
    options = dataclasses.replace(options, has_words=True, missing=())
    table = open_table(path, dataclasses.replace(options, header=True))
    if table.width < len(roles) or table.lines is None:
        raise InputError(f"{path} has no rows of {','.join(roles)}. Check its delimiter and its columns.")
    if not (places := _named_places(table, roles, wanted)) and not _has_header(table, roles):
        table = open_table(path, dataclasses.replace(options, header=False))
    if not (blocks := [(block.row_numbers, np.asarray(block.cells)) for block in table.blocks()]):
        raise InputError(f"{path} is empty: it has a header, and no rows.")
    numbers, cells = [number for own, _ in blocks for number in own], np.concatenate([own for _, own in blocks])
    *ids, last = places or _unnamed_places(table, cells[:200], roles, wanted)
    who = _place_of("user", table.names or [])
    if roles[0] == "item" and roles[-1] == "rating" and who is not None and len(set(cells[:, who])) > 1:
        raise InputError(f"{path} holds the ratings of several users, and a new user's file must hold one person's.")
    for row, role in np.argwhere(cells[:, ids] == "")[:1]:
        raise InputError(f"{path}, line {numbers[row]}: the {roles[role]} is empty. Mend or remove the line.")
    return table, numbers, [*(list(map(without_decimal, cells[:, place])) for place in ids), cells[:, last].tolist()]


def _place_of(role: str, cells: list[str]) -> int | None:
    names = [re.sub(r"[^a-z]", "", cell.lower()) for cell in cells]
    matches = [place for place, name in enumerate(names) if _NAMES[role].fullmatch(name)]
    return names.index(role) if role in names else matches[0] if len(matches) == 1 else None


def _named_places(table: Table, roles: Sequence[str], wanted: list[str] | None) -> list[int] | None:
    """The columns of the roles, if the first line names them."""
    names, is_titles = table.names or [], roles[-1] == "title"
    if wanted is not None:
        is_header = not all(map(str.isdigit, wanted)) and set(wanted) <= set(names)
        return list(map(names.index, wanted)) if is_header else None
    names = ["item" if is_titles and name.lower() == "id" else name for name in names]
    found = [_place_of(role, names) for role in roles]
    # An id such as user17 looks like a name, but a rating never does.
    if found[-1] is None or (is_titles and (found[0] is None or names[found[0]][-1].isdigit())):
        return None
    spare = [place for place in _used(table) if place not in found]
    if None in found and len(spare) != found.count(None):
        raise _unclear(table, roles)
    places = [spare.pop(0) if place is None else place for place in found]
    for role, place, named in zip(roles, places, found, strict=True):
        if named is None and (place > places[-1] or re.search("time|date", names[place].lower())):
            raise InputError(
                f"The header of {table.source} names no {role} column: it has {', '.join(names[:8])}. If one of them "
                f"is the {role}, name the {', '.join(roles)} with ``columns``."
            )
    return places


def _has_header(table: Table, roles: Sequence[str]) -> bool:
    """Whether the first line holds names that are not known: pandas's numbers, or words that do not recur."""
    names = [(table.names or [""] * table.width)[place] for place in _used(table)]
    if roles[-1] == "title" or not all(math.isinf(Cells()[name]) for name in names):
        return names == [str(place) for place in range(len(names))]
    return not any(np.any(block.cells == table.names) for block in itertools.islice(table.blocks(), 1))


def _used(table: Table) -> list[int]:
    index = table.index_columns if table.names else ()
    return [place for place in range(table.width) if place not in (*index, *table.empty_columns)]


def _unnamed_places(table: Table, cells: np.ndarray, roles: Sequence[str], wanted: list[str] | None) -> list[int]:
    """The columns of the roles, by their order. Other kinds of table could pass for ratings, so those are refused."""
    source, places, values = table.source, _used(table), Cells().parsed(cells.tolist())[0]
    if wanted is not None:
        if not all(column.isdigit() and 1 <= int(column) <= table.width for column in wanted):
            raise InputError(f"{source} has no columns {wanted}. Give names from its header, or positions from 1.")
        return [int(column) - 1 for column in wanted]
    if roles[-1] == "title":  # It is the first column of words, past any of years.
        return [places[0], next((place for place in places[1:] if np.isinf(values[:, place]).mean() > 0.5), places[1])]
    if len(places) > len(roles) and 0 in table.index_columns and cells[0, 0] == "0" and not table.names:
        del places[0]
    if len(places) < len(roles) or (len(places) > len(roles) and (table.names or len(roles) == 2)):
        raise _unclear(table, roles)
    setting = f"``columns={[place + 1 for place in places[:3]]}``"
    is_row_per_user = len(set(cells[:, places[0]])) == len(cells) >= (2 if table.names else 10)
    is_on_scale = not (np.abs(values[:, places[1]]) > _HIGHEST_RATING).any()
    if len(roles) == 3 and is_on_scale and (is_row_per_user or len(places) > 4):
        raise InputError(
            f"{source} looks like a table of users × items. It needs one row per rating: user,item,rating. "
            f"If it is that already, set {setting}."
        )
    if (np.abs(values[:, places[3:]]) < _LEAST_TIMESTAMP).any():
        raise InputError(
            f"{source} has {table.width} columns and no header, so the first could be an index, or the last a decimal. "
            f"Name the user, item and rating, as in {setting} or ``columns=[2, 3, 4]``. Save decimal commas with ; "
            "between cells."
        )
    return places[: len(roles)]


def _unclear(table: Table, roles: Sequence[str]) -> InputError:
    has = f"the columns {', '.join(table.names[:8])}" if table.names else f"{table.width} columns"
    return InputError(
        f"{table.source} has {has}, and it is not clear which are the {', '.join(roles)}. It needs one row per "
        "rating; name the columns with ``columns``."
    )
