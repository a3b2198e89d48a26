"""Untidy text gives the clean array, or a message."""

import contextlib
import gzip
import random

import numpy as np
import pytest

import rbmjax
from tests.helpers import random_bits

SPELLINGS = [
    ("0", "1"),
    ("0.0", "1.0"),
    ("0", "255"),
    ("-1", "1"),
    ("-1", "+1"),
    ("False", "True"),
    ("NO", "Yes"),
    ("0,0", "1,0"),
    ("0e+00", "1e+00"),
]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "x.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return rbmjax.data.from_file(tmp_path / "x.csv", **{"test_fraction": 0} | options)

    return read


def untidy(bits, choose):
    """The bits as text, with a random choice of everything that does not change their meaning."""
    delimiter, spelling = choose.choice([",", ";", "\t", " ", "|", ", ", "   "]), choose.choice(SPELLINGS)
    quote = '"' if choose.random() < 0.2 or ("," in delimiter and "," in spelling[0]) else ""
    rows = [[f"{quote}{spelling[bit]}{quote}" for bit in row] for row in bits]
    names = choose.choice(
        [None, [f"café{n}" for n in range(bits.shape[1])], [f'"q, {n}"' for n in range(bits.shape[1])]]
    )
    if names:
        rows.insert(0, names)
        if choose.random() < 0.4:
            label = choose.choice(["{}", '"{}"', "s{}"])
            rows = [['""' if n == 0 else label.format(n - 1), *row] for n, row in enumerate(rows)]
    ending = delimiter * (choose.random() < 0.2)
    lines = [delimiter.join(row) + ending for row in rows]
    for _ in range(choose.choice([0, 0, 3])):
        lines.insert(choose.randrange(len(lines) + 1), choose.choice(["", "  ", delimiter * bits.shape[1]]))
    titles = choose.choice([[], [], ["Results", ""], ["# a comment"], ["Survey" + delimiter * (len(rows[0]) - 1)]])
    newline = choose.choice(["\n", "\r\n", "\r"])
    content = (newline.join(titles + lines) + choose.choice(["", newline])).encode(choose.choice(ENCODINGS))
    return (gzip.compress(content) if choose.random() < 0.2 else content), names


def test_any_untidy_form_gives_the_clean_array(read):
    for seed in range(600):
        choose = random.Random(seed)
        bits = random_bits(seed, choose.choice([3, 8, 40, 260]), choose.randint(3, 9))
        content, names = untidy(bits, choose)
        data = read(content)
        assert np.array_equal(data.train, bits), seed
        assert names is None or data.columns == tuple(name.strip('"') for name in names), seed


def test_a_damaged_cell_is_never_read_silently(read):
    for seed in range(400):
        choose = random.Random(seed)
        rows = random_bits(seed, choose.choice([3, 8, 230]), choose.randint(3, 9)).astype(str).tolist()
        row = choose.choice([rows[0], rows[-1], choose.choice(rows)])
        place, damage = choose.randrange(len(row)), choose.choice(["", "NaN", "NA", "oops", "7", "0.5", "#N/A", None])
        row[place : place + 1] = [] if damage is None else [damage]
        header = [[f"c{n}" for n in range(max(map(len, rows)))]] * (seed % 2)
        delimiter = choose.choice(",;\t ")
        with contextlib.suppress(rbmjax.InputError):
            data = read("\n".join(map(delimiter.join, header + rows)), visible_units="binary")
            assert damage in ("", "NaN", "NA", "#N/A") and np.isnan(data.train).sum() == 1, seed
            assert len(data.train) == len(rows), seed


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("1,0,1\n\n1,0\n1,1,1\n", "line 3: 2 cell.*have 3"),
        ("a,b,c\n1,0,1,1\n1,1,1,0\n0,1,1,0\n", "line 1: 3 cell.*have 4"),
        ("a,pet,c\n1,cat,1\n0,dog,1\n", r"drop_columns=\['pet'\]"),
        ("who,b,c\n17,0,1\n23,1,1\n", r"column 'who'.*drop_columns=\['who'\]"),
        ("0,3.5\n7,1\n", "from 0 to 7.*binarize='threshold' or binarize='stochastic'"),
        ("-1,0,1\n1,1,0\n0,-1,-1\n", "from -1 to 1"),
        ("0,1\n1,1\n0,0\n", "header=False or header=True"),
        ("a,b,label\n1,0,1\n0,1,0\n", "keep_labels=True"),
        ("0,1,1\n1,N,1\n0,0,1\n", "column 2 has N among zeros"),
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b,c\n", "no rows"),
        (b"\x01\x00\x02\x03\xff\x00\x00\x00\x05" * 9, "neither text nor a known format"),
    ],
)
def test_refusals_name_the_place_and_the_remedy(read, content, words):
    with pytest.raises(rbmjax.InputError, match=words):
        read(content, visible_units="binary")


