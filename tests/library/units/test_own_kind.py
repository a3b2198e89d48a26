"""The kind of unit that the docs add."""

import itertools
import runpy

import numpy as np
import pytest
from scipy.special import logsumexp

import rbmjax
from rbmjax.units.kinds import HIDDEN
from tests.helpers import ROOT
from tests.oracle import index_of, standard_errors_off


@pytest.fixture
def ternary():
    runpy.run_path(str(ROOT / "docs/examples/ternary.py"))
    yield
    del HIDDEN["ternary"]


def test_a_users_hidden_kind_is_trained_stored_scored_and_sampled(ternary, tmp_path):
    rows = np.repeat(np.uint8([[1, 1, 1, 0, 0], [0, 0, 0, 1, 1]]), 50, axis=0)
    rbmjax.save_model(tmp_path / "model.npz", rbmjax.train(rows, hidden=2, hidden_units="ternary", updates=1000))
    rbm = rbmjax.load_model(tmp_path / "model.npz").rbm
    W, b, c = (np.asarray(x, float) for x in (rbm.W, rbm.b, rbm.c))
    v, h = np.array(list(itertools.product((0, 1), repeat=5))), np.array(list(itertools.product((-1, 0, 1), repeat=2)))
    v = v[np.argsort(index_of(v))]
    log_weights = logsumexp((v @ b)[:, None] + (c + v @ W) @ h.T, axis=1)
    log_p = log_weights - logsumexp(log_weights)
    assert rbmjax.evaluate(rbm, rows).log_likelihood == pytest.approx(log_p[index_of(rows)].mean(), abs=1e-4)
    assert log_p[index_of(rows)].mean() > 5 * np.log(0.5) + 1
    drawn = rbmjax.sample(rbm, rbmjax.Gibbs(), chains=5000, steps=5, start="equilibrium")
    assert standard_errors_off(index_of(drawn), np.exp(log_p)) < 4.5


def test_a_kind_needs_a_name_of_its_own():
    for name in ("", "binary"):
        with pytest.raises(rbmjax.InputError, match="name of its own"):
            rbmjax.hidden_kind(type("Mine", (rbmjax.Units,), {"name": name}))
