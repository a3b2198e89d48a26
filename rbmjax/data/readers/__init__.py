"""Readers for data files. A file's first bytes choose its reader, since extensions often lie."""

from pathlib import Path

from rbmjax.data.readers import alignment, binary, columnar, delimited, libsvm, matlab
from rbmjax.data.readers.streams import data_members, open_stream
from rbmjax.data.readers.table import ReadOptions, Table
from rbmjax.errors import InputError
from rbmjax.io.storage import existing_file, refuse_pickle, reporting_damage

_BINARY_SUFFIXES = {".npy", ".npz", ".mat", ".h5", ".hdf5", ".parquet", ".xlsx"}
_IDX_STARTS = tuple(bytes([0, 0, code]) for code in binary.IDX_TYPES)


def open_table(path: str | Path, options: ReadOptions) -> Table:
    path = existing_file(path)
    table = _read(path, options)
    if table.source != str(path):  # It names an array or a sheet too.
        table.options_used += ("key",)
    return table


def is_workbook(path: Path) -> bool:
    return "xl/workbook.xml" in _zipped(path)


def _zipped(path: Path) -> list[str]:
    with path.open("rb") as file:
        return data_members(path) if file.read(4) == b"PK\x03\x04" else []


def _read(path: Path, options: ReadOptions) -> Table:
    if is_workbook(path):
        return columnar.read_workbook(path, options)
    if any(name.endswith((".npy", ".pkl")) for name in _zipped(path)):
        return binary.read_npz(path, options)
    with reporting_damage(path), open_stream(path) as stream:
        start = stream.read(520)
    if not start:
        raise InputError(f"{path} is empty.")
    refuse_pickle(path, start)
    if start.startswith(b"PK\x03\x04"):
        raise InputError(f"{path} holds an archive or a workbook. Unpack it first.")
    if alignment.is_alignment(path, start):
        return alignment.read_alignment(path, options)
    if libsvm.is_libsvm(start) or options.numbering:
        return libsvm.read_libsvm(path, options)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path} is an old or encrypted Excel file. Save it as .xlsx or .csv.")
    if b"\x89HDF\r\n\x1a\n" in (start[:8], start[512:]):
        return (matlab.read_mat_73 if start.startswith(b"MATLAB") else binary.read_hdf5)(path, options)
    readers = {
        (b"\x93NUMPY",): binary.read_npy,
        (b"MATLAB 5",): matlab.read_mat,
        (b"%%MatrixMarket",): binary.read_matrix_market,
        (b"PAR1\x15", b"PAR1\x16"): columnar.read_parquet,
        _IDX_STARTS: binary.read_idx,
    }
    for signatures, reader in readers.items():
        if start.startswith(signatures):
            return reader(path, options)
    if path.suffix.lower() == ".mat" and b"\0" in start[:4]:  # MATLAB 4 has no signature.
        return matlab.read_mat(path, options)
    if path.suffix.lower() in _BINARY_SUFFIXES:
        raise InputError(f"{path} is corrupt, or is not the {path.suffix} file that its name says.")
    return delimited.read_text(path, options)
