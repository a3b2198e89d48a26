"""MATLAB's files, old and new."""

from pathlib import Path
from typing import Any

import numpy as np

from rbmjax._core.extras import import_extra
from rbmjax.data.readers.arrays import sliceable_table
from rbmjax.data.readers.streams import unpacked
from rbmjax.data.readers.table import ReadOptions, Table, choose_key
from rbmjax.errors import InputError
from rbmjax.io.matlab import MatFile
from rbmjax.io.storage import reporting_damage, require_within_limit


def read_mat(path: Path, options: ReadOptions) -> Table:
    file = MatFile(path, unpacked(path, options.max_cells))
    names = file.names if file.names and options.key not in file.other_names else file.other_names
    key = choose_key(path, names, options.key, "variable")
    return _matlab_table(f"{path} ({key})", file.read(key, options.max_cells), options)


def read_mat_73(path: Path, options: ReadOptions) -> Table:
    """An HDF5 file, with its axes in reverse."""
    h5py = import_extra("h5py", "hdf5", path)
    with reporting_damage(path, KeyError), h5py.File(unpacked(path, options.max_cells), "r") as file:
        names: list[str] = []
        file.visititems(lambda name, node: names.append(name) if _is_matrix(node) else None)
        wanted = options.key and options.key.lstrip("/")
        key = choose_key(path, [name for name in names if name[0] != "#"], wanted, "array")
        source, node = f"{path} ({key})", file[key]
        if "MATLAB_sparse" in node.attrs:
            return _matlab_table(source, _sparse(source, node, options.max_cells), options)
        require_within_limit(source, node.shape or (), options.max_cells)
        return _matlab_table(source, node[...].T, options)


def _is_matrix(node: Any) -> bool:
    if "MATLAB_sparse" in node.attrs:
        return True
    is_other = "MATLAB_object_decode" in node.attrs or node.attrs.get("MATLAB_class") in (b"char", b"cell")
    return hasattr(node, "shape") and not is_other and "MATLAB_sparse" not in node.parent.attrs


def _sparse(source: str, group: Any, max_cells: int) -> Any:
    import scipy.sparse

    shape = int(np.ravel(group.attrs["MATLAB_sparse"])[0]), group["jc"].size - 1
    for size in (shape, *(part.shape for part in group.values())):
        require_within_limit(source, size, max_cells + 1)
    if "data" not in group:  # It is all zeros.
        return scipy.sparse.csc_array(shape)
    rows, starts = (group[name][...].ravel().astype(np.int64) for name in ("ir", "jc"))
    matrix = scipy.sparse.csc_array((group["data"][...].ravel(), rows, starts), shape)
    matrix.check_format(full_check=True)
    return matrix


def _matlab_table(source: str, array: Any, options: ReadOptions) -> Table:
    if array.ndim == 3 and array.shape[1] != array.shape[2] and options.row_axis is None:
        raise InputError(
            f"{source} has shape {array.shape}, and MATLAB often stacks images along the last axis. "
            "Set ``row_axis=2`` if so, or ``row_axis=0``."
        )
    return sliceable_table(source, array, options)
