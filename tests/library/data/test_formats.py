"""One table, saved in every format, gives one array."""

import gzip
import io
import pickle
import struct
import sys
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import rbmjax
from tests.helpers import random_bits

BITS = random_bits(0, 23, 6)
NAMES = ["a", "b c", "é", "f", "y", "x1"]
FRAME = pd.DataFrame(BITS, columns=NAMES)


def read(path, **options):
    return rbmjax.data.from_file(path, test_fraction=0, **options)


def hdf5(path, userblock=b"", **arrays):
    with h5py.File(path, "w", userblock_size=512 * bool(userblock)) as file:
        for name, array in arrays.items():
            file[name] = array
    with path.open("r+b") as file:
        file.write(userblock)


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + struct.pack(f">{array.ndim}I", *array.shape) + array.tobytes()


def untidy_workbook(path):
    workbook = openpyxl.Workbook()
    workbook.create_sheet("empty")
    for row in [["Survey, wave 2"], [], [None, *NAMES], *([None, *map(bool, row)] for row in BITS)]:
        workbook.active.append(row)
    workbook.save(path)


WRITERS = {
    "bool.npy": lambda p: np.save(p, BITS.astype(bool)),
    "float.npy": lambda p: np.save(p, BITS.astype(">f8")),
    "255.npy": lambda p: np.save(p, BITS * 255),
    "spins.npy": lambda p: np.save(p, 2 * BITS.astype(np.int8) - 1),
    "fortran.npy": lambda p: np.save(p, np.asfortranarray(BITS)),
    "words.npy": lambda p: np.save(p, np.where(BITS, "Yes", "no")),
    "records.npy": lambda p: np.save(p, FRAME.to_records(index=False)),
    "images.npy": lambda p: np.save(p, BITS.reshape(-1, 2, 3)),
    "x.npz": lambda p: np.savez_compressed(p, BITS),
    "csr.npz": lambda p: scipy.sparse.save_npz(p, scipy.sparse.csr_array(BITS)),
    "coo.npz": lambda p: scipy.sparse.save_npz(p, scipy.sparse.coo_matrix(BITS)),
    "x.mtx": lambda p: scipy.io.mmwrite(p, scipy.sparse.coo_matrix(BITS)),
    "x-idx3-ubyte": lambda p: p.write_bytes(idx(BITS.reshape(-1, 2, 3))),
    "x-idx2-ubyte.gz": lambda p: p.write_bytes(gzip.compress(idx(BITS))),
    "x.mat": lambda p: scipy.io.savemat(p, {"X": BITS.astype(float)}, do_compression=True),
    "sparse.mat": lambda p: scipy.io.savemat(p, {"X": scipy.sparse.csc_matrix(BITS.astype(float))}),
    "v4.mat": lambda p: scipy.io.savemat(p, {"X": BITS.astype(float)}, format="4"),
    "v73.mat": lambda p: hdf5(p, b"MATLAB 7.3 MAT-file", X=BITS.T),
    "x.h5": lambda p: hdf5(p, **{"group/x": BITS}),
    "x.parquet": lambda p: FRAME.to_parquet(p),
    "indexed.parquet": lambda p: FRAME.astype(bool).set_axis([f"s{n}" for n in range(23)]).to_parquet(p),
    "pandas.xlsx": lambda p: FRAME.to_excel(p),
    "unnamed.xlsx": lambda p: pd.DataFrame(BITS).to_excel(p, index=False),
    "untidy.xlsx": untidy_workbook,
    "pandas.csv": lambda p: FRAME.to_csv(p),
    "unnamed.csv": lambda p: pd.DataFrame(BITS).to_csv(p),
    "numbered.csv": lambda p: pd.DataFrame(BITS).to_csv(p, index=False),
    "headless.csv": lambda p: FRAME.to_csv(p, header=False),
    "saved-twice.csv": lambda p: pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(p),
    "bool.tsv.gz": lambda p: FRAME.astype(bool).to_csv(p, sep="\t"),
    "x.csv.bz2": lambda p: FRAME.to_csv(p),
    "x.csv.xz": lambda p: FRAME.to_csv(p),
    "savetxt.txt": lambda p: np.savetxt(p, BITS),
    "savetxt.dat": lambda p: np.savetxt(p, BITS, "%2d", header="a b c d e f", footer="the end"),
    "strings.data": lambda p: np.savetxt(p, BITS, "%d", delimiter=""),
    "r.csv": lambda p: p.write_text(
        '"","V1","V2","V3","V4","V5","V6"\n'
        + "".join(f'"{n}",' + ",".join(map(str, row)) + "\n" for n, row in enumerate(BITS, 1))
    ),
    "r.txt": lambda p: p.write_text(
        '"V1" "V2" "V3" "V4" "V5" "V6"\n'
        + "".join(f'"{n}" ' + " ".join(map(str, row)) + "\n" for n, row in enumerate(BITS, 1))
    ),
    "excel.csv": lambda p: p.write_text(
        "sep=;\r\n" + FRAME.astype(float).to_csv(sep=";", decimal=",", index=False), "cp1252"
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_array(tmp_path, name):
    WRITERS[name](tmp_path / name)
    data = read(tmp_path / name)
    np.testing.assert_array_equal(data.train, BITS)
    assert data.image_shape == ((2, 3) if name in ("images.npy", "x-idx3-ubyte") else None)
    if name in ("pandas.csv", "excel.csv", "untidy.xlsx", "indexed.parquet", "records.npy"):
        assert data.columns == tuple(NAMES)


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(("csv", "txt", "dat", "data"))])
def test_a_truncated_file_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    whole = path.read_bytes()
    for length in (len(whole) // 2, len(whole) - 30):
        path.write_bytes(whole[:length])
        with pytest.raises(rbmjax.InputError, match=r"truncated|corrupt"):
            read(path)


def two_sheets(path):
    with pd.ExcelWriter(path) as writer:
        (1 - FRAME).to_excel(writer, sheet_name="other")
        FRAME.to_excel(writer, sheet_name="wanted")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("x.npz", lambda p: np.savez(p, other=1 - BITS, wanted=BITS)),
        ("x.mat", lambda p: scipy.io.savemat(p, {"other": 1 - BITS, "wanted": BITS})),
        ("x.h5", lambda p: hdf5(p, other=1 - BITS, wanted=BITS)),
        ("x.xlsx", two_sheets),
    ],
)
def test_several_arrays_need_a_key(tmp_path, name, write):
    write(path := tmp_path / name)
    for options in ({}, {"key": "absent"}):
        with pytest.raises(rbmjax.InputError, match=r"(?=.* key).*other, wanted"):
            read(path, **options)
    data = read(path, key="wanted", test_key="other")
    assert (data.train == BITS).all() and (data.test == 1 - BITS).all()


