"""Telling a comment from a row that happens to start with #."""

import collections
import dataclasses
import math
import re
from collections.abc import Sequence
from typing import Self

from rbmjax.data.readers.cells import Cells

# A spreadsheet's error values, such as #N/A, are cells. So is a numbered id, such as #12.
_CELL = re.compile(r"#(\d+|[A-Z/0]+[!?]|N/A|NV)")


@dataclasses.dataclass(frozen=True)
class Comments:
    """A # line is a row if it has the table's `width`, and numbers where a comment would have words."""

    width: int
    # Whether an id with nothing after it is a row whose every cell is missing.
    keeps_bare_ids: bool
    value: Cells = dataclasses.field(default_factory=Cells)

    @classmethod
    def among(cls, lines: Sequence[list[str]], keeps_empty_rows: bool) -> Self:
        value = Cells()
        rows = [cells for cells in lines if any(math.isfinite(value[cell]) for cell in cells)] or lines
        plain = [cells for cells in rows if not cells[0].startswith("#")] or rows
        widths = collections.Counter(map(len, plain))
        has_ids = 2 * sum(math.isinf(value[cells[0]]) for cells in rows) >= len(rows)
        return cls(
            max(widths, key=lambda width: (widths[width], width), default=0), keeps_empty_rows and has_ids, value
        )

    def __contains__(self, cells: list[str]) -> bool:
        if not cells[0].startswith("#") or _CELL.fullmatch(cells[0]):
            return False
        rest = [cell.strip() for cell in cells[1:] if cell.strip()]
        if len(cells) < self.width or any(cell.strip() for cell in cells[self.width :]):
            # An id and bits are a ragged row, which is then reported.
            return cells[0].rstrip() == "#" or not rest or not set(rest) <= {"0", "1"}
        if not rest:
            return not (self.keeps_bare_ids and self.width > 1)
        if not any(math.isinf(self.value[cell]) for cell in rest):
            return False
        # A lone # is the first word of a sentence that spaces have split. A lone y or f is more likely a name.
        has_number = any(math.isfinite(self.value[cell]) and not (len(cell) == 1 and cell.isalpha()) for cell in rest)
        return cells[0] == "#" or not has_number


def commented_names(cells: list[str], width: int) -> list[str] | None:
    """The header in a comment, as numpy.savetxt writes it. Where other names have a # too, it is part of the name."""
    if any(cell.startswith("#") for cell in cells[1:]):
        options = [cells]
    else:
        options = [[cells[0].lstrip("# "), *cells[1:]]] if cells[0].strip("# ") else [cells[1:], cells]
    return next((names for names in options if len(names) == width), None)
