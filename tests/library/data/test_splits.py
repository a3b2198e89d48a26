"""Related rows stay on one side of a split, and held-out rows teach the schema nothing."""

import numpy as np
import pandas as pd
import pytest

import rbmjax
from experiments.settings.data import build_data
from rbmjax.data import from_file
from rbmjax.data.for_training import training_data
from tests.helpers import ROOT, random_bits

CASES = ROOT / "tests" / "cases"


def closest(held, train):
    return (held[:, None] == np.asarray(train)).mean(-1).max()


def family(sizes, change, sites=40):
    """Clans of the given sizes, whose members differ from their founder at that share of the sites."""
    generator = np.random.default_rng(0)
    codes = np.repeat(generator.integers(0, 20, (len(sizes), sites)), sizes, axis=0)
    codes = np.where(generator.random(codes.shape) < change, generator.integers(0, 20, codes.shape), codes)
    return ["".join("ACDEFGHIKLMNPQRSTVWY"[code] for code in row) for row in generator.permutation(codes)]


def test_copies_stay_on_one_side():
    data = from_file(CASES / "triplicates.csv").with_validation(0.2)
    assert (len(data.test), len(data.valid)) == (45, 81) and "copies on one side" in data.description
    assert max(closest(data.test, data.train), closest(data.valid, data.train), closest(data.test, data.valid)) < 1
    leaky = from_file(CASES / "triplicates.csv", split="random")
    assert closest(leaky.test, leaky.train) == 1 and "also occur in training" in leaky.description


def test_the_repeats_of_a_narrow_table_stay_together_and_its_chance_copies_do_not():
    records = random_bits(0, 300, 6)
    data = training_data(np.random.default_rng(0).permutation(np.repeat(records, 3, axis=0))).with_test(0.1)
    assert len(data.test) == 90 and not (np.unique(data.test, axis=0, return_counts=True)[1] % 3).any()
    assert closest(data.test, data.train) == 1


@pytest.mark.parametrize(
    "rows",
    [
        random_bits(0, 300, 7),
        random_bits(0, 2000, 40, density=0.03),
        rbmjax.data.clusters(width=40, noise=0.01, rows=2000).train,
        np.tile(random_bits(0, 8, 30), (20, 1)),
        random_bits(0, 100, 50),
    ],
    ids=["narrow", "sparse", "clustered", "a few patterns", "no copies"],
)
def test_copies_that_chance_explains_are_ordinary_draws(rows):
    auto, random = (training_data(rows, split=rule).with_test(0.1) for rule in ("auto", "random"))
    assert auto.fingerprint == random.fingerprint


def test_relatives_stay_on_one_side_beside_a_giant_family(tmp_path):
    sequences = family([200, *[4] * 30], 0.05)
    (path := tmp_path / "x.fasta").write_text("".join(f">s\n{sequence}\n" for sequence in sequences))
    data = from_file(path, row_weights="similarity")
    assert len(data.test) == 32 and closest(data.test, data.train) < 0.8
    assert training_data(sequences, row_weights="similarity").with_test(0.1).fingerprint == data.fingerprint
    tuning = data.with_validation(0.1)
    assert closest(tuning.valid, tuning.train) < 0.8


def test_one_family_is_split_between_its_closest_relatives_or_refused():
    sequences = family([149, 1], 0.1)
    with pytest.warns(rbmjax.DataWarning, match="Nearly all rows are related.*relatives at 90%"):
        data = training_data(sequences).with_test(0.1)
    assert len(data.test) == 15 and closest(data.test, data.train) < 0.9
    with pytest.raises(rbmjax.InputError, match="too few groups"):
        training_data(sequences, split="groups").with_test(0.1)


@pytest.mark.parametrize("rule", ["auto", "groups"])
def test_a_column_names_the_groups(tmp_path, rule):
    frame = pd.DataFrame(random_bits(0, 120, 3), columns=list("abc")).assign(who=[f"p{n % 30}" for n in range(120)])
    frame.assign(again=frame["who"]).to_csv(tmp_path / "x.csv", index=False)
    data = from_file(tmp_path / "x.csv", groups="who", label_column="again", split=rule).with_validation(0.2)
    people = [set(labels) for labels in (data.train_labels, data.valid_labels, data.test_labels)]
    assert [len(own) for own in people] == [22, 5, 3] and data.columns == ("a", "b", "c")
    in_memory = training_data(frame, split=rule, groups="who").with_test(0.1).with_validation(0.2)
    assert in_memory.fingerprint == data.fingerprint and in_memory.schema.encode(frame).shape == (120, 3)


def test_thresholds_and_weights_come_from_the_training_rows():
    data = from_file(CASES / "threshold_train.csv", threshold="median")
    values = np.delete(pd.read_csv(CASES / "threshold_train.csv").to_numpy(), data.test_places, axis=0)
    assert data.schema.coding.threshold == pytest.approx(np.median(values, axis=0))
    tuning = data.with_validation(0.3)
    assert tuning.schema.coding.threshold == pytest.approx(np.median(tuning.train.uncut, axis=0))
    assert np.abs(tuning.marginals - 0.5).max() < 0.02 and tuning.schema != data.schema
    assert np.array_equal(tuning.schema.encode(data.test), tuning.test)
    data = training_data(family([6] * 20, 0.02), row_weights="similarity", split="random")
    for rows in (data.with_test(0.3), data.with_test(0.3).with_validation(0.3)):
        relatives = ((rows.train[:, None] == rows.train).mean(-1) >= 0.8).sum(1)
        np.testing.assert_allclose(rows.train_weights, 1 / relatives)


@pytest.mark.parametrize(
    ("name", "options"),
    [("threshold_train.csv", {"threshold": "median"}), ("large_offset.csv", {"visible_units": "gaussian"})],
)
def test_a_models_schema_gives_the_splits_of_its_run_and_learns_nothing(name, options):
    data = from_file(CASES / name, **options).with_validation(0.3)
    again = from_file(CASES / name, schema=data.schema)
    assert again.with_validation(0.3).fingerprint == data.fingerprint
    assert again.with_validation(0.5).schema == data.schema


def test_scales_come_from_the_training_rows():
    table = np.random.default_rng(0).lognormal(size=(40, 3))
    data = training_data(table, kind="gaussian").with_test(0.2).with_validation(0.3)
    np.testing.assert_allclose([data.units.centre, data.units.scale], [data.train.mean(0), data.train.std(0)], 1e-5)


@pytest.mark.filterwarnings("ignore::rbmjax.DataWarning")
@pytest.mark.parametrize(
    ("name", "kind", "settings", "fingerprint"),
    [
        ("triplicates.csv", "auto", {}, "e78a97bd154310a0"),
        ("weighted_family.fasta", "auto", {"row_weights": "similarity"}, "d0b6ea0cc2db82ea"),
        ("code_spellings.csv", "categorical", {}, "b7fed047f134cab7"),
        ("threshold_train.csv", "spin", {"binarize": "threshold", "threshold": "median"}, "4933c77f94642ea7"),
        ("threshold_train.csv", "auto", {"binarize": "stochastic", "seed": 3}, "8ba1da2d9d46d772"),
        ("escape_train.csv", "gaussian", {}, "302e059a72885a5e"),
    ],
)
def test_a_section_of_format_1_gives_the_rows_that_it_gave(name, kind, settings, fingerprint):
    """The fingerprints are those that release 0.2 computed."""
    section = {"_target_": "rbmjax.data.from_file", "path": str(CASES / name), "valid_fraction": 0.1} | settings
    assert build_data(section | {"split": "format_1"}, kind=kind).fingerprint == fingerprint
