"""A model reads every later table as it read its own, or refuses it."""

import copy
import pickle
import warnings

import jax
import numpy as np
import pandas as pd
import pytest

import rbmjax
from rbmjax.data import from_file
from rbmjax.data.for_training import saved_model, training_data
from rbmjax.schema.schema import Rows
from tests.helpers import ROOT

CASES = ROOT / "tests" / "cases"
WORDS, REAL = {"visible_units": "categorical"}, {"visible_units": "gaussian"}


def read(name, **options):
    return from_file(CASES / name, **{"test_fraction": 0} | options)


def model_of(data):
    """Random weights tell any two codings apart, and need no training."""
    rbm = rbmjax.initial_rbm(jax.random.key(0), data.marginals, 2, 1.0, visible_units=data.units)
    return saved_model(data, rbm).rbm


def scores(rbm, rows):
    return rbmjax.log_probability(rbm, rows, log_z=0.0)


def stored(name):
    return rbmjax.load_model(CASES / f"{name}_model.npz").rbm


def test_a_trained_model_matches_columns_by_name_and_keeps_that_when_saved(tmp_path):
    frame = pd.read_csv(CASES / "column_order.csv")
    trained = rbmjax.train(frame, 3, sampler="cd", updates=2, batch=4)
    rbmjax.save_model(tmp_path / "m.npz", trained)
    rbm = rbmjax.load_model(tmp_path / "m.npz").rbm
    assert rbm.schema == trained.schema == read("column_order.csv").schema
    turned = frame[frame.columns[::-1]]
    turned.to_csv(tmp_path / "turned.csv", index=False)
    for table in (turned, turned.map({0: "no", 1: "Yes"}.get), read(tmp_path / "turned.csv").test):
        assert np.array_equal(scores(rbm, table), scores(rbm, frame.to_numpy()))
        np.testing.assert_allclose(-rbm.free_energy(table), scores(rbm, frame), rtol=1e-5)
    assert rbmjax.pseudo_log_likelihood(rbm, turned) == rbmjax.pseudo_log_likelihood(rbm, frame.to_numpy())
    assert rbmjax.evaluate(rbm, turned) == rbmjax.evaluate(rbm, frame.to_numpy())
    for table, words in ((turned.iloc[:, 1:], "lacks 'urban'"), (frame.assign(age=1), "adds 'age'")):
        with pytest.raises(rbmjax.InputError, match=words):
            scores(rbm, table)


@pytest.mark.parametrize(("name", "kind"), [("recode_train.csv", WORDS), ("escape_train.csv", REAL)])
def test_a_frame_and_its_file_give_one_schema_that_decodes_what_it_encodes(tmp_path, name, kind):
    data, frame = read(name, **kind), pd.read_csv(CASES / name)
    assert training_data(frame, kind=kind["visible_units"]).schema == training_data(data.train).schema == data.schema
    pd.testing.assert_frame_equal(data.schema.decode(data.train), frame, check_dtype=False)
    rbmjax.save_model(tmp_path / "m.npz", model_of(data))
    assert rbmjax.load_model(tmp_path / "m.npz").rbm.schema == data.schema


def test_the_rows_of_another_table_are_coded_again():
    rbm, second = model_of(read("recode_train.csv", **WORDS)), read("recode_second.csv", **WORDS)
    expected = scores(rbm, pd.read_csv(CASES / "recode_second.csv"))
    assert second.schema != rbm.schema and np.array_equal(scores(rbm, second.test), expected)
    assert np.array_equal(scores(rbm, pickle.loads(pickle.dumps(second.test[5:9]))), expected[5:9])
    rows = second.test
    for same in (rows.copy(), copy.deepcopy(rows), rows[:, :], np.concatenate([rows[:9], rows[9:]]), np.vstack([rows])):
        assert np.array_equal(scores(rbm, same), expected)
    with pytest.raises(rbmjax.InputError, match="different codes"):
        np.concatenate([read("recode_train.csv", **WORDS).train, rows])
    assert np.array_equal(scores(rbm, read("recode_second.csv", schema=rbm.schema).test), expected)
    assert np.array_equal(scores(rbm, np.asarray(training_data(second, rbm).train)), expected)


def test_other_names_and_labels_compile_nothing():
    frames = [pd.DataFrame({name: labels, "b": [0, 1]}) for name, labels in (("x", ["p", "q"]), ("y", ["r", "s"]))]
    first, second = (model_of(training_data(frame, kind="categorical")) for frame in frames)
    assert first.schema != second.schema and jax.tree.structure(first) == jax.tree.structure(second)
    assert second.visible_units.words(np.uint8([[1, 0]])).tolist() == [["s", "0"]]


def test_numbers_are_never_taken_for_codes_in_silence():
    rbm, frame = stored("half_steps"), pd.read_csv(CASES / "half_steps.csv")
    assert rbmjax.evaluate(rbm, frame[:1]).log_likelihood == pytest.approx(-0.446, abs=1e-3)
    with pytest.raises(rbmjax.InputError, match="values or their codes"):
        rbmjax.evaluate(rbm, frame[:1].to_numpy())
    assert np.array_equal(scores(rbm, frame.to_numpy()), scores(rbm, frame))
    assert rbm.schema.encode([[2.0, 0.5]]).tolist() == rbm.schema.encode(np.uint8([[3, 1]])).tolist() == [[3, 1]]


