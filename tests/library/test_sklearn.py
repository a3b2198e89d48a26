import pickle

import numpy as np
import pytest
import scipy.sparse
import sklearn.neural_network
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import rbmjax
import rbmjax.sklearn
from rbmjax.sklearn import BernoulliRBM
from tests.oracle import Oracle

ROWS = rbmjax.data.bars_and_stripes().train.repeat(5, 0).astype(float)


def test_it_does_what_theirs_does_with_the_same_parameters():
    theirs = sklearn.neural_network.BernoulliRBM(4, random_state=0).fit(ROWS)
    ours = BernoulliRBM(4, random_state=0)
    assert theirs.get_params().items() <= ours.get_params().items()
    vars(ours).update({name: value for name, value in vars(theirs).items() if name.endswith("_")})
    for rows in (ROWS, scipy.sparse.csr_matrix(ROWS), ROWS / 2):
        for method in ("transform", "score_samples"):
            np.testing.assert_allclose(getattr(ours, method)(rows), getattr(theirs, method)(rows), rtol=1e-9)
    assert np.array_equal(ours.gibbs(ROWS), theirs.gibbs(ROWS)) and ours.gibbs(ROWS[0]).shape == (16,)
    assert ours.score(ROWS) == pytest.approx(Oracle(rbmjax.load_model(theirs).rbm).log_likelihood(ROWS), abs=1e-4)


def test_a_grid_search_finds_the_likelier_model_and_pickles():
    search = GridSearchCV(
        BernoulliRBM(4, n_iter=300, random_state=0), {"learning_rate": [1e-4, 0.1]}, cv=[(np.arange(len(ROWS)),) * 2]
    )
    best = search.fit(ROWS).best_estimator_
    assert best.learning_rate == 0.1 and search.best_score_ > -9 and best.h_samples_.shape == (10, 4)
    again = pickle.loads(pickle.dumps(best)).set_output(transform="pandas")
    assert list(again.transform(ROWS)) == [f"bernoullirbm{n}" for n in range(4)]
    assert np.array_equal(clone(best).fit(scipy.sparse.csc_matrix(ROWS)).components_, best.components_)
    assert np.abs(best.inverse_transform(best.transform(ROWS)) - ROWS).mean() < 0.3
    assert best.sample(7, random_state=0).shape == (7, 16)


def test_partial_fit_goes_on_after_pickling_and_warns_about_the_range():
    model = BernoulliRBM(4, random_state=0, sampler="fpcd")
    for _ in range(3):
        model.partial_fit(ROWS / 2)
    again = pickle.loads(pickle.dumps(model))
    assert np.array_equal(model.partial_fit(ROWS / 2).components_, again.partial_fit(ROWS / 2).components_)
    assert (model.intercept_visible_ < 0).all()
    with pytest.warns(rbmjax.DataWarning, match="run from 0 to 255"):
        model.partial_fit(255 * ROWS)


@pytest.mark.thorough
def test_a_sparse_matrix_that_is_too_large_to_make_dense(monkeypatch):
    monkeypatch.setattr(rbmjax.sklearn, "_DENSE_CELLS", 300)
    assert BernoulliRBM(4, n_iter=300, random_state=0).fit(scipy.sparse.csr_matrix(ROWS)).score(ROWS) > -9


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    # These two are waived for its own BernoulliRBM too, since score_samples is random.
    waived = dict.fromkeys(("check_methods_subset_invariance", "check_methods_sample_order_invariance"), "random")
    results = check_estimator(BernoulliRBM(), expected_failed_checks=waived)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.thorough
def test_digits_through_a_pipeline():
    X, y = load_digits(return_X_y=True)
    rbm = BernoulliRBM(100, learning_rate=0.06, n_iter=20, random_state=0)
    pipeline = make_pipeline(rbm, LogisticRegression(C=6000, max_iter=5000))
    assert pipeline.fit(X[::2] / 16, y[::2]).score(X[1::2] / 16, y[1::2]) > 0.85
