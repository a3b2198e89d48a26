"""Formats that hold arrays: .npy, .npz, SciPy sparse, IDX, Matrix Market and HDF5."""

import contextlib
import dataclasses
import tokenize
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from rbmjax._core.extras import import_extra
from rbmjax.data.readers.arrays import sliceable_table, streamed_table
from rbmjax.data.readers.streams import open_stream, unpacked
from rbmjax.data.readers.table import Block, ReadOptions, Table, choose_key
from rbmjax.io.storage import Archive, read_npy_header, reporting_damage, require_within_limit

IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def _npy_table(
    source: str, opener: Callable[[], contextlib.AbstractContextManager[IO[bytes]]], options: ReadOptions
) -> Table:
    with reporting_damage(Path(source), tokenize.TokenError, SyntaxError), opener() as stream:
        shape, fortran_order, dtype = read_npy_header(source, stream, options.max_cells)
        offset = stream.tell()
    return streamed_table(source, opener, offset, shape, dtype, options, fortran_order)


def read_npy(path: Path, options: ReadOptions) -> Table:
    return _npy_table(str(path), partial(open_stream, path), options)


def read_npz(path: Path, options: ReadOptions) -> Table:
    archive = Archive(path)
    if {"format", "shape", "data"} <= set(archive.names):
        return _read_sparse(archive, options)
    key = choose_key(path, archive.names, options.key, "array")
    return _npy_table(f"{path} ({key})", partial(archive.open, key), options)


def _read_sparse(archive: Archive, options: ReadOptions) -> Table:
    import scipy.sparse

    require_within_limit(archive.path, tuple(archive.read("shape").tolist()), options.max_cells)
    for name in archive.names:
        with archive.open(name) as member:
            read_npy_header(archive.path, member, options.max_cells + 1)
    with reporting_damage(archive.path, KeyError):
        matrix = scipy.sparse.load_npz(archive.path)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    return sliceable_table(str(archive.path), matrix, options)


def read_idx(path: Path, options: ReadOptions) -> Table:
    with open_stream(path) as stream:
        _, _, code, dimensions = stream.read(4)
        shape = tuple(np.frombuffer(stream.read(4 * dimensions), ">u4", dimensions).tolist())
    return streamed_table(
        str(path), partial(open_stream, path), 4 + 4 * dimensions, shape, np.dtype(IDX_TYPES[code]), options
    )


def read_matrix_market(path: Path, options: ReadOptions) -> Table:
    import scipy.io

    with reporting_damage(path):
        rows, columns, entries = scipy.io.mminfo(unpacked(path, options.max_cells))[:3]
        require_within_limit(path, (rows, columns), options.max_cells)
        require_within_limit(path, (entries,), options.max_cells)
        return sliceable_table(str(path), scipy.io.mmread(unpacked(path, options.max_cells)), options)


def read_hdf5(path: Path, options: ReadOptions) -> Table:
    h5py = import_extra("h5py", "hdf5", path)
    contents = unpacked(path, options.max_cells)
    with reporting_damage(path, KeyError), h5py.File(contents, "r") as file:
        names: list[str] = []
        file.visititems(lambda name, node: names.append(name) if isinstance(node, h5py.Dataset) else None)
        key = choose_key(
            path, [name for name in names if name[0] != "#"], options.key and options.key.lstrip("/"), "array"
        )
        source, dataset = f"{path} ({key})", file[key]
        require_within_limit(source, dataset.shape or (), options.max_cells)
        table = sliceable_table(source, dataset if dataset.shape else np.empty(0), options)

    def blocks() -> Iterator[Block]:
        with reporting_damage(path), h5py.File(contents, "r") as file:
            yield from sliceable_table(source, file[key], options).blocks()

    return dataclasses.replace(table, blocks=blocks)
