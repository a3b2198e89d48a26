"""Formats that hold arrays: .npy, .npz, SciPy sparse, IDX, Matrix Market, HDF5 and MATLAB's."""

import math
import tokenize
from pathlib import Path
from typing import Any

import numpy as np

from rbmjax._core.extras import import_extra
from rbmjax.data.readers.arrays import sliceable_table
from rbmjax.data.readers.streams import open_stream, unpacked
from rbmjax.data.readers.table import ReadOptions, Table, choose_key
from rbmjax.errors import InputError
from rbmjax.io.matlab import MatFile
from rbmjax.io.storage import Archive, read_npy_header, reporting_damage, require_within_limit

IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read_npy(path: Path, options: ReadOptions) -> Table:
    with reporting_damage(path, tokenize.TokenError, SyntaxError), open_stream(path) as stream:
        header = read_npy_header(path, stream, options.max_cells)
        return sliceable_table(str(path), _mapped(path, stream.tell(), *header), options)


def read_idx(path: Path, options: ReadOptions) -> Table:
    with open_stream(path) as stream:
        _, _, code, dimensions = stream.read(4)
        shape = tuple(np.frombuffer(stream.read(4 * dimensions), ">u4", dimensions).tolist())
    require_within_limit(path, shape, options.max_cells)
    array = _mapped(path, 4 + 4 * dimensions, shape, False, np.dtype(IDX_TYPES[code]))
    return sliceable_table(str(path), array, options)


def _mapped(path: Path, offset: int, shape: tuple[int, ...], fortran_order: bool, dtype: np.dtype) -> np.ndarray:
    file = unpacked(path)
    raw: Any = np.memmap(file, mode="r") if isinstance(file, Path) else file.getbuffer()
    if len(raw) - offset != math.prod(shape) * dtype.itemsize:
        raise InputError(f"{path} is truncated, or holds several arrays: its size is not that of {shape} values.")
    return np.ndarray(shape, dtype, raw, offset, order="F" if fortran_order else "C")


def read_npz(path: Path, options: ReadOptions) -> Table:
    archive = Archive(path)
    if not {"format", "shape", "data"} <= set(archive.names):
        key = choose_key(path, archive.names, options.key, "array")
        with reporting_damage(path, tokenize.TokenError, SyntaxError):
            return sliceable_table(f"{path} ({key})", archive.read(key, options.max_cells), options)
    import scipy.sparse

    for name in archive.names:
        with archive.open(name) as member:
            read_npy_header(path, member, options.max_cells + 1)
    with reporting_damage(path, KeyError):
        return sliceable_table(str(path), _checked(scipy.sparse.load_npz(path)), options)


def _checked(matrix: Any) -> Any:
    """SciPy trusts a sparse matrix's indices, and would write out of bounds."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def read_matrix_market(path: Path, options: ReadOptions) -> Table:
    import scipy.io

    with reporting_damage(path):
        rows, columns, entries = scipy.io.mminfo(unpacked(path))[:3]
        require_within_limit(path, (max(rows * columns, entries),), options.max_cells)
        return sliceable_table(str(path), scipy.io.mmread(unpacked(path)), options)


def read_mat(path: Path, options: ReadOptions) -> Table:
    file = MatFile(path, unpacked(path))
    names = file.names if file.names and options.key not in file.other_names else file.other_names
    key = choose_key(path, names, options.key, "variable")
    return _matlab_table(f"{path} ({key})", file.read(key, options.max_cells), options)


def read_hdf5(path: Path, options: ReadOptions, is_matlab: bool = False) -> Table:
    """MATLAB 7.3 writes HDF5, with its axes in reverse."""
    h5py = import_extra("h5py", "hdf5", path)
    with reporting_damage(path, KeyError), h5py.File(unpacked(path), "r") as file:
        names: list[str] = []
        file.visititems(lambda name, node: names.append(name) if name[0] != "#" and _is_matrix(node) else None)
        key = choose_key(path, names, options.key and options.key.lstrip("/"), "array")
        source, node = f"{path} ({key})", file[key]
        if "MATLAB_sparse" in node.attrs:
            return sliceable_table(source, _matlab_sparse(source, node, options.max_cells), options)
        require_within_limit(source, node.shape or (), options.max_cells)
        array = node[...] if node.shape else np.empty(0)
    return _matlab_table(source, array.T, options) if is_matlab else sliceable_table(source, array, options)


def _is_matrix(node: Any) -> bool:
    is_other = "MATLAB_object_decode" in node.attrs or node.attrs.get("MATLAB_class") in (b"char", b"cell")
    is_dense = hasattr(node, "shape") and not is_other and "MATLAB_sparse" not in node.parent.attrs
    return is_dense or "MATLAB_sparse" in node.attrs


def _matlab_sparse(source: str, group: Any, max_cells: int) -> Any:
    import scipy.sparse

    shape = int(np.ravel(group.attrs["MATLAB_sparse"])[0]), group["jc"].size - 1
    for size in (shape, *(part.shape for part in group.values())):
        require_within_limit(source, size, max_cells + 1)
    if "data" not in group:  # It is all zeros.
        return scipy.sparse.csc_array(shape)
    rows, starts = (group[name][...].ravel().astype(np.int64) for name in ("ir", "jc"))
    return _checked(scipy.sparse.csc_array((group["data"][...].ravel(), rows, starts), shape))


def _matlab_table(source: str, array: Any, options: ReadOptions) -> Table:
    if array.ndim == 3 and array.shape[1] != array.shape[2] and options.row_axis is None:
        raise InputError(
            f"{source} has shape {array.shape}, and MATLAB often stacks images along the last axis. "
            "Set ``row_axis=2`` if so, or ``row_axis=0``."
        )
    return sliceable_table(source, array, options)
