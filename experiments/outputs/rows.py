"""Rows in the form that the user's data had."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from experiments.outputs.csv_files import write_rows
from rbmjax._core.rows import row_blocks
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
    if isinstance(units, Categorical) and units.alphabet:
        write_fasta(folder / "samples.fasta", units, rows, (f"sample_{number}" for number in itertools.count(1)))
    else:
        write_rows(folder / "samples.csv", itertools.chain([columns] if columns else [], as_text(units, rows)))
