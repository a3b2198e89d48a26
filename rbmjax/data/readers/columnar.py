"""Formats with named columns: Parquet and .xlsx."""

import io
import itertools
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rbmjax._core.extras import import_extra
from rbmjax.data.readers.cells import Cells
from rbmjax.data.readers.grid import SAMPLE_LINES, grid_table
from rbmjax.data.readers.streams import unpacked
from rbmjax.data.readers.table import BLOCK_CELLS, Block, Line, ReadOptions, Table, choose_key
from rbmjax.errors import InputError
from rbmjax.io.storage import reporting_damage, require_within_limit

_MAX_WORKBOOK_BYTES = 2**29


def read_parquet(path: Path, options: ReadOptions) -> Table:
    parquet, arrow = (import_extra(module, "parquet", path) for module in ("pyarrow.parquet", "pyarrow"))
    with reporting_damage(path, arrow.ArrowException):
        file = parquet.ParquetFile(unpacked(path), page_checksum_verification=True)
    names, value = file.schema_arrow.names, Cells(options.missing, options.has_words)
    require_within_limit(path, (file.metadata.num_rows, len(names)), options.max_cells)

    def parsed(column: Any, keeps_text: bool) -> tuple[np.ndarray, np.ndarray | None]:
        kinds = (arrow.types.is_integer, arrow.types.is_floating, arrow.types.is_boolean)
        if any(is_kind(column.type) for is_kind in kinds) and not keeps_text:
            return column.cast(arrow.float64(), safe=False).to_numpy(zero_copy_only=False)[None], None
        return value.parsed([_texts(column.to_pylist())])

    def blocks(keeps_text: bool = options.has_words or options.keeps_text) -> Iterator[Block]:
        first = 1
        with reporting_damage(path, arrow.ArrowException):
            for batch in file.iter_batches(max(1, BLOCK_CELLS // len(names))):
                values, cells = zip(*(parsed(column, keeps_text) for column in batch.columns), strict=True)
                numbers, first = range(first, first + len(batch)), first + len(batch)
                yield Block(np.concatenate(values).T, numbers, np.concatenate(cells).T if keeps_text else None)

    def lines() -> Iterator[Line]:
        yield 0, names
        for block in blocks(keeps_text=True):
            yield from zip(block.row_numbers, np.asarray(block.cells).tolist(), strict=True)

    index_names = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    index = [names.index(name) for name in index_names if name in names]
    return Table(str(path), len(names), blocks, names, index_columns=index, options_used=("missing",), lines=lines)


def read_workbook(path: Path, options: ReadOptions) -> Table:
    openpyxl = import_extra("openpyxl", "xlsx", path)
    with reporting_damage(path), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_WORKBOOK_BYTES:
            raise InputError(f"{path} unpacks past the limit of {_MAX_WORKBOOK_BYTES:,} bytes. Save it as .csv.")
    with reporting_damage(path, KeyError, SyntaxError), warnings.catch_warnings(action="ignore"):  # About styles
        workbook = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)

    def lines(sheet: str, width: int = 0) -> Iterator[Line]:
        workbook[sheet].reset_dimensions()  # Some programs declare a wrong size, which would cut rows off.
        with reporting_damage(path, KeyError, SyntaxError):
            for number, row in enumerate(workbook[sheet].iter_rows(values_only=True), 1):
                require_within_limit(path, (number, len(row)), options.max_cells)
                if any(cells := _texts(row)):
                    yield number, cells + [""] * (width - len(cells))

    sheets = [sheet.title for sheet in workbook.worksheets if next(lines(sheet.title), None)]
    key = choose_key(path, sheets, options.key, "sheet")
    width = max(len(cells) for _, cells in itertools.islice(lines(key), SAMPLE_LINES))
    return grid_table(f"{path} ({key})", lambda: lines(key, width), options, None)


def _texts(values: Iterable[object]) -> list[str]:
    return ["" if value is None else str(value) for value in values]
