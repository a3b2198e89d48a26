"""Filling, predicting and synthesizing, against a float64 enumeration of a small mixed model."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

import rbmjax
from rbmjax.data.for_training import training_data
from rbmjax.sklearn import RBMImputer
from tests.library.schema.test_mixed import people

FRAME = people().set_axis(range(400, 0, -2))
SCHEMA = training_data(FRAME).schema


def table_model(schema=SCHEMA):
    random, size = np.random.default_rng(0), len(schema.units.codes)
    parameters = (random.normal(size=shape).astype(np.float32) for shape in ((size, 3), size, 3))
    return rbmjax.RBM(*parameters, visible_units=schema.units).with_schema(schema)


RBM = table_model()


@pytest.fixture(scope="module")
def joint():
    """p of every combination of codes, with an axis for each column."""
    sizes, (W, b, c) = SCHEMA.units.sizes, (np.asarray(own, np.float64) for own in (RBM.W, RBM.b, RBM.c))
    on = np.array(list(itertools.product(*map(range, sizes)))) + np.cumsum(sizes) - sizes
    return softmax(b[on].sum(1) + np.logaddexp(0, c + W[on].sum(1)).sum(1)).reshape(sizes)


def test_the_likelihood_is_a_density_in_the_tables_own_units(joint, tmp_path):
    rbmjax.save_model(tmp_path / "model.npz", RBM)
    rbm, blank = rbmjax.load_model(tmp_path / "model.npz").rbm, dict.fromkeys(FRAME)
    ages = pd.DataFrame(blank | {"age": np.arange(-2000, 2000), "town": "Lima"})
    assert np.exp(logsumexp(rbmjax.log_probability(rbm, ages))) == pytest.approx(joint[:, 1].sum(), rel=1e-5)
    scores, rows = rbmjax.log_probability(rbm, FRAME[FRAME.columns[::-1]]), SCHEMA.encode(FRAME)
    within = sum(bins.log_density(FRAME.iloc[:, n].to_numpy(float)) for n, bins in SCHEMA.coding.bins.items())
    np.testing.assert_allclose(scores, np.log(joint[tuple(np.asarray(rows).T)]) + within, atol=1e-4)
    assert rbmjax.evaluate(rbm.replace(schema=None), rows).log_likelihood == pytest.approx(scores.mean(), abs=1e-4)


def test_predictions_are_the_models_conditionals_whatever_the_column_holds(joint):
    codes = np.asarray(SCHEMA.encode(FRAME)).T
    expected = joint.sum(3)[codes[0], :, codes[2], codes[4]]
    table = FRAME.assign(savings=np.nan, name="x")
    for rows in (table.drop(columns="town"), table.assign(town="Atlantis")):
        found = rbmjax.predict(RBM, rows, "town")
        assert list(found) == ["prediction", "p_=Pune", "p_Lima", "p_Oslo"] and found.index.equals(FRAME.index)
        np.testing.assert_allclose(found.iloc[:, 1:], expected / expected.sum(1, keepdims=True), atol=1e-5)
    with pytest.warns(rbmjax.DataWarning, match="200 cell.* never saw"):
        unseen = rbmjax.predict(RBM, FRAME.assign(town="Atlantis"), "age")
    pd.testing.assert_frame_equal(unseen, rbmjax.predict(RBM, FRAME.assign(town=None), "age"))
    assert list(unseen) == ["prediction", "low", "high"] and set(unseen.dtypes) == {np.dtype(np.int64)}
    assert rbmjax.predict(RBM, FRAME, "retired").prediction.dtype == bool


@pytest.mark.parametrize(
    "types", [{}, {"town": "category", "age": "Int64", "retired": "boolean", "savings": "float32"}]
)
def test_imputing_changes_nothing_but_the_gaps(types):
    is_hidden = np.random.default_rng(0).random(FRAME.shape) < 0.2
    table = FRAME.mask(is_hidden).astype(types).assign(name="x").iloc[:, ::-1]
    filled = rbmjax.impute(RBM, table)
    pd.testing.assert_frame_equal(filled.mask(table.isna()), table)
    assert filled.notna().all(axis=None) and (filled.age % 1 == 0).all() and set(filled.retired) <= {True, False}
    for column in ("town", "age"):
        gaps = table[column].isna()
        assert filled[column][gaps].tolist() == rbmjax.predict(RBM, table, column).prediction[gaps].tolist()


def test_an_unseen_word_stays_and_an_empty_row_or_column_is_filled():
    table = (
        FRAME[:3].assign(town=["Atlantis", None, "Oslo"], group=np.nan).mask(np.c_[[False, True, False]].repeat(5, 1))
    )
    with pytest.warns(rbmjax.DataWarning, match="1 cell.* never saw.*'Atlantis'"):
        filled = rbmjax.impute(RBM, table)
    assert filled.notna().all(axis=None) and filled.town.iloc[0] == "Atlantis" and set(filled.group) <= {"old", "young"}


def test_synthetic_rows_follow_the_model_given_anything(joint):
    rows = rbmjax.synthesize(RBM, 4000)
    assert rows.dtypes.equals(FRAME.dtypes) and rows.savings.equals(rows.savings.round(2))
    given = rbmjax.synthesize(RBM, 4000, given={"group": "old", "age": 61})
    assert set(given.group) == {"old"} and set(given.age) == {61}
    for table, weights in ((rows, joint.sum((0, 2))), (given, joint[0, :, SCHEMA.coding.bins[2].encode(61)])):
        expected, counts = 4000 * weights / weights.sum(), np.zeros_like(weights)
        np.add.at(counts, tuple(np.asarray(SCHEMA.encode(table)).T[[1, 3, 4]]), 1)
        assert (np.abs(counts - expected) < 4 * np.sqrt(expected) + 2).all()
    with pytest.raises(rbmjax.InputError, match="Its values are 'old', 'young'"):
        rbmjax.synthesize(RBM, 5, given={"group": "Old"})


def test_tables_of_bits_are_served_too():
    frame = pd.DataFrame({"a": [True, False, None], "b": ["yes", None, "no"], "c": [1, np.nan, 0]})
    rbm = rbmjax.RBM(np.float32([[9], [9], [9]]), np.float32([-4, -4, -4]), np.float32([-14]))
    rbm = rbm.with_schema(training_data(frame).schema)
    assert rbmjax.impute(rbm, frame).to_numpy().tolist() == [[True, "yes", 1], [False, "no", 0], [False, "no", 0]]
    assert rbmjax.predict(rbm, frame, "c").prediction.tolist() == [1, 0, 0]


@pytest.mark.thorough
def test_the_imputer_learns_from_incomplete_rows_in_a_pipeline():
    table = FRAME.mask(np.random.default_rng(0).random(FRAME.shape) < 0.2)
    encoder = make_column_transformer((OneHotEncoder(), ["group"]))
    pipeline = make_pipeline(RBMImputer(4, updates=500, random_state=0), encoder, LogisticRegression())
    assert pipeline.fit(table, FRAME.group).score(table, FRAME.group) > 0.97
    misses = (pipeline[0].transform(table).age - FRAME.age)[table.age.isna()]
    assert misses.abs().mean() < 0.4 * FRAME.age.std()


@pytest.mark.thorough
def test_the_imputer_passes_scikit_learns_checks():
    check_estimator(RBMImputer(2, updates=5))
