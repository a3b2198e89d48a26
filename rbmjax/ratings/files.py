"""Files of ratings and of titles: delimited text, .xlsx or Parquet."""

import collections
import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.columnar import parquet_lines, workbook_lines
from rbmjax.data.readers.layout import Line, is_blank
from rbmjax.data.readers.text import split_lines, text_lines
from rbmjax.data.table import ReadOptions
from rbmjax.errors import InputError
from rbmjax.ratings.table import Ratings
from rbmjax.storage import existing_file, refuse_pickle

_NAMES = {
    "user": re.compile(r"(user|customer|reviewer|member|person|reader)(id|name)?|uid"),
    "item": re.compile(r"(item|movie|film|book|product|song|game|anime)(id)?|iid|isbn|asin"),
    "rating": re.compile(r"(book|movie|user)?(rating|score|star|grade|value)s?"),
    "title": re.compile(r"(item|movie|film|book|product)?(title|name)"),
}
_DELIMITERS = ("::", "\t", ";", "|", ",", " ")
_MAX_TITLE_LINES = 10


def read_ratings(
    path: str | Path,
    *,
    scale: Sequence[float] | None = None,
    columns: Sequence[str | int] | None = None,
    delimiter: str | None = None,
    skip_rows: int = 0,
    key: str | None = None,
    user: str | None = None,
) -> Ratings:
    """Read `user,item,rating` rows. A header may name the three in any order, or `columns` gives names or positions.

    With `user`, the file holds one person's `item,rating` rows.
    """
    path, number_of = existing_file(path), Cells()
    roles = ("user", "item", "rating")[user is not None :]
    entries: list[tuple[str, str, float]] = []
    numbers = []
    for number, (*ids, rating) in _records(path, ReadOptions(key, None, delimiter, skip_rows), roles, columns):
        if not math.isfinite(value := number_of[rating]):
            problem = "is empty, and is never read as 0" if math.isnan(value) else f"{rating[:40]!r} is not a number"
            raise InputError(f"{path}, line {number}: the rating {problem}. Mend or remove the line.")
        entries.append((user or ids[0], ids[-1], value))
        numbers.append(number)
    users, items, values = zip(*entries, strict=True)
    return Ratings.of(users, items, values, scale, lambda entry: f"{path}, line {numbers[entry]}")


def read_titles(path: str | Path) -> dict[str, str]:
    """From `item,title` rows, such as MovieLens's movies.csv."""
    return {item: title for _, (item, title) in _records(existing_file(path), ReadOptions(), ("item", "title"), None)}


def _records(
    path: Path, options: ReadOptions, roles: tuple[str, ...], columns: Sequence[str | int] | None
) -> Iterator[Line]:
    """The cells that play `roles`, from each line of data."""
    lines = [
        (number, [cell.strip() for cell in cells])
        for number, cells in _lines(path, options, len(roles))
        if (number > options.skip_rows or not number) and not is_blank(cells)
    ]
    widths = collections.Counter(len(cells) for _, cells in lines[:200] if len(cells) >= len(roles))
    if not widths:
        raise InputError(f"{path} has no rows of {','.join(roles)}. If a delimiter was missed, set data.delimiter.")
    width = widths.most_common(1)[0][0]
    first, places = _layout(path, lines, width, roles, columns)
    if first >= len(lines):
        raise InputError(f"{path} is empty: it has a header, and no rows.")
    for number, cells in lines[first:]:
        if _is_comment(cells, width):
            continue
        if len(cells) <= max(places) or any(cells[width:]) or (len(cells) < width and roles[-1] == "rating"):
            raise InputError(f"{path}, line {number}: {len(cells)} cell(s), where the other rows have {width}.")
        chosen = [cells[place] for place in places]
        if not all(chosen[:-1]):
            raise InputError(f"{path}, line {number}: the {roles[chosen.index('')]} is empty. Mend or remove the line.")
        # A program that held ids as floats writes 12 as 12.0.
        yield number, [*(re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in chosen[:-1]), chosen[-1]]


def _is_comment(cells: list[str], width: int) -> bool:
    return cells[0].startswith("#") and (len(cells) < width or cells[0].startswith("# "))


