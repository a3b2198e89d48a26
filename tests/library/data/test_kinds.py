"""Sequences, tables of words and of real values, and row weights."""

import gzip

import numpy as np
import pandas as pd
import pytest

import rbmjax
from rbmjax.data import from_file

SEQUENCES = ["ACDEW-", "MCDKYV", "MCHKYV", "ALDEWV"]
PLAIN = "".join(f">s{number} of a family\n{sequence}\n" for number, sequence in enumerate(SEQUENCES))
INSERTED = ["AC..DEW-", "MCkkDKYV", "MCw.HKYV", "AL..DEWV"]
STOCKHOLM = "# STOCKHOLM 1.0\n#=GF ID x\n" + "".join(f"s{n}/1-6 {s[:3]}\n" for n, s in enumerate(INSERTED))
STOCKHOLM += "\n" + "".join(f"s{n}/1-6 {s[3:]}\n" for n, s in enumerate(INSERTED)) + "//\n"


def fasta(sequences):
    return "".join(f">s{number}\n{sequence}\n" for number, sequence in enumerate(sequences))


def read(tmp_path, contents, name="data.txt", **options):
    (path := tmp_path / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return from_file(path, **{"test_fraction": 0} | options)


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("plain.txt", PLAIN),
        ("wrapped.txt", fasta(f"{s[:4]}\n{s[4:]} \n" for s in SEQUENCES)),
        ("small.txt", PLAIN.lower()),
        ("mixed.txt", fasta(s.lower() if n % 2 else s for n, s in enumerate(SEQUENCES))),
        ("windows.txt", "\ufeff" + PLAIN.replace("\n", "\r\n")),
        ("utf16.fasta", PLAIN.encode("utf-16")),
        ("packed.gz", gzip.compress(PLAIN.encode())),
        ("dots.txt", PLAIN.replace("-", ".")),
        ("family.a2m", fasta(INSERTED)),
        ("family.a3m", "#6 1\n" + fasta(s.replace(".", "") for s in INSERTED)),
        ("family.txt", STOCKHOLM),
    ],
    ids=lambda value: value if len(value) < 14 else "",
)
def test_an_alignment_as_people_save_it(tmp_path, name, contents):
    data = read(tmp_path, contents, name)
    assert data.schema.decode(data.train) == SEQUENCES
    assert data.units.alphabet == "-ACDEFGHIKLMNPQRSTVWY" and data.train[0].tolist() == [1, 2, 3, 4, 19, 0]


def test_alphabets_are_detected_or_named(tmp_path):
    assert read(tmp_path, fasta(["ACGT", "AAGT"])).units.alphabet == "ACGT"
    assert read(tmp_path, fasta(["acgu", "a-gu"])).units.alphabet == "-ACGU"
    assert len(read(tmp_path, fasta(["ACGT", "AAGT"]), alphabet="protein").units.alphabet) == 20
    assert read(tmp_path, fasta(["HPH", "PPH"]), alphabet="HP").train.tolist() == [[0, 1, 0], [1, 1, 0]]


def test_an_ambiguous_letter_is_a_missing_cell_but_in_runs_of_format_1(tmp_path):
    data = read(tmp_path, fasta(["MKXW", "MKLW"]))
    assert np.argwhere(np.isnan(data.train)).tolist() == [[0, 2]] and "-" not in data.units.alphabet
    assert data.schema.decode(data.train) == ["MK?W", "MKLW"]
    with pytest.warns(rbmjax.DataWarning, match=r"1 ambiguous letter\(s\) \(X\), read as gaps"):
        assert read(tmp_path, fasta(["MKXW", "MKLW"]), split="format_1").train[0, 2] == 0


@pytest.mark.parametrize(
    ("contents", "options", "words"),
    [
        (fasta(["MKLW", "MKLW", "MKL"]), {}, r"sequence 3 \(s2\): 3 letters, where most have 4"),
        (fasta(["MKLW", "", "MKLW"]), {}, r"sequence 2 \(s1\): 0 letters"),
        (fasta(["MKLW", "MK7W"]), {}, r"sequence 2 \(s1\), site 3 is '7', which is not in the protein alphabet"),
        (STOCKHOLM * 2, {}, "not one Stockholm alignment"),
        (PLAIN, {"visible_units": "gaussian"}, "need categorical units"),
        ("0,1,2\n0,1,2\n1,0,2\n0,1,1\n", {"visible_units": "categorical"}, "could be a row or the columns' names"),
        ("n,b\n" + "".join(f"p{n},{n % 2}\n" for n in range(60)), {"visible_units": "categorical"}, "60 different"),
        ("a,b\n1.5,2\n2.5,2\n", {"visible_units": "gaussian"}, r"'b' is constant.*drop_columns=\['b'\]"),
        ("a,b\n1.5,2\n2.5,3\n", {"visible_units": "gaussian", "binarize": "threshold"}, "Leave binarize"),
        ("a,b,c\n1.5,2,3\n2.5,3,4\n", {"visible_units": "binary"}, "visible_units='gaussian'"),
        ("red,big\nblue,small\nred,small\n", {"visible_units": "binary"}, "visible_units='mixed'"),
        ("a,b,w\n1,0,2\n0,1,-1\n", {"row_weights": "w"}, "row 2 has -1"),
        ("a,b,w\n1,0,2\n0,1,1\n", {"row_weights": "weight"}, "not similarity, a file, or a column"),
    ],
    ids=lambda value: "",
)
def test_bad_input_is_named(tmp_path, contents, options, words):
    with pytest.raises(rbmjax.InputError, match=words):
        read(tmp_path, contents, **options)


