"""Any table, written in any way, is read back equal or refused. It never comes back with other rows."""

import csv
import io
import random

import numpy as np

import rbmjax
from rbmjax.data.readers.table import ReadOptions
from rbmjax.data.tables import columns_for, opened
from rbmjax.ratings import read_ratings
from rbmjax.schema.bits import Bits
from tests.helpers import random_bits

IDS = [
    "r{}",
    "#r{}",
    "# {} fan",
    "#{}",
    "a, b{}",
    'say "{}"',
    "line\nbreak{}",
    "={}+1",
    "Jörg{}",
    "'{}",
    "NA{}",
    "x;{}",
]
NAMES = ["c{}", "#tag{}", "q {}", "a,{}", 'x"{}', "Größe{}", "two\nlines{}"]
COMMENTS = ["# a note", "#note", "# saved by me, today; twice", "#", "# it's 5 o'clock"]
TABLES = 1000


def written(rows, choose):
    delimiter, text = choose.choice(",;\t| "), io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=choose.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL]))
    for row in rows:
        if choose.random() < 0.3 / len(rows):
            text.write(choose.choice([*COMMENTS, ""]) + "\r\n")
        writer.writerow(row)
    return text.getvalue().encode(choose.choice(["utf-8", "utf-8-sig", "utf-16"]))


def ids(count, choose):
    styles = choose.sample(IDS, choose.choice([1, 2, 5]))
    return [choose.choice(styles).format(number) for number in range(count)]


def table_of(cells, choose):
    """The rows with any header and ids, and the columns that a user would drop."""
    rows, style, drop = [list(row) for row in cells], choose.choice([None, *NAMES]), []
    names = [[style.format(number) for number in range(len(rows[0]))]] if style else []
    if choose.random() < 0.6:
        rows = [[label, *row] for label, row in zip(ids(len(rows), choose), rows, strict=True)]
        names = [[choose.choice(["", "who"]), *row] for row in names]
        drop = [] if names and not names[0][0] else [1]
    return names + rows, drop


def with_gaps(path, width, dropped, names=None):
    schema = rbmjax.Schema(Bits(), width, names)
    return schema.coding.encode(columns_for(schema, opened(path, ReadOptions(keeps_empty_rows=True)), dropped))


def outcomes(check, tmp_path):
    """The share of the tables that were read."""
    read = 0
    for seed in range(TABLES):
        try:
            check(seed, random.Random(seed), tmp_path / "x.csv")
            read += 1
        except rbmjax.InputError:
            pass
    return read / TABLES


def test_bits(tmp_path):
    def check(seed, choose, path):
        bits = random_bits(seed, choose.choice([1, 2, 3, 8, 30]), choose.randint(2, 6))
        rows, drop = table_of(bits.astype(str), choose)
        path.write_bytes(written(rows, choose))
        assert rbmjax.data.from_file(path, test_fraction=0, drop_columns=drop).train.tolist() == bits.tolist(), seed

    assert outcomes(check, tmp_path) > 0.9


def test_tables_with_gaps(tmp_path):
    def check(seed, choose, path):
        bits = random_bits(seed, choose.choice([2, 3, 8, 30]), choose.randint(3, 6))
        known = random_bits(seed + TABLES, *bits.shape, density=0.8) > 0
        known[-1, 1] = False
        rows, drop = table_of(np.where(known, bits.astype(str), choose.choice(["", "NA", "?"])), choose)
        path.write_bytes(written(rows, choose))
        rows, found = with_gaps(path, bits.shape[1], [position - 1 for position in drop])
        assert (found.tolist(), (rows * found).tolist()) == (known.tolist(), (bits * known).tolist()), seed

    assert outcomes(check, tmp_path) > 0.7


def test_ratings(tmp_path):
    def check(seed, choose, path):
        count = choose.choice([2, 3, 8, 30])
        users = [choose.choice(own) for own in [ids(max(1, count // 2), choose)] * count]
        rows = list(zip(users, ids(count, choose), (choose.randint(1, 5) for _ in users), strict=True))
        path.write_bytes(written([("user", "item", "rating")] * choose.randint(0, 1) + rows, choose))
        ratings = read_ratings(path)
        assert list(zip(ratings.users, ratings.items, ratings.values, strict=True)) == rows, seed

    assert outcomes(check, tmp_path) > 0.9