def test_matlab_images_on_the_last_axis_are_not_guessed(tmp_path):
    images = random_bits(0, 9, 4).reshape(9, 2, 2)
    scipy.io.savemat(path := tmp_path / "x.mat", {"X": np.moveaxis(images, 0, 2)})
    with pytest.raises(rbmjax.InputError, match="row_axis=2"):
        read(path)
    np.testing.assert_array_equal(read(path, row_axis=2).train, images.reshape(9, 4))


def test_nothing_is_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    (tmp_path / "x.pkl").write_bytes(pickle.dumps(Trap()))
    np.save(tmp_path / "x.npy", np.array([Trap()]))
    np.savez(tmp_path / "x.npz", np.array([Trap()]))
    for name in ("x.pkl", "x.npy", "x.npz"):
        with pytest.raises(rbmjax.InputError, match="pickle"):
            read(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


def test_a_huge_declared_size_is_refused_before_allocating(tmp_path):
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": True, "shape": (10**7, 10**6)})
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive:
        archive.write(tmp_path / "x.npy", "x.npy")
    (tmp_path / "x.idx").write_bytes(bytes([0, 0, 8, 2]) + struct.pack(">2I", 2**31, 2**31))
    scipy.sparse.save_npz(tmp_path / "s.npz", scipy.sparse.coo_array((10**7, 10**6)))
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("x", (10**7, 10**6), "u1", chunks=(10, 10))
    for name in ("x.npy", "x.npz", "x.idx", "s.npz", "x.h5"):
        with pytest.raises(rbmjax.InputError, match="limit is 1,000,000,000"):
            read(tmp_path / name)


@pytest.mark.parametrize("piece", [b"0,1,1,0\n", b"0,", b"\n", b"0,1,1" + b" " * 4000 + b"\n"])
def test_a_compression_bomb_is_refused(tmp_path, piece):
    (tmp_path / "x.csv.gz").write_bytes(gzip.compress(piece * (2**20 // len(piece))) * 4000)
    with pytest.raises(rbmjax.InputError, match="limit"):
        read(tmp_path / "x.csv.gz", max_cells=10**7)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("x.h5", "h5py", "hdf5"), ("x.parquet", "pyarrow.parquet", "parquet"), ("pandas.xlsx", "openpyxl", "xlsx")],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module, extra):
    WRITERS[name](tmp_path / name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(rbmjax.InputError, match=rf"rbmjax\[{extra}\]"):
        read(tmp_path / name)


def test_missing_values_in_arrays_stay_missing(tmp_path):
    holed = FRAME.astype("Int64")
    holed.iloc[4, 2] = pd.NA
    holed.to_parquet(tmp_path / "x.parquet")
    holed.to_excel(tmp_path / "x.xlsx")
    np.save(tmp_path / "x.npy", holed.to_numpy(float, na_value=np.nan))
    for name in ("x.parquet", "x.xlsx", "x.npy"):
        assert np.argwhere(np.isnan(read(tmp_path / name).train)).tolist() == [[4, 2]]
