"""Files as people really save them. Each gives the right rows, or a message whose remedy works."""

import ast
import gzip
import re
import warnings
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

import rbmjax
from rbmjax.ratings import read_ratings
from tests.helpers import ROOT, random_bits
from tests.library.data.test_properties import with_gaps

CASES = ROOT / "tests" / "cases"
BITS = random_bits(0, 30, 7)
TEXT = "\n".join(",".join(row) for row in BITS.astype(str))


def read(path, **options):
    return rbmjax.data.from_file(CASES / path, **{"test_fraction": 0} | options)


def remedies(message):
    """Each setting that a message spells out, in its order."""
    return [(name, ast.literal_eval(value)) for name, value in re.findall(r"``(\w+)=(.*?)``", message.marked)]


def saved(tmp_path, contents):
    if isinstance(contents, np.ndarray):
        np.save(tmp_path / "x.npy", contents)
        return tmp_path / "x.npy"
    if "\n" not in contents:
        return CASES / contents
    (tmp_path / "x.csv").write_text(contents)
    return tmp_path / "x.csv"


def test_a_hash_line_with_the_shape_of_a_row_is_a_row(tmp_path):
    assert read("bits_hash_row_name.csv").train.tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1]]
    known = with_gaps(CASES / "inpaint_hash_id.csv", 3, [0], ("a", "b", "c"))[1]
    assert known.tolist() == [[False, True, True], [True, False, True], [True, True, True]]
    hashtags = read("bits_hashtag_header.csv")
    assert hashtags.columns == ("#cats", "#dogs", "#fish") and len(hashtags.train) == 3
    assert np.isnan(read("bits_german_na.csv").train[0]).any()
    data = read(saved(tmp_path, "# made today\n# x y z\n1 0 1\n# on 2 cores\n\n0 0 1\n# end\n"))
    assert data.columns == ("x", "y", "z") and "2 rows" in data.description
    assert "3 comment line" in data.description and "1 blank line" in data.description


def test_an_assumed_encoding_is_stated():
    with pytest.warns(rbmjax.DataWarning, match="cp1252.*set encoding"):
        assert "cp1252 assumed" in read("bits_cp1251.csv").description
    settled = read("bits_cp1251.csv", encoding="cp1251")
    assert settled.columns == ("дом", "кот", "лес") and len(settled.train) == 2


GREY = "".join(f"{5000 + 7 * n},0,255,30,200\n" for n in range(12))


@pytest.mark.parametrize(
    ("contents", "given", "chosen", "shape"),
    [
        ("twoids.txt", {}, [0], (24, 8)),
        ("greylabel.csv", {}, [0, 2], (40, 9)),
        ("packed.npy", {}, [2], (40, 64)),
        ("a,pet,c,who\n1,cat,1,17\n0,dog,1,23\n", {"drop_columns": ["pet"]}, [0], (2, 2)),
        ("a,b,label,x\n1,0,1,p\n0,1,0,q\n", {"drop_columns": ["x"]}, [0], (2, 2)),
        ("a,b,label\n1,0,1\n0,1,0\n", {}, [1], (2, 3)),
        ("0,3.5\n7,1\n", {}, [1], (2, 2)),
        ("0,1\n1,1\n0,0\n", {}, [0], (3, 2)),
        ("0,1\n1,1\n0,0\n", {}, [1], (2, 2)),
        ("2019,2021,2022\n0,1,1\n1,0,0\n", {}, [2], (2, 3)),
        ("a,1,0\n0,1,1\n1,0,0\n", {}, [0], (2, 3)),
        (GREY, {"binarize": "threshold"}, [0], (12, 4)),
        (GREY, {"binarize": "stochastic"}, [1, 2], (12, 5)),
        ("0,3.5\n7,1\n", {"threshold": "median", "binarize": "stochastic"}, [1], (2, 2)),
    ],
    ids=lambda value: value[:14] if isinstance(value, str) else "",
)
def test_the_remedy_that_a_refusal_names_loads_the_file(tmp_path, contents, given, chosen, shape):
    path, given = saved(tmp_path, contents), given | {"visible_units": "binary"}
    with pytest.raises(rbmjax.InputError) as refusal:
        read(path, **given)
    offered = remedies(refusal.value.message)
    assert read(path, **given | dict(offered[place] for place in chosen)).train.shape == shape


@pytest.mark.parametrize(
    ("name", "chosen", "first"),
    [("ratings_index_from_1.csv", 1, ("10", "3", 5)), ("ratings_wide.csv", 0, ("ann", "4", 5))],
)
def test_so_does_that_for_ratings(name, chosen, first):
    with pytest.raises(rbmjax.InputError) as refusal:
        read_ratings(CASES / name)
    ratings = read_ratings(CASES / name, **dict([remedies(refusal.value.message)[chosen]]))
    assert (ratings.users[0], ratings.items[0], ratings.values[0]) == first


def test_so_do_those_of_other_formats(tmp_path):
    scipy.io.savemat(stacked := tmp_path / "x.mat", {"images": BITS[:, :6].T.reshape(2, 3, 30)})
    (late := tmp_path / "late.csv").write_bytes("who,a\nJörg,1\nJürg,0\n".encode("cp1252"))
    for path, given in ((stacked, {}), (late, {"encoding": "utf-8", "drop_columns": ["who"]})):
        with pytest.raises(rbmjax.InputError) as refusal:
            read(path, **given)
        assert len(read(path, **given | dict(remedies(refusal.value.message)[:1])).train) in (30, 2)