@pytest.mark.parametrize("threshold", [2, "median"])
def test_later_values_are_cut_where_the_training_rows_were(tmp_path, threshold):
    data, new = read("threshold_train.csv", threshold=threshold), pd.read_csv(CASES / "threshold_new.csv")
    limits = 2 if threshold == 2 else pd.read_csv(CASES / "threshold_train.csv").median()
    rbm, bits = model_of(data), (new > limits).to_numpy()
    for table in (new, new.to_numpy(), bits, read("threshold_new.csv", schema=rbm.schema).test):
        assert np.array_equal(rbm.schema.encode(table), bits)
    new[new.columns[::-1]].to_csv(tmp_path / "turned.csv", index=False)
    if threshold == 2:
        turned = read(tmp_path / "turned.csv", threshold=2).test
        assert np.array_equal(rbm.schema.encode(turned), bits)
        assert rbm.schema.encode_with_gaps(turned, np.arange(8) > 0)[1][0].tolist() == [True] * 7 + [False]
    cut_elsewhere = read("threshold_new.csv", binarize="threshold").test
    assert np.array_equal(rbm.schema.encode(cut_elsewhere[5:9]), bits[5:9])
    with pytest.raises(rbmjax.InputError, match="cut by another rule"):
        scores(rbm, Rows.of(cut_elsewhere, cut_elsewhere.schema))


def test_the_header_and_the_dropped_columns_are_remembered(tmp_path):
    (path := tmp_path / "x.csv").write_text("0,1,7\n1,0,5\n0,0,9\n")
    schema = read(path, header=True, drop_columns=[3]).schema
    assert read(path, schema=schema).train.tolist() == schema.encode(pd.read_csv(path)).tolist() == [[1, 0], [0, 0]]


def test_a_model_tells_a_header_from_a_row_however_short_the_file(tmp_path):
    frame = pd.DataFrame({"colour": ["red", "blue", "green"], "size": ["very small", "big", "huge"]})
    for table in (frame, frame.to_numpy(), frame[["size"]]):
        schema = training_data(table, kind="categorical").schema
        for header in (True, False):
            frame[list(schema.names or frame)].to_csv(tmp_path / "x", index=False, header=header)
            with warnings.catch_warnings(action="error" if schema.names or not header else "ignore"):
                assert np.array_equal(read(tmp_path / "x", schema=schema).train, schema.encode(table))


def test_a_gap_is_what_the_model_has_no_label_for():
    rbm, frame = stored("question_mark"), pd.read_csv(CASES / "question_mark.csv")
    result = rbmjax.inpaint(rbm, frame)
    assert result.disagreement is None and (rbm.schema.decode(result.filled) == frame.to_numpy()).all()
    assert rbm.schema.encode_with_gaps([["?", "?"]])[1].tolist() == [[True, False]]
    rbm = stored("no_gap")
    result = rbmjax.inpaint(rbm, ["ACXDEF"])
    (filled,), sites = rbm.schema.decode(result.filled), result.probabilities.reshape(6, 20)
    assert filled[:2] + filled[3:] == "ACDEF" and np.flatnonzero(sites.max(1) < 1).tolist() == [2]
    with pytest.raises(rbmjax.InputError, match="Sequence 2 has 5 letters, and the model 6"):
        scores(rbm, (CASES / "ragged_list.txt").read_text().split())


def test_labels_stay_as_they_were_typed(tmp_path):
    with pytest.warns(rbmjax.DataWarning, match="'250' and '250.0' and '250.00' are different"):
        values = read("code_spellings.csv", **WORDS).schema.coding.values
    assert values == (("038", "250", "250.0", "250.00", "V10"), ("00501", "02139", "10001"))
    with pytest.warns(rbmjax.DataWarning, match="'PARIS' and 'Paris' are different"):
        read("split_labels.csv", **WORDS)
    schema = training_data(pd.DataFrame({"a": [1, 2], "b": ["New\xa0York", "NA"]}), kind="categorical").schema
    (path := tmp_path / "x.csv").write_text("a,b\n2.0,New York\n1.0,NA\n")
    assert read(path, schema=schema).train.tolist() == [[2, 1], [1, 0]]
    assert "missing cell(s)" in read("word_na.csv", **WORDS).description
    assert read("word_na.csv", missing=[], **WORDS).train.shape == (40, 2)


def test_strings_get_a_molecules_alphabet_or_their_own_letters():
    lists = (["ACGU", "AAGU"], ["MKLW", "MK-W"], ["ABJO", "BBJO"], ["0101", "1100"])
    assert [training_data(own).units.alphabet for own in lists] == ["ACGU", "-ACDEFGHIKLMNPQRSTVWY", "ABJO", "01"]


def test_a_column_far_from_zero_keeps_its_digits():
    data, frame = read("large_offset.csv", **REAL), pd.read_csv(CASES / "large_offset.csv")
    rbm, near = model_of(data), frame - [1.7e9, 0]
    expected = scores(model_of(training_data(near, kind="gaussian")), near)
    for table in (frame, frame.to_numpy(), data.test, np.asarray(data.test)):
        np.testing.assert_allclose(scores(rbm, table), expected, atol=1e-4)
    times = rbmjax.sample(rbm, chains=50)[:, 0]
    filled = rbmjax.inpaint(rbm, frame.assign(x=np.nan)).filled
    assert np.abs(times - 1.7e9).max() < 200 and len(set(times)) == 50
    np.testing.assert_allclose(filled[:, 0], frame["t"], rtol=0, atol=1e-4)
