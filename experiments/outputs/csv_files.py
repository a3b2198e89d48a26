"""CSV files in which names stay text."""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from experiments.settings.configs import Json
from rbmjax.io.storage import atomic_write

_NUMBER = re.compile(r"[+-]?(\.?\d[\d.,]*(e[+-]?\d+)?)? *", re.IGNORECASE)


def _as_text(value: object) -> object:
    """A spreadsheet would run a name such as =1+1 as a formula. It leaves a plain number alone."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula and not _NUMBER.fullmatch(str(value)) else value


def write_csv(path: Path, records: list[Json]) -> None:
    columns = list(dict.fromkeys(key for record in records for key in record))
    write_rows(path, [columns, *([record.get(key) for key in columns] for record in records)])


def write_rows(path: Path, rows: Iterable[Sequence[object]], delimiter: str = ",") -> None:
    with atomic_write(path) as file:
        writer = csv.writer(codecs.getwriter("utf-8")(file), delimiter=delimiter, lineterminator="\n")
        writer.writerows(map(_as_text, row) for row in rows)