def test_a_label_among_greys_is_pointed_out_also_when_it_is_binarized():
    with pytest.raises(rbmjax.InputError, match=r"last column .* unlike the rest"):
        read("greylabel.csv", visible_units="binary")
    with pytest.warns(rbmjax.DataWarning, match="last column"):
        read("greylabel.csv", binarize="threshold")


def test_libsvm_and_fasta(tmp_path):
    (narrow := tmp_path / "test.txt").write_text("1 2:1 # a note\n0\n")
    data = read("libsvm.txt", test_path=narrow)
    assert data.train.shape == (20, 12) and np.flatnonzero(data.train[0]).tolist() == [0, 1, 2, 11]
    assert data.train_labels[:2].tolist() == ["0", "1"] and np.argwhere(data.test).tolist() == [[0, 1]]
    with pytest.raises(rbmjax.InputError, match="FASTA"):
        read("fasta.fasta", visible_units="binary")
    assert read("fasta.fasta").units.name == "categorical"


@pytest.mark.parametrize("name", ["bits.csv", "bits.mat", "bits.h5"])
def test_a_zip_with_one_data_file_is_read(tmp_path, name):
    (tmp_path / "bits.csv").write_text(TEXT)
    scipy.io.savemat(tmp_path / "bits.mat", {"bits": BITS})
    with h5py.File(tmp_path / "bits.h5", "w") as file:
        file["bits"] = BITS
    with zipfile.ZipFile(tmp_path / "x.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(tmp_path / name, f"folder/{name}")
        archive.writestr(f"__MACOSX/folder/._{name}", "x")
    assert np.array_equal(read(tmp_path / "x.zip").train, BITS)
    with pytest.raises(rbmjax.InputError, match="limit"):
        read(tmp_path / "x.zip", max_cells=100)
    with zipfile.ZipFile(tmp_path / "x.zip", "a") as archive:
        archive.writestr("other.csv", gzip.compress(b"1,0"))
    with pytest.raises(rbmjax.InputError, match="zip of 2 files"):
        read(tmp_path / "x.zip")


def test_columns_of_unlike_scales_are_binarized_at_their_own_medians(tmp_path):
    values = np.random.default_rng(0).random((40, 30)) * np.r_[[1000] * 2, [1] * 28]
    path = saved(tmp_path, values)
    with pytest.warns(rbmjax.DataWarning, match="28 of the 30 columns") as caught:
        read(path, binarize="threshold")
    data = read(path, **dict(remedies(caught[0].message.args[0])))
    assert (data.train.sum(0) == 20).all()
    assert np.array_equal(
        rbmjax.data.from_array(values[:3], binarize="threshold", threshold=data.schema.coding.threshold), data.train[:3]
    )
    mostly_high = rbmjax.data.from_array([[5, 1], [5, 1], [2, 9]], binarize="threshold", threshold="median")
    assert mostly_high.tolist() == [[1, 0], [1, 0], [0, 1]]


def test_repeats_in_the_test_rows_are_stated_unless_chance_explains_them(tmp_path):
    wide, narrow = random_bits(0, 300, 60), random_bits(0, 300, 5)
    wide[100:] = wide[np.arange(200) % 20]
    data = read(saved(tmp_path, wide), test_fraction=0.2, split="random")
    share = np.mean([(data.train == row).all(1).any() for row in data.test])
    assert f"{share:.0%} of the test rows also occur in training" in data.description and share > 0.5
    assert "also occur" not in read(saved(tmp_path, narrow), test_fraction=0.2).description


def test_arrays(tmp_path):
    with pytest.warns(rbmjax.DataWarning, match="row_axis=1"):
        read("turned.mat")
    with warnings.catch_warnings(action="error"):
        assert read("turned.mat", row_axis=1).train.shape == (900, 6)
    assert read("object.mat").train.shape == (30, 8)
    assert np.array_equal(read("nearone.npy").train, np.load(CASES / "nearone.npy").round())
    assert np.array_equal(read(saved(tmp_path, np.packbits(BITS, axis=1)), packed=7).train, BITS)
    with pytest.raises(rbmjax.InputError, match=r"to 1\.00001"):
        read(saved(tmp_path, BITS * 1.00001))
    model = rbmjax.load_model(CASES / "model.mat").rbm
    np.testing.assert_allclose(model.W, scipy.io.loadmat(CASES / "model.mat")["W"], rtol=1e-6)
    with pytest.raises(rbmjax.InputError, match=r"holds W \(visible, hidden\), b and c"):
        rbmjax.load_model(CASES / "turned.mat")


def test_a_sparse_matrix_of_matlab_73(tmp_path):
    matrix = scipy.sparse.csc_array(BITS)
    with h5py.File(tmp_path / "x.mat", "w", userblock_size=512) as file:
        group = file.create_group("bits")
        group.attrs["MATLAB_sparse"] = np.uint64(len(BITS))
        group["data"], group["ir"], group["jc"] = matrix.data, np.uint64(matrix.indices), np.uint64(matrix.indptr)
    with (tmp_path / "x.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    assert np.array_equal(read(tmp_path / "x.mat").train, BITS)