def test_settings_settle_what_is_ambiguous(read):
    assert len(read("0,1\n1,1\n0,0\n", header=False).train) == 3
    assert read("0,1\n1,1\n0,0\n", header=True).columns == ("0", "1")
    assert read("3,2\n1:0:1\n1:1:1\n", skip_rows=1, delimiter=":").train.tolist() == [[1, 0, 1], [1, 1, 1]]
    assert read("id,b,c,d\n17,0,1,x\n23,1,1,z\n", drop_columns=["id", 4]).train.tolist() == [[0, 1], [1, 1]]
    with pytest.raises(rbmjax.InputError, match="'di', which"):
        read("id,b\n17,0\n", drop_columns=["di"])


def test_the_description_states_what_was_read(read):
    data = read("Title\n,a,b,tag\n0,-1,1,p\n1,1,1,q\n\n2,1,-1,r\n", drop_columns=["tag"])
    for words in ("3 rows × 2 columns", "1 title line", "a header", "the index, column 'tag'", "-1/1 → 0/1", "1 blank"):
        assert words in data.description


def test_codings_are_checked_across_blocks(read, monkeypatch):
    monkeypatch.setattr("rbmjax.data.readers.grid.BLOCK_CELLS", 1)
    with pytest.raises(rbmjax.InputError, match="from 0 to 255"):
        read("1,1,1\n0,0,0\n255,255,255\n")


def test_grey_values(read):
    assert read("0,3.5\n7,1\n", binarize="threshold").train.tolist() == [[0, 0], [1, 0]]
    assert read("0,3.5\n7,1\n", binarize="threshold", threshold=0.5).train.tolist() == [[0, 1], [1, 1]]
    drawn = read("0,0.25,0.75\n" * 4000, binarize="stochastic").train
    assert drawn.mean(0) == pytest.approx([0, 0.25, 0.75], abs=4.5 * np.sqrt(0.1875 / 4000))
    with pytest.raises(rbmjax.InputError, match="'label' looks like a label"):
        read("label,p1,p2\n7,0,200\n2,130,0\n", binarize="threshold")


def test_an_id_or_a_header_does_not_set_the_grey_range(read):
    rows = "".join(f"{5000 + 7 * n},0,255,30,200\n" for n in range(12))
    with pytest.raises(rbmjax.InputError, match="only column 1 reaches"):
        read(rows, binarize="threshold")
    with pytest.raises(rbmjax.InputError, match="only the first row reaches"):
        read("0,2019,2021,2022,2030\n" + rows, header=False, binarize="threshold", drop_columns=[1])


def test_a_setting_that_cannot_apply_is_refused(read, tmp_path):
    with pytest.raises(rbmjax.InputError, match="test_key does not apply"):
        read("1,1,0\n", test_key="test")
    with pytest.raises(rbmjax.InputError, match="test_fraction must be"):
        read("1,1,0\n", test_fraction="10%")
    np.savez(both := tmp_path / "x.npz", a=np.eye(3), b=np.eye(3))
    with pytest.raises(rbmjax.InputError, match="both the training and the test rows"):
        rbmjax.data.from_file(both, key="a", test_path=both)
    with pytest.raises(rbmjax.InputError, match="skip_rows does not apply"):
        rbmjax.data.from_file(both, key="a", skip_rows=1)


def test_a_test_file_is_matched_by_name(read, tmp_path):
    other = tmp_path / "test.csv"
    other.write_text("c;a;b\n1;0;0\n")
    assert read("a,b,c\n1,1,0\n", test_path=other, valid_path=other).test.tolist() == [[0, 0, 1]]
    with pytest.raises(rbmjax.InputError, match="lacks 'd'; it adds 'c'"):
        read("a,b,d\n1,1,0\n", test_path=other)
    with pytest.raises(rbmjax.InputError, match=r"has 3 columns, but .* has 4"):
        read("1,1,0,0\n", test_path=other)


def test_the_split_is_fixed_and_loses_no_row(read):
    text = "\n".join(",".join(f"{number:07b}") for number in range(100))
    data = read(text, test_fraction=0.1)
    numbers = [(rows @ 2 ** np.arange(7)[::-1]).tolist() for rows in (data.train, data.test)]
    assert sorted(numbers[0] + numbers[1]) == list(range(100))
    assert numbers[1] == [2, 16, 26, 54, 55, 73, 75, 86, 93, 95]  # Stored runs rely on this very split.


def test_an_encoding_can_be_named_and_no_byte_is_ever_replaced(read, monkeypatch):
    assert read("да,нет\n1,0\n0,0\n".encode("cp1251"), encoding="cp1251").columns == ("да", "нет")
    for encoding in ("utf-8", "cp1252"):
        assert read("ü;€;½x\n1;0;1\n".encode(encoding)).columns == ("ü", "€", "½x")
    with pytest.raises(rbmjax.InputError, match="'klingon' is no text encoding"):
        read("1,0,1\n", encoding="klingon")
    monkeypatch.setattr("rbmjax.data.readers.streams.HEAD_BYTES", 20)
    assert read("a,b,ccccccccccccccc€€\n1,0,1\n", delimiter=",").columns[2].endswith("c€€")
    late = ("who,a,b\n" + "Ann,1,0\n" * 9 + "Jörg,0,1\n").encode("cp1252")
    with pytest.raises(rbmjax.InputError, match="encoding='cp1252'"):
        read(late, drop_columns=["who"])
    assert len(read(late, drop_columns=["who"], encoding="cp1252").train) == 10
