"""Formats with named columns: Parquet and .xlsx."""

import contextlib
import warnings
import zipfile
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rbmjax._core.extras import import_extra
from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.grid import grid_table
from rbmjax.data.readers.layout import Line, LineReader
from rbmjax.data.readers.streams import unpacked
from rbmjax.data.readers.table import BLOCK_CELLS, Block, ReadOptions, Table, choose_key
from rbmjax.errors import InputError
from rbmjax.io.storage import reporting_damage, require_within_limit

_MAX_WORKBOOK_BYTES = 2**29


def read_parquet(path: Path, options: ReadOptions) -> Table:
    parquet, arrow = (import_extra(module, "parquet", path) for module in ("pyarrow.parquet", "pyarrow"))
    with reporting_damage(path, arrow.ArrowException), parquet.ParquetFile(unpacked(path, options.max_cells)) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
    names, cells = list(schema.names), Cells()
    require_within_limit(path, (rows, len(names)), options.max_cells)
    index_names = (schema.pandas_metadata or {}).get("index_columns", [])

    def as_numbers(column: Any) -> np.ndarray:
        kind = column.type
        if arrow.types.is_integer(kind) or arrow.types.is_floating(kind) or arrow.types.is_boolean(kind):
            return column.cast(arrow.float64(), safe=False).to_numpy(zero_copy_only=False)
        return np.array([cells[str(value)] for value in column.to_pylist()])

    def blocks() -> Iterator[Block]:
        first = 1
        with (
            reporting_damage(path, arrow.ArrowException),
            parquet.ParquetFile(unpacked(path, options.max_cells), page_checksum_verification=True) as file,
        ):
            for batch in file.iter_batches(max(1, 4 * BLOCK_CELLS // len(names))):
                values = np.array([as_numbers(column) for column in batch.columns]).T
                texts = (["" if cell is None else str(cell) for cell in own.to_pylist()] for own in batch.columns)
                words = list(zip(*texts, strict=True)) if options.has_words or options.keeps_text else None
                yield Block(values, range(first, first + len(batch)), words)
                first += len(batch)

    index = [names.index(name) for name in index_names if name in names]
    return Table(
        str(path), len(names), blocks, names, index_columns=index, lines=lambda: parquet_lines(path, options)()
    )


def parquet_lines(path: Path, options: ReadOptions) -> LineReader:
    """The column names as line 0, then each row as text."""
    names = read_parquet(path, options).names or []
    parquet, arrow = (import_extra(module, "parquet", path) for module in ("pyarrow.parquet", "pyarrow"))

    def read_lines() -> Generator[Line, None, None]:
        yield 0, names
        with (
            reporting_damage(path, arrow.ArrowException),
            parquet.ParquetFile(unpacked(path, options.max_cells)) as file,
        ):
            rows = (row for batch in file.iter_batches() for row in zip(*batch.to_pydict().values(), strict=True))
            for number, row in enumerate(rows, 1):
                yield number, ["" if value is None else str(value) for value in row]

    return read_lines


def read_workbook(path: Path, options: ReadOptions) -> Table:
    read_lines, sheet = workbook_lines(path, options)
    return grid_table(f"{path} ({sheet})", read_lines, options, "row")


def workbook_lines(path: Path, options: ReadOptions) -> tuple[LineReader, str]:
    openpyxl = import_extra("openpyxl", "xlsx", path)
    with reporting_damage(path), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path} unpacks past the limit of {_MAX_WORKBOOK_BYTES:,} bytes for workbooks. Save it as .csv."
            )

    @contextlib.contextmanager
    def opened() -> Iterator[Any]:
        with reporting_damage(path, KeyError, SyntaxError), path.open("rb") as file:
            with warnings.catch_warnings(action="ignore"):  # They are about styles.
                workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            with contextlib.closing(workbook):
                yield workbook

    def filled_rows(sheet: Any) -> Iterator[Line]:
        sheet.reset_dimensions()  # Some programs declare a wrong size, which would cut rows off.
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = ["" if value is None else str(value) for value in row]
            while cells and not cells[-1]:
                cells.pop()
            require_within_limit(path, (number, len(cells)), options.max_cells)
            if cells:
                yield number, cells

    with opened() as workbook:
        for sheet in workbook.worksheets:
            require_within_limit(path, (sheet.max_row or 0, sheet.max_column or 0), options.max_cells)
        sheets = [sheet.title for sheet in workbook.worksheets if next(filled_rows(sheet), None)]
        key = choose_key(path, sheets, options.key, "sheet")
        width = max(len(cells) for _, (_, cells) in zip(range(200), filled_rows(workbook[key]), strict=False))

    def read_lines() -> Generator[Line, None, None]:
        with opened() as workbook:
            for number, cells in filled_rows(workbook[key]):
                yield number, cells + [""] * (width - len(cells))

    return read_lines, key
