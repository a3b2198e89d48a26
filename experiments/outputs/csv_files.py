"""CSV files in which names stay text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from experiments.settings.configs import Json
from rbmjax.io.storage import write_text


def _as_text(value: object) -> object:
    """A spreadsheet would run a name such as =1+1 as a formula. It leaves a plain number alone."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula and not re.fullmatch(r"[+-]?\d*([.,]\d+)?", str(value)) else value


def write_csv(path: Path, records: list[Json]) -> None:
    columns = list(dict.fromkeys(key for record in records for key in record))
    write_rows(path, [columns, *([record.get(key) for key in columns] for record in records)])


def write_rows(path: Path, rows: Iterable[Sequence[object]], delimiter: str = ",") -> None:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(map(_as_text, row) for row in rows)
    write_text(path, text.getvalue())
