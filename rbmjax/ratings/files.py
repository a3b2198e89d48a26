"""Files of ratings and of titles: delimited text, .xlsx or Parquet."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from rbmjax.data.readers import is_workbook
from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.columnar import parquet_lines, workbook_lines
from rbmjax.data.readers.delimited import delimited_lines
from rbmjax.data.readers.layout import Line, is_blank
from rbmjax.data.readers.table import ReadOptions
from rbmjax.errors import InputError
from rbmjax.io.storage import existing_file, refuse_pickle
from rbmjax.ratings.ids import without_decimal
from rbmjax.ratings.layout import RecordLayout
from rbmjax.ratings.table import Ratings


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
    path, number_of = existing_file(path), Cells()
    roles = ("user", "item", "rating")[user is not None :]
    entries: list[tuple[str, str, float]] = []
    numbers = []
    options = ReadOptions(key, None, delimiter, skip_rows, encoding=encoding)
    notes: list[str] = []
    for number, (*ids, rating) in _records(path, options, roles, columns, notes):
        if not math.isfinite(value := number_of[rating]):
            problem = "is empty, and is never read as 0" if math.isnan(value) else f"{rating[:40]!r} is not a number"
            raise InputError(f"{path}, line {number}: the rating {problem}. Mend or remove the line.")
        entries.append((user or ids[0], ids[-1], value))
        numbers.append(number)
    users, items, values = zip(*entries, strict=True)
    ratings = Ratings.of(users, items, values, scale, lambda entry: f"{path}, line {numbers[entry]}")
    return dataclasses.replace(ratings, notes=tuple(notes))


def read_titles(path: str | Path, *, encoding: str | None = None) -> dict[str, str]:
    """From the `item,title` rows at `path`, such as MovieLens's movies.csv. `encoding` is detected unless given."""
    lines = _records(existing_file(path), ReadOptions(encoding=encoding), ("item", "title"), None, [])
    return {item: title for _, (item, title) in lines}


def _records(
    path: Path, options: ReadOptions, roles: tuple[str, ...], columns: Sequence[str | int] | None, notes: list[str]
) -> Iterator[Line]:
    """The cells that play `roles`, from each line of data. Other lines are counted in `notes`."""
    lines = [
        (number, [cell.strip() for cell in cells])
        for number, cells in _lines(path, options, len(roles))
        if (number > options.skip_rows or not number) and not is_blank(cells)
    ]
    layout = RecordLayout(path, lines, roles, columns)
    width, places = layout.width, layout.places
    rows = [(number, cells) for number, cells in lines[layout.first :] if not layout.is_comment(cells)]
    if skipped := len(lines) - len(rows) - (layout.names is not None):
        notes.append(f"{skipped:,} title or comment line(s) skipped")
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
        yield number, [*map(without_decimal, chosen[:-1]), chosen[-1]]


def _lines(path: Path, options: ReadOptions, least: int) -> Iterator[Line]:
    with path.open("rb") as file:
        start = file.read(8)
    refuse_pickle(path, start)
    if start.startswith(b"PAR1"):
        return parquet_lines(path, options)()
    if is_workbook(path):
        return workbook_lines(path, options)[0]()
    return delimited_lines(path, options, text_cells=least).lines()
