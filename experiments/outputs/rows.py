"""Rows in the form that the user's data had."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from experiments.outputs.csv_files import write_rows
from rbmjax._core.rows import row_blocks
from rbmjax.applications.tables import with_numbers
from rbmjax.data.tables import FileColumns
from rbmjax.io.storage import atomic_write
from rbmjax.schema.bits import Bits
from rbmjax.schema.schema import Schema
from rbmjax.units.base import Units

_BYTES_OF_A_WORD = 64


def write_blocks(path: Path, blocks: Iterable[np.ndarray], count: int) -> None:
    """An .npy of `count` rows, which are never all in memory."""
    with atomic_write(path) as file:
        for number, block in enumerate(blocks):
            if number == 0:
                header = {"descr": block.dtype.str, "fortran_order": False, "shape": (count, *block.shape[1:])}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(block.tobytes())


def write_fasta(path: Path, schema: Schema, rows: np.ndarray, names: Iterable[str]) -> None:
    sequences = (sequence for block in _blocks(rows) for sequence in schema.decode(block))
    with atomic_write(path) as file:
        for name, sequence in zip(names, sequences, strict=False):
            file.write(f">{name}\n{sequence}\n".encode())


def samples_file(schema: Schema) -> list[str]:
    """The one that holds samples as text. Bits without names need none."""
    has_text = schema.names or not isinstance(schema.coding, Bits)
    return ["samples.fasta" if schema.units.alphabet else "samples.csv"] * bool(has_text)


def write_samples_as_text(folder: Path, schema: Schema, rows: np.ndarray, seed: int, given: dict[int, float]) -> None:
    """Numbers are drawn from their bins by `seed`, unless they were `given`."""
    if schema.units.alphabet:
        write_fasta(folder / "samples.fasta", schema, rows, (f"sample_{number}" for number in itertools.count(1)))
        return
    generator, is_coded = np.random.default_rng(seed), schema.units.is_discrete
    blocks = (schema.coding.decode(block, generator) if is_coded else block for block in _blocks(rows))
    lines = (line for block in blocks for line in with_numbers(block, given).astype(str).tolist())
    write_rows(folder / "samples.csv", itertools.chain([schema.names] if schema.names else [], lines))


def _blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return row_blocks(rows, _BYTES_OF_A_WORD * rows.shape[1])


def spelled_cells(cells: np.ndarray, decimal: str) -> Iterator[list[str]]:
    """With the `decimal` mark of their file."""
    return ([str(own) if isinstance(own, str) else str(own).replace(".", decimal) for own in row] for row in cells)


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
