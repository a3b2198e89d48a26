"""The scores of incomplete rows, and their unknown cells, against enumeration."""

import functools

import numpy as np
import pytest
from scipy.special import expit, logsumexp, softmax

import rbmjax
from rbmjax.applications.inpainting import sample_given
from rbmjax.data.dataset import Dataset
from rbmjax.likelihood.evaluation import independent_log_likelihood
from rbmjax.missing import conditionals, marginal
from tests.helpers import thorough_except
from tests.library.applications.test_inpainting import ROWS, conditional_means, two_modes
from tests.library.missing.oracle import Case

KINDS = ["categorical-binary", "gaussian-binary", "spin-drelu", "binary-spin"]
each_kind = pytest.mark.parametrize("kinds", thorough_except(KINDS[:2], KINDS))


@functools.cache
def case_of(kinds):
    return Case(*kinds.split("-"))


@pytest.fixture
def only_annealing(monkeypatch):
    for module in (conditionals, marginal):
        monkeypatch.setattr(module, "exact_ways", lambda _, known, *rest, **named: np.zeros((2, len(known)), bool))


@each_kind
def test_small_sums_are_exact(kinds):
    case = case_of(kinds)
    truth = case.known_log_weights(case.rows) - case.log_z()
    scores = rbmjax.log_probability(case.rbm, case.rows)
    np.testing.assert_allclose(scores, truth, atol=2e-4)
    assert scores[-1] == 0
    found = conditionals.conditionals(case.rbm, case.rows, 2000)
    np.testing.assert_allclose(case.units.features(found.means), case.means(), atol=2e-4)
    drawn = case.units.features(found.draws).astype(float)
    assert (np.abs(drawn.mean(0) - case.means()) <= 4.5 * drawn.std(0) / np.sqrt(2000) + 0.002).all()
    assert found.disagreement == 0 and not found.errors.any()


@pytest.mark.parametrize("kinds", thorough_except(KINDS[:1], KINDS))
def test_annealing_is_within_its_stated_errors(kinds, only_annealing):
    case = case_of(kinds)
    values, errors = marginal.known_free_energies(case.rbm, case.rows)
    assert (np.abs(values + case.known_log_weights(case.rows)) < 4.5 * errors + 2e-4).all() and errors.max() < 0.1
    found = conditionals.conditionals(case.rbm, case.rows)
    assert (np.abs(case.units.features(found.means) - case.means()).max(1) < 4.5 * found.errors + 1e-4).all()
    known = ~np.isnan(case.rows)
    assert np.array_equal(found.draws[0][known], case.rows[known]) and found.errors.max() < 0.03


def test_the_least_effort_has_no_bias_and_filling_in_means_has(only_annealing):
    case = case_of("categorical-binary")
    rows, truth = np.tile(case.rows, (500, 1)), np.tile(-case.known_log_weights(case.rows), 500)
    values, errors = marginal.known_free_energies(case.rbm, rows, is_rough=True)
    assert abs(np.mean(values - truth)) < 4 * np.linalg.norm(errors) / len(rows) < 0.02
    assert 0.8 < np.std(values - truth) / np.sqrt(np.mean(errors**2)) < 1.25
    filled = case.units.known_features(case.rows)
    assert abs(np.mean(case.rbm.free_energy(filled)) - truth.mean()) > 0.5


@pytest.mark.thorough
def test_the_score_counts_a_mode_that_few_chains_fall_into(only_annealing):
    rbm, whole = two_modes(24), np.indices((2,) * 12).reshape(12, -1).T
    weights = np.exp(whole @ rbm.b + np.logaddexp(0, rbm.c + whole @ rbm.W).sum(1))
    truth = [-np.log(weights[((whole == row) | np.isnan(row)).all(1)].sum()) for row in ROWS]
    values, errors = marginal.known_free_energies(rbmjax.model.checked_model(rbm), ROWS)
    assert (np.abs(values - truth) < 4.5 * errors).all() and errors.max() < 0.4


@pytest.mark.parametrize("given", [1, 3], ids=["a smaller model", "listed"])
def test_rows_with_given_cells_weigh_the_modes(given, monkeypatch):
    monkeypatch.setattr("rbmjax.applications.inpainting._LISTED", 2**10)
    rbm, row = two_modes(4), ROWS[1 if given == 1 else 2]
    draws = sample_given(rbm, row, 4000)
    assert np.abs(draws.mean(0) - conditional_means(rbm, row)).max() < 4.5 * np.sqrt(0.25 / 4000)
    assert (draws[:, :given] == row[:given]).all()


@pytest.mark.thorough
@pytest.mark.parametrize("kinds", KINDS)
def test_given_cells_of_every_kind(kinds, monkeypatch):
    monkeypatch.setattr("rbmjax.applications.inpainting._LISTED", 0)
    case = case_of(kinds)
    drawn = case.units.features(sample_given(case.rbm, case.rows[4], 4000)).astype(float)
    assert (np.abs(drawn.mean(0) - case.means()[4]) <= 4.5 * drawn.std(0) / np.sqrt(4000) + 0.002).all()


def test_independent_columns_are_scored_on_the_known_cells():
    case = case_of("categorical-binary")
    train, weights = case.rows[:6], np.arange(1.0, 9)
    data = Dataset(train, case.rows, "", units=case.units, test_weights=weights)
    field, total = np.asarray(case.units.field_for(data.marginals)), 0
    for site, values in enumerate(case.units.values):
        own, known = case.units.sites == site, train[~np.isnan(train[:, site]), site]
        np.testing.assert_allclose(data.marginals[own], (known[:, None] == values).mean(0), atol=1e-6)
        total += (case.rows[:, site, None] == values) @ np.log(softmax(field[own]))
    assert independent_log_likelihood(data, "test") == pytest.approx(np.average(total, weights=weights), abs=1e-5)


def test_a_method_of_the_model_refuses_a_missing_cell():
    case = case_of("categorical-binary")
    with pytest.raises(rbmjax.InputError, match=r"cell \[1, \d\] is missing.*inpaint"):
        case.rbm.hidden_given(case.rows)


@pytest.mark.thorough
def test_many_rows_with_few_chains_each_weigh_far_clusters(only_annealing, monkeypatch):
    generator = np.random.default_rng(0)
    centres = generator.integers(2, size=(3, 40))
    W = 4.0 * (2 * centres.T - 1)
    # One hidden unit for each cluster, against a background of fair bits.
    c = np.log([30, 15, 5]) - np.logaddexp(0, W).sum(0) + 40 * np.log(2)
    rbm = rbmjax.model.checked_model(rbmjax.RBM(W, np.zeros(40), c))
    rows = np.where(generator.random((300, 40)) < 0.92, np.nan, generator.choice(centres, 300)).astype(np.float32)
    h = np.indices((2,) * 3).reshape(3, -1).T
    fields, is_unknown = h @ W.T, np.isnan(rows)
    log_p = h @ c + np.nan_to_num(rows) @ fields.T + is_unknown @ np.logaddexp(0, fields).T
    means = softmax(log_p, axis=1) @ expit(fields)

    def errors():
        values = marginal.known_free_energies(rbm, rows, is_rough=True)[0]
        found = conditionals.conditionals(rbm, rows).means
        return abs(np.mean(values + logsumexp(log_p, axis=1))), np.std((found - means)[is_unknown])

    monkeypatch.setattr(conditionals, "_ROUND_WORK", 2e9)
    assert max(errors()) < 0.05
    monkeypatch.setattr(conditionals.Annealer, "choose_starts", lambda *_: None)
    assert min(errors()) > 0.1