FRAME = pd.DataFrame({"colour": ["red", "dark blue", "red", "none"] * 5, "size": [10, 30, 20, 10] * 5})
FRAME["ripe"] = ["y", "n", "n", "y"] * 5
WRITERS = {
    "plain.csv": lambda path: FRAME.to_csv(path, index=False),
    "index.csv": FRAME.to_csv,
    "german.csv": lambda path: FRAME.to_csv(path, sep=";", index=False, encoding="utf-8-sig"),
    "floats.tsv": lambda path: FRAME.astype({"size": float}).to_csv(path, sep="\t", index=False),
    "title.csv": lambda path: path.write_text("A survey\n\n# in May\n" + FRAME.to_csv(index=False)),
    "book.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "table.parquet": FRAME.to_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_table_of_words_as_people_save_it(tmp_path, name):
    WRITERS[name](tmp_path / name)
    data = from_file(tmp_path / name, visible_units="categorical", test_fraction=0)
    assert data.columns == ("colour", "size", "ripe")
    assert data.schema.coding.values == (("dark blue", "none", "red"), (10, 20, 30), ("n", "y"))
    assert data.train[:2].tolist() == [[2, 10, 1], [0, 30, 0]] and len(data.train) == 20
    assert np.array_equal(data.schema.encode(FRAME), data.train)


def test_words_without_a_header_lose_no_row(tmp_path):
    data = read(tmp_path, FRAME.to_csv(index=False, header=False), visible_units="categorical")
    assert data.columns is None and len(data.train) == 20


def test_a_value_that_training_never_had(tmp_path):
    (test := tmp_path / "test.csv").write_text("colour,size,ripe\ngreen,10,y\nred,10,y\nred,20,n\n")
    with pytest.warns(rbmjax.DataWarning, match="'green'"):
        data = read(tmp_path, FRAME.to_csv(index=False), visible_units="categorical", test_path=test)
    assert data.schema.coding.values[0] == ("dark blue", "green", "none", "red")
    known = read(tmp_path, FRAME.to_csv(index=False), visible_units="categorical").schema
    with pytest.raises(rbmjax.InputError, match="line 2, column 'colour' is 'green', a value that the model does not"):
        from_file(test, schema=known)


def test_spins_and_real_values_keep_their_form(tmp_path):
    assert read(tmp_path, "1,-1\n-1,-1\n", visible_units="spin").train.tolist() == [[1, -1], [-1, -1]]
    data = read(tmp_path, "a;b\n1,5;200\n2,5;400\n", visible_units="gaussian")
    assert data.train.tolist() == [[1.5, 200], [2.5, 400]] and data.units.scale == (0.5, 100)


def test_weights_follow_their_rows(tmp_path):
    table = "a,w,b\n" + "".join(f"{n % 2},{1 + n % 2},1\n" for n in range(40))
    data = read(tmp_path, table, row_weights="w", test_fraction=0.2).with_validation(0.2)
    np.save(tmp_path / "w.npy", 1 + np.arange(40) % 2)
    filed = read(tmp_path, table, row_weights=tmp_path / "w.npy", drop_columns="w", test_fraction=0.2)
    assert all(np.array_equal(data.weights(s), 1 + getattr(data, s)[:, 0]) for s in ("train", "valid", "test"))
    assert filed.with_validation(0.2).fingerprint == data.fingerprint and data.columns == ("a", "b")
    assert data.marginals[0] == pytest.approx(np.average(data.train[:, 0], weights=data.train_weights))


def test_similarity_counts_rows_that_agree_at_four_sites_in_five(tmp_path):
    data = read(tmp_path, fasta(["MKLWY", "MKLWY", "MKLWF", "MKLHF", "PPPPP"]), row_weights="similarity")
    np.testing.assert_allclose(1 / data.train_weights, [3, 3, 4, 2, 1])
