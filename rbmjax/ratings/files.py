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
from rbmjax.ratings.layout import RecordLayout
from rbmjax.ratings.table import Ratings
from rbmjax.storage import existing_file, refuse_pickle

_DELIMITERS = ("::", "\t", ";", ",", "|")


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
    layout = RecordLayout(path, lines, roles, columns)
    width, places = layout.width, layout.places
    rows = [(number, cells) for number, cells in lines[layout.first :] if not layout.is_comment(cells)]
    if not rows:
        raise InputError(f"{path} is empty: it has a header, and no rows.")
    if (
        roles == ("item", "rating")
        and (who := layout.user_column()) is not None
        and len({tuple(cells[who : who + 1]) for _, cells in rows}) > 1
    ):
        raise InputError(f"{path} holds the ratings of several users, and a new user's file must hold one person's.")
    for number, cells in rows:
        if len(cells) <= max(places) or any(cells[width:]) or (len(cells) < width and roles[-1] == "rating"):
            raise InputError(f"{path}, line {number}: {len(cells)} cell(s), where the other rows have {width}.")
        chosen = [cells[place] for place in places]
        if not all(chosen[:-1]):
            raise InputError(f"{path}, line {number}: the {roles[chosen.index('')]} is empty. Mend or remove the line.")
        # A program that held ids as floats writes 12 as 12.0.
        yield number, [*(re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in chosen[:-1]), chosen[-1]]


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

    # Titles hold spaces, so those delimit only when nothing else does.
    best = max(_DELIMITERS, key=agreeing_lines)
    return best if 2 * agreeing_lines(best) > agreeing_lines(" ") else " "
