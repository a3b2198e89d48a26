"""Tables and alignments as other programs write them."""

import gzip
import tracemalloc

import numpy as np
import pytest

import rbmjax
from rbmjax.data.readers import open_table
from rbmjax.data.readers.table import ReadOptions
from rbmjax.schema.alphabets import guessed_alphabet
from tests.helpers import ROOT

CASES = ROOT / "tests" / "cases"


@pytest.fixture
def read(tmp_path):
    """The names, the numbers and the words of a file among the cases, or of some text."""

    def read(contents, name="x.txt", **options):
        if "\n" in contents:
            (tmp_path / name).write_text(contents, "utf-8")
        table = open_table(tmp_path / name if "\n" in contents else CASES / contents, ReadOptions(**options))
        blocks = list(table.blocks())
        values, cells = (np.concatenate([getattr(own, part) for own in blocks]) for part in ("values", "cells"))
        return table.names, values, cells

    return read


def lines(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def test_thousands_beside_decimal_points(read):
    assert read("thousands.csv")[1][:, 0].mean() == pytest.approx(1541.65)


@pytest.mark.parametrize(
    ("contents", "first"),
    [
        ("a;b\n1.250;3,5\n914;2,25\n", 1250),
        ("a;b\n1.250;3\n1.914,5;2\n", 1250),
        ("a;b\n1.250;3\n1.000.000;2\n", 1250),
        ("a;b\n1.250;3,5\n0.914;2,5\n", 1.25),
        ("a;b\n1,250;3\n2,914;2\n", 1.25),
        ("a,b\n1.250,3\n914,2\n", 1.25),
        ('a,b\n"1,250",3\n"0,914",2.5\n', 1.25),
        ('a,b\n"-1,250.5",3\n914,2\n', -1250.5),
        ("a;b\n1\u00a0250,5;3\n914;2\n", 1250.5),
        ("a;b\n1'250.5;3\n914;2\n", 1250.5),
    ],
)
def test_a_column_says_which_mark_is_its_decimal_one(read, contents, first):
    assert read(contents)[1][0, 0] == first


@pytest.mark.parametrize(
    ("contents", "by_point", "by_comma"),
    [
        ('a,b\n"2,367",1\n914,2\n', 2367, 2.367),
        ("a;b\n2,367;1\n914;2\n", 2367, 2.367),
        ("a;b\n1.250;1\n2.500;2\n", 1.25, 1250),
        ("a\tb\n1.250\t1\n914\t2\n", 1.25, 1250),
    ],
)
def test_where_nothing_says_it_the_mark_is_asked_for(read, contents, by_point, by_comma):
    with pytest.raises(rbmjax.InputError, match=r"line 2, column 'a'.*decimal="):
        read(contents)
    assert [read(contents, decimal=mark)[1][0, 0] for mark in ".,"] == [by_point, by_comma]


@pytest.mark.parametrize(("name", "rows"), [("numeric_header.csv", 40), ("header_years_real.csv", 200)])
def test_a_header_of_wavelengths_or_years(read, name, rows):
    names, values, _ = read(name)
    assert names == (CASES / name).read_text().split()[0].split(",") and len(values) == rows


@pytest.mark.parametrize("has_words", [False, True])
@pytest.mark.parametrize("names", [[2019, 2020], [7157, 672, 1956], [2005, 2010, 2015], [400.5, 450.25, 532.0]])
def test_a_header_of_numbers_is_never_a_row(read, names, has_words):
    draws = np.random.default_rng(0).normal(size=(30, len(names)))
    bodies = [draws.round(2), (draws > 0).astype(int)]
    bodies += [(2000 + 500 * draws).astype(int)] * (2005 in names) + [np.where(draws > 0, "up", "down")] * has_words
    for body in bodies:
        try:
            assert len(read(lines([names, *body]), has_words=has_words)[1]) == 30
        except rbmjax.InputError as refusal:
            assert "header=True" in str(refusal)


def test_names_of_numbers_may_stand_beside_words_or_in_a_comment(read):
    rows = [[f"s{n}", 0.31 + n / 7, 0.5 + n / 9, 0.2 + n / 3, n % 2] for n in range(12)]
    assert read(lines([["id", 400, 450, 500, "class"], *rows]))[0] == ["id", "400", "450", "500", "class"]
    names, values, _ = read("# 400 450\n0.5 0.25\n", header=True)
    assert names == ["400", "450"] and len(values) == 1


def test_rows_of_numbers_are_seldom_suspected_and_never_lost(read):
    generator, refused = np.random.default_rng(0), 0
    for draw in [generator.normal, generator.lognormal, generator.poisson] * 70:
        rows = draw(3, size=(generator.choice([6, 30]), generator.integers(2, 7))).round(2)
        try:
            assert np.array_equal(read(lines(rows))[1], rows)
        except rbmjax.InputError:
            refused += 1
    assert refused <= 8


def test_words_arrive_as_typed(read):
    _, _, cells = read("code_spellings.csv", has_words=True)
    assert set(cells[:, 0]) == {"250", "250.0", "250.00", "038", "V10"} and "02139" in cells[:, 1]
    _, values, cells = read("a,b\nNew\u00a0York ,#DIV/0!\n#VALUE!,?\nNew York,?\n", has_words=True)
    assert cells[0, 0] == cells[2, 0] == "New York" and np.argwhere(np.isnan(values)).tolist() == [[0, 1], [1, 0]]
    assert read("a,b\nx,\uff12\nx,2\n", has_words=True)[2][:, 1].tolist() == ["2", "2"]


def test_a_row_of_words_may_start_with_a_hash(read):
    assert len(read("hash_row.csv", has_words=True)[2]) == 42
    commented = "#made today\n#tag,x,y\na,b,c\n# so far, so good, it seems\n#new,d,e\na,b,c\n"
    names, _, cells = read(commented, has_words=True)
    assert names == ["tag", "x", "y"] and cells[:, 0].tolist() == ["a", "#new", "a"]


def test_a_single_column_of_words_keeps_its_hashes_and_never_loses_its_spaces_in_silence(read):
    assert read("# made today\ntag\n" + "#cats\ndogs\n" * 6 + "#fish\n", has_words=True)[2].shape == (13, 1)
    assert read("#cats\n#dogs\n" * 6, has_words=True)[2].shape == (12, 1)
    cities = "home town\n" + "New York\nSan Jose\n" * 6
    with pytest.warns(rbmjax.DataWarning, match="split at its spaces.*delimiter='tab'"):
        read(cities, has_words=True)
    assert read(cities, has_words=True, delimiter="tab")[2][:2].tolist() == [["New York"], ["San Jose"]]


@pytest.mark.parametrize("rest", ["blue,big\ngreen,big\n", "blue,big\n" * 12 + "pink,huge\n"])
def test_a_first_row_of_new_words_is_never_lost_in_silence(read, rest):
    with pytest.warns(rbmjax.DataWarning, match="seems to start with names.*header=False"):
        read("red,small\n" + rest, has_words=True)


@pytest.mark.parametrize("upper", ["Details,,Habits", "Q1,Q2,Q3"])
def test_a_second_header_is_never_a_row_of_words(read, upper):
    contents = upper + "\ncity,colour,smoker\n" + "Lyon,red,no\nBern,blue,yes\n" * 6
    with pytest.raises(rbmjax.InputError, match=r"second header: city.*skip_rows"):
        read(contents, has_words=True)
    assert read(contents, has_words=True, skip_rows=1)[0] == ["city", "colour", "smoker"]


def test_the_words_for_missing_can_be_listed(read):
    assert np.isnan(read("word_na.csv", has_words=True)[1]).any()
    _, values, cells = read("word_na.csv", has_words=True, missing=[])
    assert values.shape == (40, 2) and not np.isnan(values).any() and cells[0, 0] == "NA"
    assert np.isnan(read("a,b\n-9,1\n2,\n", missing=[-9])[1]).tolist() == [[True, False], [False, True]]


def test_plink_gives_genotypes_and_a_vcf_its_conversion(tmp_path):
    data = rbmjax.data.from_file(CASES / "plink.raw", visible_units="categorical", test_fraction=0)
    assert data.train.shape == (40, 5) and data.train[0].tolist() == [2, 2, 2, 0, 1]
    (tmp_path / "x.gz").write_bytes(gzip.compress((CASES / "genotypes.vcf").read_bytes()))
    for path in (CASES / "genotypes.vcf", tmp_path / "x.gz"):
        with pytest.raises(rbmjax.InputError, match=r"is a VCF.*plink2 --vcf FILE --export A"):
            rbmjax.data.from_file(path)
    (tmp_path / "x.ped").write_text("F1 I1 0 0 1 -9 A G G G\nF1 I2 0 0 2 -9 A A G C\n")
    with pytest.raises(rbmjax.InputError, match="plink2 --pedmap NAME --export A"):
        rbmjax.data.from_file(tmp_path / "x.ped", visible_units="categorical")


def test_one_long_cell_costs_only_its_own_room(read):
    text = "note,a,b\n" + "x" * 1000 + ",up,down\n" + "ok,up,down\nok,down,up\n" * 5000
    tracemalloc.start()
    assert len(read(text, has_words=True)[2]) == 10_001
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * len(text)  # At the long cell's width, it would be 1,000 times.


@pytest.mark.parametrize(
    ("name", "shape", "first"),
    [
        ("structure_records.a3m", (30, 12), "NYRALSSRSLFL"),
        ("empty_insert_columns.sto", (20, 10), "AGUCUGGCUA"),
        ("equal_length.a3m", (6, 8), "WVIVHYIT"),
        ("nul_byte.a3m", (30, 12), "FAMHAWFCHNRN"),
        ("nul_byte_long.a3m", (300, 20), "MDQEFFQMTTQGINTTGCDQ"),
        ("bare_lines.aln", (40, 15), "V-GHCNELDCTWMCR"),
        ("stop_sign.fasta", (20, 10), "NIYINLFLMG"),
        ("loose_stockholm.sto", (20, 10), "NIYINLFLMG"),
    ],
)
def test_alignments_of_other_programs(read, name, shape, first):
    for contents in (name, (CASES / name).read_text()):  # With its suffix, and without.
        letters = read(contents)[2]
        assert letters.shape == shape and "".join(letters[0]) == first


@pytest.mark.parametrize(
    "contents",
    [
        ">ss_conf PSIPRED\n998765\n>sa_dssp\nAABBCD\n>1abc_consensus\nmkLxWA\n>a\nMKLVWA\n>b\nMK-VWaaY\n",
        "#6\t1\n>a\nMKLVWA\n>b\nMK-VWaaY\n\0\n",
        ">a_consensus\nMKLVWA\n>b_consensus\nMK-VWY*\n",
        "# STOCKHOLM 1.0\n#=GS a DE x\na  MK..LV.WA\n#=GR a PP 99..99.99\nb\tMK..-VaWY\n//\n",
        "# STOCKHOLM 1.0\na MKAL\nb MK..\n#=GC RF xx.x\n\na VWA\nb VWY\n#=GC RF xxx\n//\n",
        "CLUSTAL W (1.83)\n\na MKL 3\nb MK- 2\n  ** \n\na VWA 6\nb VWY 5\n  **.\n",
        "MKLVWA\r\nMK-VWY",
    ],
    ids=["HH-suite", "ColabFold", "assemblies", "Pfam", "Rfam", "Clustal", "CCMpred"],
)
def test_every_dialect_gives_the_same_sites(read, contents):
    assert ["".join(row) for row in read(contents, name="x.aln")[2]] == ["MKLVWA", "MK-VWY"]


def test_a_database_of_alignments_is_refused(read):
    with pytest.raises(rbmjax.InputError, match="several alignments"):
        read(">a\nMKLV\n\0>b\nMKLV\n\0")


def test_ambiguity_codes_do_not_make_dna_a_protein(read):
    assert guessed_alphabet(read("snps_iupac.fasta")[2]) == "dna"
    assert guessed_alphabet(read("bare_lines.aln")[2]) == "protein"