def _layout(
    path: Path, lines: list[Line], width: int, roles: tuple[str, ...], columns: Sequence[str | int] | None
) -> tuple[int, list[int]]:
    """The first line of data, as a place in `lines`, and the column of each role."""
    if columns is not None and (isinstance(columns, str) or len(columns) != len(roles)):
        raise InputError(f"data.columns must name {len(roles)} columns: the {', '.join(roles)}.")
    body, number_of = [cells for _, cells in lines[:200] if len(cells) >= width], Cells()
    for at, (_, cells) in enumerate(lines[:_MAX_TITLE_LINES]):
        if len(cells) == width - 1 and _is_index([row[0] for row in body]):
            cells = ["", *cells]  # R's write.table leaves the index's name out.
        if named := _named_places(cells, roles, columns):
            return at + 1, named
    if columns is not None and not all(str(column).isdigit() and 1 <= int(column) <= width for column in columns):
        raise InputError(f"{path} has no columns {list(columns)}. Give names from its header, or positions from 1.")
    if "user" not in roles and roles[-1] == "rating" and width > 2:
        raise InputError(f"{path} has {width} columns and no header. A new user's file has two: item,rating.")

    # An index has an empty name above it, or counts its rows.
    indexed = width > len(roles) and roles[-1] == "rating" and (not body[0][0] or _is_counter([row[0] for row in body]))
    places = [int(column) - 1 for column in columns] if columns else [indexed + n for n in range(len(roles))]
    for at, (_, cells) in enumerate(lines[:_MAX_TITLE_LINES]):
        if (
            _is_comment(cells, width)
            or sum(map(bool, cells)) < len(roles) - (roles[-1] == "rating")
            or len(cells) <= max(places)
        ):
            continue
        if roles[-1] != "rating":
            return at, places
        # Above numeric ids, words are a header. Among words, only the rating can tell.
        has_numeric_ids = all(math.isfinite(number_of[cells[place]]) for place in places[:-1])
        is_numbering = [cells[place] for place in places] == [str(n) for n in range(len(roles))] and at == 0
        if not is_numbering and (has_numeric_ids or not math.isinf(number_of[cells[places[-1]]])):
            return at, places
    raise InputError(f"{path} has no rows of {','.join(roles)}. Name its columns with data.columns.")


def _named_places(cells: list[str], roles: tuple[str, ...], columns: Sequence[str | int] | None) -> list[int] | None:
    if columns is not None:
        return [cells.index(str(name)) for name in columns] if all(str(name) in cells for name in columns) else None
    names = [re.sub(r"[^a-z]", "", cell.lower()) for cell in cells]
    if roles[-1] == "title":
        names = ["item" if name == "id" else name for name in names]
    found = [next((place for place, name in enumerate(names) if _NAMES[role].fullmatch(name)), None) for role in roles]
    # An id such as user17 looks like a name, but a rating or a title never does.
    if found[-1] is None or (roles[-1] == "title" and (found[0] is None or cells[found[0]][-1].isdigit())):
        return None
    spare = (place for place, cell in enumerate(cells) if cell and place not in found and "Unnamed" not in cell)
    places = [next(spare, -1) if place is None else place for place in found]
    return None if -1 in places else places


def _is_index(column: list[str]) -> bool:
    return len(set(column)) == len(column)


def _is_counter(column: list[str]) -> bool:
    return len(column) >= 3 and column == [str(n) for n in range(len(column))]


def _lines(path: Path, options: ReadOptions, least: int) -> Iterator[Line]:
    with path.open("rb") as file:
        start = file.read(8)
    refuse_pickle(path, start)
    if start.startswith(b"PAR1"):
        return parquet_lines(path, options)()
    if start.startswith(b"PK\x03\x04"):
        if path.suffix.lower() != ".xlsx":
            raise InputError(f"{path} is an archive. Unpack it, and name the file inside.")
        return workbook_lines(path, options)[0]()
    return text_lines(path, options, partial(_guess_delimiter, least=least))[0]()


def _guess_delimiter(sample: list[str], least: int) -> str:
    """The one that gives the most lines the same, sufficient number of cells. Ids need not be numbers."""

    def agreeing_lines(delimiter: str) -> int:
        widths = collections.Counter(len(cells) for cells in split_lines(sample, delimiter) if len(cells) >= least)
        return max(widths.values(), default=0)

    return max(_DELIMITERS, key=agreeing_lines)
