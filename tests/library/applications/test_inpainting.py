"""Where the known cells leave several modes open, the defaults weigh those as the model does."""

import numpy as np
import pytest

import rbmjax
from rbmjax.diagnostics.small_models import random_model
from tests.oracle import states
from tests.unit_oracle import UnitOracle

ROWS = np.array([[np.nan] * 12, [1, *[np.nan] * 11], [1, 0, 1, *[np.nan] * 9]])


def two_modes(hidden):
    """Nearly all off, or nearly all on. The second is the heavier, though few chains fall into it."""
    W, c = np.zeros((12, hidden)), np.full(hidden, -2.0)
    W[:, :4], c[:4] = 1.8, -13.2
    return rbmjax.RBM(W, np.full(12, -2.5), c)


def conditional_means(rbm, row):
    v = states(12)[((states(12) == row) | np.isnan(row)).all(1)]
    weights = np.exp(v @ rbm.b + np.logaddexp(0, rbm.c + v @ rbm.W).sum(1))
    return weights @ v / weights.sum()


@pytest.mark.parametrize(("hidden", "tolerance"), [(4, 1e-4), (24, 4 * 0.02)], ids=["summed out", "annealed"])
def test_modes_get_their_weights(hidden, tolerance):
    rbm = two_modes(hidden)
    truth, result = np.array([conditional_means(rbm, row) for row in ROWS]), rbmjax.inpaint(rbm, ROWS, draws=64)
    assert np.abs(result.probabilities - truth).max() < tolerance and result.warning is None
    assert np.abs(result.draws.mean(0) - truth).max() < 4.5 * np.sqrt(0.25 / 64)
    # Plain chains are far off on this model.
    assert truth[0].mean() - rbmjax.sample(rbm, chains=200, steps=200).mean() > 0.3


@pytest.mark.parametrize("visible", ["spin", "categorical", "gaussian"])
def test_other_units_match_enumeration(visible):
    rbm = random_model(visible, "spin", 1.0)
    if visible == "gaussian":
        rows = np.column_stack([np.linspace(-40, 60, 2001), np.full(2001, -0.4), np.full(2001, 0.5)])
    else:
        rows = (rows := UnitOracle(rbm).all_rows())[(rows[:, 2:] == rows[-1, 2:]).all(1)]
    weights, known = np.exp(UnitOracle(rbm).log_weights(rows)), (rows == rows[0]).all(0)
    result = rbmjax.inpaint(rbm, rows[:1], known)
    truth = np.average(rbm.visible_units.states(rows), 0, weights)
    np.testing.assert_allclose(result.probabilities[0], truth, atol=1e-4)
