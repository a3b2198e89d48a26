import jax.numpy as jnp
import numpy as np
import pytest

import rbmjax
from rbmjax.likelihood.exact import exact_samples
from tests.helpers import random_bits, random_rbm
from tests.oracle import Oracle, index_of, standard_errors_off


@pytest.fixture
def tiny_blocks(monkeypatch):
    monkeypatch.setattr("rbmjax.likelihood.exact._BLOCK_CELLS", 1)
    monkeypatch.setattr("rbmjax.likelihood.exact._STATES_PER_CALL", 256)


@pytest.mark.parametrize("scale", [0.1, 2, 20, 300])
@pytest.mark.parametrize("shape", [(11, 10), (7, 12), (1, 1)])
def test_exact_log_z_and_likelihood(shape, scale, tiny_blocks):
    rbm, rows = random_rbm(0, *shape, scale), random_bits(0, 50, shape[0])
    result, oracle = rbmjax.evaluate(rbm, rows), Oracle(rbm)
    assert (result.log_z_method, result.reliable, result.log_z_error) == ("exact", True, 0)
    assert result.log_z == pytest.approx(oracle.log_z, rel=1e-5)
    assert result.log_likelihood == pytest.approx(oracle.log_likelihood(rows), rel=1e-5)


@pytest.mark.parametrize("shape", [(8, 7), (9, 10)])
def test_exact_samples(shape, tiny_blocks):
    rbm = random_rbm(0, *shape)
    assert standard_errors_off(index_of(exact_samples(rbm, 30_000, 0)), Oracle(rbm).p_visible) < 4.5


def test_ais_errors_are_calibrated():
    misses = []
    for seed in range(12):
        rbm = random_rbm(seed, 10, 6, scale=1.5)
        result = rbmjax.evaluate(rbm, method="ais", seed=seed)
        assert result.reliable, result.reason
        last = result.rounds[-1]
        assert abs(last.log_z_reverse - Oracle(rbm).log_z) < 4.5 * last.reverse_error
        misses.append((result.log_z - Oracle(rbm).log_z) / result.log_z_error)
    assert np.abs(misses).max() < 4.5
    assert 0.4 < np.sqrt(np.mean(np.square(misses))) < 1.8


def test_relabelling_hidden_units_moves_log_z_by_the_known_constant():
    rbm = random_rbm(0, 40, 30, scale=0.7)
    flipped = jnp.arange(30) % 3 > 0
    sign = 1 - 2 * flipped
    relabelled = rbmjax.RBM(rbm.W * sign, rbm.b + (rbm.W * flipped).sum(1), rbm.c * sign)
    first, second = rbmjax.evaluate(rbm, method="ais"), rbmjax.evaluate(relabelled, method="ais")
    assert first.log_z_method == "ais" and first.reliable and second.reliable
    shift = float((rbm.c * flipped).sum())
    assert abs(first.log_z - second.log_z - shift) < 4.5 * np.hypot(first.log_z_error, second.log_z_error)


def test_a_short_schedule_is_called_unreliable_and_a_longer_one_is_tried():
    rbm = random_rbm(0, 40, 30, scale=2.5)
    short = rbmjax.evaluate(rbm, method="ais", max_steps=5)
    assert not short.reliable and "Raise max_steps (now 5)" in short.reason
    longer = rbmjax.evaluate(rbm, method="ais", max_steps=1500, chains=16)
    assert [attempt.steps for attempt in longer.rounds] == [1000, 1500]


@pytest.mark.thorough
def test_scouts_notice_a_heavy_mode_that_both_directions_miss():
    # One hidden unit switches on a narrow mode, which outweighs the rest only near β = 1.
    width = 100
    rbm = rbmjax.RBM(jnp.full((width, 1), 8.0), jnp.full(width, -3.0), jnp.array([-490.0]))
    result = rbmjax.evaluate(rbm, method="ais", marginals=np.full(width, 0.05), max_steps=4000)
    assert rbmjax.evaluate(rbm).log_z - result.log_z > 5
    assert abs(result.rounds[-1].gap) < 0.5
    assert not result.reliable and "missing a mode" in result.reason


def test_energies_beyond_float32_are_called_unreliable():
    assert not rbmjax.evaluate(random_rbm(0, scale=1e8)).reliable


@pytest.mark.thorough
def test_figures_do_not_depend_on_the_batch(monkeypatch):
    rbm, rows = random_rbm(0, 150, 4, 0.3), random_bits(0, 95, 150)

    def figures():
        proxies = rbmjax.reconstruction_error(rbm, rows), rbmjax.pseudo_log_likelihood(rbm, rows)
        return rbmjax.evaluate(rbm, rows).log_likelihood, *proxies

    at_once = figures()
    monkeypatch.setattr("rbmjax._core.rows._BLOCK_CELLS", 10 * 150)
    assert figures() == pytest.approx(at_once, rel=1e-6)


def test_pseudo_likelihood_matches_enumeration():
    rbm, rows = random_rbm(0, scale=2), random_bits(0, 20, 5)
    p = Oracle(rbm).p_visible
    expected = sum(
        np.log(p[index_of(rows)] / (p[index_of(rows)] + p[index_of(rows ^ flip)])) for flip in np.eye(5, dtype=int)
    )
    assert rbmjax.pseudo_log_likelihood(rbm, rows) == pytest.approx(expected.mean(), rel=1e-5)


def test_proxies_of_wide_independent_units():
    rows, b = random_bits(0, 4000, 200), np.linspace(-2, 2, 200, dtype=np.float32)
    rbm, p = rbmjax.RBM(jnp.zeros((200, 2)), jnp.asarray(b), jnp.zeros(2)), 1 / (1 + np.exp(-b))
    terms = np.log(np.where(rows, p, 1 - p))
    error = 200 * terms.std() / np.sqrt(8 * len(rows))
    assert rbmjax.pseudo_log_likelihood(rbm, rows) == pytest.approx(terms.sum(1).mean(), abs=4.5 * error)
    assert rbmjax.reconstruction_error(rbm, rows) == pytest.approx(((rows - p) ** 2).mean(), rel=1e-5)


def test_enumeration_has_a_limit():
    with pytest.raises(rbmjax.InputError, match="at most 27 units"):
        rbmjax.evaluate(random_rbm(0, 28, 28), method="exact")
