"""What is made of a table of words, numbers and missing cells."""

import numpy as np
import pandas as pd
import pytest

import rbmjax
from rbmjax.data.for_training import training_data
from rbmjax.schema.schema import log_densities
from tests.library.data.test_cases import CASES, remedies


def people(count=200, seed=0):
    random = np.random.default_rng(seed)
    is_old = random.random(count) < 0.4
    columns = {
        "group": np.where(is_old, "old", "young"),
        "town": random.choice(["Oslo", "Lima", "=Pune"], count),
        "age": np.round(random.normal(25 + 40 * is_old, 5)).astype(int),
        "savings": np.where(random.random(count) < 0.5, 0, random.lognormal(3 + 2 * is_old, 0.5).round(2)),
        "retired": is_old ^ (random.random(count) < 0.05),
    }
    return pd.DataFrame(columns)


def read(tmp_path, frame, **options):
    frame.to_csv(tmp_path / "x.csv", index=False)
    return rbmjax.data.from_file(tmp_path / "x.csv", **{"test_fraction": 0} | options)


def test_a_file_and_its_frame_get_the_same_kinds_and_give_the_table_back(tmp_path):
    frame = people().mask(np.random.default_rng(0).random((200, 5)) < 0.1)
    data = read(tmp_path, frame)
    assert data.schema.coding == training_data(frame).schema.coding
    assert "binary [group, retired], categorical [town], numeric [age, savings], 89 missing" in data.description
    assert rbmjax.Schema.of_json(data.schema.as_json()) == data.schema
    assert np.array_equal(np.isnan(data.train), frame.isna())
    pd.testing.assert_frame_equal(data.schema.decode(data.train).iloc[:, 2:4], frame.iloc[:, 2:4])
    assert training_data(frame[["retired"]].assign(other=1)).schema.coding.kind == "binary"


def test_rows_keep_their_numbers_and_bins_never_see_held_out_rows(tmp_path):
    data = read(tmp_path, frame := people(), test_fraction=0.3).with_validation(0.5)
    ages = data.schema.coding.bins[2]
    assert sum(ages.counts) == len(data.train) == 70 and ages.edges[-1] == data.train.uncut[:, 2].max() + 0.5
    together = np.concatenate([data.train, data.valid.copy(), data.test[::-1]])
    assert log_densities(together).sum() == pytest.approx(log_densities(data.schema.encode(frame)).sum())
    assert np.array_equal(data.schema.encode(read(tmp_path, frame).train), data.schema.encode(frame))
    with pytest.raises(rbmjax.InputError, match="its own codes"):
        training_data(np.uint8([[1, 5], [2, 9], [3, 7]]), kind="mixed")


@pytest.mark.parametrize(
    ("cells", "words", "kinds"),
    [
        (np.arange(200) + 1000, "ids, dates and free text", [None, "numeric"]),
        ([f"note {n % 150}" for n in range(200)], "ids, dates and free text", [None, "categorical"]),
        ([*np.arange(199) % 40, "unknown"], "line 201, column 'x' is 'unknown', among", ["numeric", "categorical"]),
        ([f"${n % 40}" for n in range(200)], "without their units", ["categorical"]),
        ([f"note {n}" if n < 60 else None for n in [0, *range(199)]], "free text", [None, "categorical"]),
        ([f"2020-0{n % 9 + 1}-1{n % 7}" for n in range(200)], "dates", [None, "categorical"]),
        (np.nan, "no values at all", [None]),
    ],
    ids=["counter", "text", "word among numbers", "units", "rare text", "dates", "empty"],
)
def test_each_remedy_of_a_refused_column_works(tmp_path, cells, words, kinds):
    frame = people().assign(x=cells)
    with pytest.raises(rbmjax.InputError, match=words) as refusal:
        read(tmp_path, frame)
    found = [read(tmp_path, frame, **dict([remedy])).schema.coding.kinds for remedy in remedies(refusal.value.message)]
    assert [own[5] if len(own) > 5 else None for own in found] == kinds


def test_kinds_that_are_given_declared_or_spelled(tmp_path):
    frame = people().assign(zip=["02139", "10001", "94110", "60601"] * 50, stars=pd.Categorical([1, 2, 3, 4] * 50))
    assert training_data(frame).schema.coding.values[5:] == (("02139", "10001", "60601", "94110"), (1, 2, 3, 4))
    assert read(tmp_path, frame, kinds={"zip": "numeric"}).schema.coding.kinds[5:] == ["numeric", "numeric"]
    with pytest.warns(rbmjax.DataWarning, match="'4\\+', so that column's numbers are taken for words"):
        read(tmp_path, frame.assign(stars=[1, 2, 3, "4+"] * 50))
    for kinds, words in (({"town": "numeric"}, "finite numbers"), ({"twon": "numeric"}, "no modelled column")):
        with pytest.raises(rbmjax.InputError, match=words):
            read(tmp_path, frame, kinds=kinds)
    assert rbmjax.data.from_file(CASES / "thousands.csv", test_fraction=0).train.uncut[:, 0].mean() == 1541.65


def test_no_header_question_marks_a_title_and_full_stops(tmp_path):
    lines = [f"{row.age}, {row.town if n % 9 else '?'}, {row.group}" for n, row in people().iterrows()]
    (tmp_path / "a.data").write_text("\n".join(lines) + "\n\n")
    (tmp_path / "a.test").write_text("|1x3 A title\n" + "".join(f"{line}.\n" for line in lines))
    data = rbmjax.data.from_file(tmp_path / "a.data", test_path=tmp_path / "a.test")
    assert data.schema.coding.values[1:] == (("=Pune", "Lima", "Oslo"), ("old", "young")) and data.columns is None
    assert np.array_equal(data.train, data.test, equal_nan=True) and np.isnan(data.test).sum() == 23
    assert "?" in rbmjax.data.from_file(tmp_path / "a.data", missing=[]).schema.coding.values[1]


def test_later_tables_keep_the_words_for_missing_and_lose_no_number_in_silence(tmp_path):
    frame = people().assign(age=lambda own: own.age.mask(own.index < 9, -999))
    data = read(tmp_path, frame, missing=["-999"])
    assert np.array_equal(data.schema.encode(frame), data.train, equal_nan=True) and np.isnan(data.train).sum() == 9
    with pytest.raises(rbmjax.InputError, match="'T', but that column holds finite numbers"):
        data.schema.encode(frame.assign(savings="T"))
    with pytest.raises(rbmjax.InputError, match="values or codes"):
        data.schema.encode(np.asarray(data.train))
    with pytest.raises(rbmjax.InputError, match="lost the numbers"):
        log_densities(data.train.take([0, 1], axis=0))


def test_a_long_column_keeps_neither_its_spellings_nor_its_values(tmp_path):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=12_000), "y": ["a", "b"] * 6000})
    frame.loc[5, "x"] = np.nan
    for data in (read(tmp_path, frame), training_data(frame)):
        assert np.array_equal(data.train.uncut[:, 0], frame.x, equal_nan=True)
        assert np.isin(data.schema.coding.bins[0].edges, frame.x).sum() == 1  # The smallest
