"""Rows in the form that the user's data had."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from experiments.outputs.csv_files import write_rows
from rbmjax._core.rows import row_blocks
from rbmjax.data.tables import FileColumns
from rbmjax.io.storage import atomic_write
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical


def write_blocks(path: Path, blocks: Iterable[np.ndarray], count: int) -> None:
    """An .npy of `count` rows, which are never all in memory."""
    with atomic_write(path) as file:
        for number, block in enumerate(blocks):
            if number == 0:
                header = {"descr": block.dtype.str, "fortran_order": False, "shape": (count, *block.shape[1:])}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(block.tobytes())


def as_text(units: Units, rows: np.ndarray) -> Iterator[list[str]]:
    for block in row_blocks(rows, 16 * units.features(rows[:1]).shape[1]):
        yield from (units.words(block) if isinstance(units, Categorical) else block.astype(str)).tolist()


def write_fasta(path: Path, units: Units, rows: np.ndarray, names: Iterable[str]) -> None:
    with atomic_write(path) as file:
        for name, letters in zip(names, as_text(units, rows), strict=False):
            file.write(f">{name}\n{''.join(letters)}\n".encode())


def write_samples_as_text(folder: Path, units: Units, rows: np.ndarray, columns: tuple[str, ...] | None) -> None:
    """Sequences as samples.fasta; other categories and real values as samples.csv."""
    if units.alphabet:
        write_fasta(folder / "samples.fasta", units, rows, (f"sample_{number}" for number in itertools.count(1)))
    else:
        write_rows(folder / "samples.csv", itertools.chain([columns] if columns else [], as_text(units, rows)))


def filled_lines(columns: FileColumns, text: Iterable[list[str]], is_replaced: np.ndarray) -> Iterator[list[str]]:
    """The lines of a file, with some of its rows' cells taken from `text`."""
    rows = iter(text)
    for row, cells in columns.lines():
        if row is not None:
            for column, cell in itertools.compress(enumerate(next(rows)), is_replaced[row]):
                cells[columns.places[column]] = cell
        yield cells


def spelled_bits(columns: FileColumns, rows: np.ndarray, known: np.ndarray, units: Units) -> Iterator[list[str]]:
    """As each column of the file first spells that bit, or else as another column does."""
    bits, spellings, anywhere = (rows > 0).tolist(), dict[tuple[int, bool], str](), dict[bool, str]()
    for row, cells in columns.lines():
        for column in () if row is None else np.flatnonzero(known[row]).tolist():
            spelling = spellings.setdefault((column, bit := bits[row][column]), cells[columns.places[column]].strip())  # type: ignore[index]
            anywhere.setdefault(bit, spelling)
    anywhere = {False: str(units.span[0]), True: "1"} | anywhere
    return ([spellings.get(cell, anywhere[cell[1]]) for cell in enumerate(row)] for row in bits)
