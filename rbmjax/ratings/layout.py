"""Finding the first row, and the column of each role, in a file of ratings or titles. It refuses to guess."""

import collections
import math
import re
from collections.abc import Sequence

from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.layout import Line
from rbmjax.errors import InputError

_NAMES = {
    "user": re.compile(r"(user|customer|reviewer|member|person|reader)(id|name)?|uid"),
    "item": re.compile(r"(item|movie|film|book|product|song|game|anime)(id)?|iid|isbn|asin"),
    "rating": re.compile(r"(book|movie|user)?(rating|score|star|grade|value)s?"),
    "title": re.compile(r"(item|movie|film|book|product)?(title|name)"),
}
_NO_ID = re.compile(r"time|date", re.IGNORECASE)
_MAX_TITLE_LINES = 10
_HIGHEST_RATING = 10
# Seconds since 1970, or a date as 20240131.
_LEAST_TIMESTAMP = 10**7


class RecordLayout:
    """`first` is a place in `lines`, `places` are the roles' columns, and `width` is the cells in a row."""

    def __init__(
        self, source: object, lines: list[Line], roles: tuple[str, ...], columns: Sequence[str | int] | None
    ) -> None:
        self._source, self._roles, self._number_of = source, roles, Cells()
        widths = collections.Counter(len(cells) for _, cells in lines[:200] if len(cells) >= len(roles))
        if not widths:
            raise InputError(f"{source} has no rows of {','.join(roles)}. Check its delimiter and its columns.")
        self.width = max(widths, key=lambda width: (widths[width], width))
        self._firsts = [cells[0] for _, cells in lines[:200] if len(cells) == self.width]
        wanted = None if columns is None else self._checked(columns)
        self.names: list[str] | None = None
        for at, (_, cells) in enumerate(lines[:_MAX_TITLE_LINES]):
            if len(cells) == self.width - 1 and _counts_from(1, self._firsts):
                cells = ["", *cells]  # R's write.table leaves the index's name out.
            if places := self._named_places(cells, wanted):
                if len(cells) < self.width and roles[-1] == "rating":
                    raise InputError(
                        f"{source} has {len(cells)} column names above rows of {self.width} cells. If those are "
                        "decimal commas, save it with ; between cells."
                    )
                self.first, self.places, self.names = at + 1, places, cells
                return
        self.first, self.places = self._without_known_names(lines, wanted)
        rows = [
            cells for _, cells in lines[self.first :][:200] if len(cells) == self.width and not self.is_comment(cells)
        ]
        if wanted is None and rows and roles[0] == "user":
            self._require_triples(rows)
        elif rows and roles[-1] == "title":
            self.places[-1] = self._first_words(rows)

    def is_comment(self, cells: list[str]) -> bool:
        if not cells[0].startswith("#"):
            return False
        has_number = any(math.isfinite(self._number_of[cell]) for cell in cells[1:])
        is_prose = cells[0] == "#" or (cells[0].startswith("# ") and not has_number)
        return len(cells) < self.width or is_prose

    def user_column(self) -> int | None:
        return _place_of("user", self.names or [])

    def _checked(self, columns: Sequence[str | int]) -> list[str]:
        wanted = [str(column) for column in columns]
        if isinstance(columns, str) or not len(wanted) == len(set(wanted)) == len(self._roles):
            raise InputError(
                f"``columns`` must name {len(self._roles)} different columns: the {', '.join(self._roles)}."
            )
        return wanted

    def _named_places(self, cells: list[str], wanted: list[str] | None) -> list[int] | None:
        if wanted is not None:
            is_header = not all(map(str.isdigit, wanted)) and set(wanted) <= set(cells)
            return [cells.index(name) for name in wanted] if is_header else None
        is_titles = self._roles[-1] == "title"
        found = [
            _place_of(role, ["item" if is_titles and cell.lower() == "id" else cell for cell in cells])
            for role in self._roles
        ]
        # An id such as user17 looks like a name, but a rating never does.
        if found[-1] is None or (is_titles and (found[0] is None or cells[found[0]][-1].isdigit())):
            return None
        spare = [place for place, cell in enumerate(cells) if cell and place not in found and "Unnamed" not in cell]
        if None in found and len(spare) != found.count(None):
            raise self._ambiguous(cells)
        places = [spare.pop(0) if place is None else place for place in found]
        for role, place, named in zip(self._roles, places, found, strict=True):
            if named is None and (place > places[-1] or _NO_ID.search(cells[place])):
                raise InputError(
                    f"The header of {self._source} names no {role} column: it has {', '.join(cells[:8])}. If one of "
                    f"them is the {role}, name the {', '.join(self._roles)} with ``columns``."
                )
        return places

    def _without_known_names(self, lines: list[Line], wanted: list[str] | None) -> tuple[int, list[int]]:
        roles, has_ratings = self._roles, self._roles[-1] == "rating"
        if wanted is not None and not all(column.isdigit() and 1 <= int(column) <= self.width for column in wanted):
            raise InputError(
                f"{self._source} has no columns {wanted}. Give names from its header, or positions from 1."
            )
        if roles == ("item", "rating") and self.width > 2:
            raise InputError(
                f"{self._source} has {self.width} columns and no known header. A new user's file has two: item,rating."
            )
        indexed = has_ratings and self.width > len(roles) and (not self._firsts[0] or _counts_from(0, self._firsts))
        places = [int(column) - 1 for column in wanted] if wanted else [indexed + n for n in range(len(roles))]
        for at, (_, cells) in enumerate(lines[:_MAX_TITLE_LINES]):
            if self.is_comment(cells) or len(cells) <= max(places) or sum(map(bool, cells)) < 2:
                continue
            if not has_ratings or not self._is_header(
                [cells[place] for place in places], lines[at + 1 : at + 50], places
            ):
                return at, places
            if wanted is None and sum(map(bool, cells[indexed:])) > len(roles):
                raise self._ambiguous(cells)
            self.names = cells
            return at + 1, places
        raise InputError(f"{self._source} has no rows of {','.join(roles)}. Name its columns with ``columns``.")

    def _require_triples(self, rows: list[list[str]]) -> None:
        """With nothing named, other kinds of table would pass for user,item,rating."""
        user, item, rating = self.places
        numbers = [[self._number_of[cell] for cell in column] for column in zip(*rows, strict=True)]
        setting = f"``columns={[place + 1 for place in self.places]}``"
        is_on_scale = all(math.isnan(value) or abs(value) <= _HIGHEST_RATING for value in numbers[item])
        is_row_per_user = len({cells[user] for cells in rows}) == len(rows) >= (2 if self.names else 10)
        if is_on_scale and (is_row_per_user or self.width > rating + 2):
            raise InputError(
                f"{self._source} looks like a table of users × items. It needs one row per rating: user,item,rating. "
                f"If it is that already, set {setting}."
            )
        if any(abs(value) < _LEAST_TIMESTAMP for column in numbers[rating + 1 :] for value in column):
            raise InputError(
                f"{self._source} has {self.width} columns and no header, so the first could be an index, or the last a "
                f"decimal. Name the user, item and rating, as in {setting} or ``columns=[2, 3, 4]``. Save decimal "
                "commas with ; between cells."
            )

    def _first_words(self, rows: list[list[str]]) -> int:
        """The column of titles, past any of years."""
        is_words = (
            2 * sum(math.isinf(self._number_of[cell]) for cell in column) > len(rows)
            for column in zip(*rows, strict=True)
        )
        return next((place for place, holds in enumerate(is_words) if holds and place), 1)

    def _is_header(self, cells: list[str], later: list[Line], places: list[int]) -> bool:
        if cells == [str(n) for n in range(len(cells))]:  # As pandas numbers its columns.
            return True
        *ids, rating = (self._number_of[cell] for cell in cells)
        recurs = any(
            row[place : place + 1] == [cell] for _, row in later for place, cell in zip(places, cells, strict=True)
        )
        return math.isinf(rating) and not any(map(math.isfinite, ids)) and not recurs

    def _ambiguous(self, cells: list[str]) -> InputError:
        return InputError(
            f"{self._source} has the columns {', '.join(cells[:8])}, and it is not clear which are the "
            f"{', '.join(self._roles)}. It needs one row per rating; name the columns with ``columns``."
        )


def _place_of(role: str, cells: list[str]) -> int | None:
    names = [re.sub(r"[^a-z]", "", cell.lower()) for cell in cells]
    matches = [place for place, name in enumerate(names) if _NAMES[role].fullmatch(name)]
    return names.index(role) if role in names else matches[0] if len(matches) == 1 else None


def _counts_from(start: int, column: list[str]) -> bool:
    return len(column) >= 3 and column == [str(start + n) for n in range(len(column))]
