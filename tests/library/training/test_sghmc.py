import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import rbmjax
from tests.helpers import random_bits, random_rbm
from tests.oracle import Oracle, index_of, states


@pytest.mark.parametrize(("told_rows", "is_right"), [(50, True), (40, False)])
def test_it_recovers_a_gaussian_posterior(told_rows, is_right):
    rows, precision, centre, chains = 50, np.array([[2.0, 1.2], [1.2, 1.5]]), np.array([1.0, -2.0]), 8000
    covariance = np.linalg.inv(rows * precision + np.eye(2) / 0.3**2)
    mean = covariance @ (rows * precision) @ centre
    optimizer = rbmjax.sghmc(jax.random.key(0), 0.004, told_rows, friction=0.2, prior_std=0.3)

    def step(_, carry):
        x, state = carry
        move, state = optimizer.update((x - centre) @ precision, state, x)
        return optax.apply_updates(x, move), state

    start = jnp.zeros((chains, 2))
    draws = np.asarray(jax.lax.fori_loop(0, 1000, step, (start, optimizer.init(start)))[0], np.float64)
    white = (draws - mean) @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    errors = np.append(white.mean(0), (np.cov(white.T) - np.eye(2)) / np.sqrt(1 + np.eye(2))) * np.sqrt(chains)
    assert (np.abs(errors).max() < 4.5) == is_right


def probabilities(parameters):
    """p(v) of many 3 × 2 models at once, from the energy alone."""
    W, b, c, v, h = parameters[:, :6].reshape(-1, 3, 2), parameters[:, 6:9], parameters[:, 9:], states(3), states(2)
    weights = np.exp((b @ v.T)[:, :, None] + (c @ h.T)[:, None] + v @ W @ h.T).sum(2)
    return weights / weights.sum(1, keepdims=True)


@pytest.mark.thorough
def test_predictions_of_an_rbm_match_a_long_metropolis_run():
    rows = np.repeat(states(3), [12, 2, 1, 3, 2, 1, 4, 15], axis=0).astype(np.uint8)
    counts, generator = np.bincount(index_of(rows)), np.random.default_rng(0)

    def log_posterior(x):
        return np.log(probabilities(x)) @ counts - (x**2).sum(1) / 2

    walkers = generator.normal(size=(1000, 11))
    current = log_posterior(walkers)
    for _ in range(2500):
        proposed = walkers + 0.25 * generator.normal(size=walkers.shape)
        accepted = np.log(generator.random(len(walkers))) < (score := log_posterior(proposed)) - current
        walkers[accepted], current[accepted] = proposed[accepted], score[accepted]

    optimizer = rbmjax.SGHMC(lr=0.03, friction=0.1, burn_in=0.02, draws=600)
    models = rbmjax.sample_posterior(rows, 2, sampler=rbmjax.Exact(), optimizer=optimizer, updates=200_000, batch=40)
    ours, theirs = np.array([Oracle(rbm).p_visible for rbm in models]), probabilities(walkers)
    for power in (1, 2):  # Means, then spreads.
        a, b = ((x - theirs.mean(0)) ** power for x in (ours, theirs))
        assert (np.abs(a.mean(0) - b.mean(0)) < 4.5 * np.sqrt(a.var(0) / len(a) + b.var(0) / len(b))).all()


@pytest.mark.thorough
def test_the_default_burn_in_is_over_before_the_first_draw_and_a_slow_one_is_noticed():
    rows, settings = rbmjax.data.mnist().train[:5000, 300:500], {"sampler": "exact", "updates": 1500}
    with pytest.warns(rbmjax.TrainingWarning, match="burn-in was too short"):
        slow = rbmjax.fit(rows, 4, optimizer=rbmjax.SGHMC(burn_in_lr=0), **settings)
    default = rbmjax.fit(rows, 4, optimizer="sghmc", **settings)
    early, ours = (rbmjax.evaluate_ensemble(list(fit.draws.values()), rows).members for fit in (slow, default))
    best = rbmjax.evaluate(rbmjax.train(rows, 4, optimizer="adam", lr=0.03, **settings), rows).log_likelihood
    assert not default.warnings and np.ptp(ours) < 0.3 < np.ptp(early) and min(ours) > best - 1 > max(early)


def test_an_ensemble_is_scored_as_a_mixture():
    models, rows = [random_rbm(seed) for seed in range(3)], random_bits(0, 20, 5)
    mixture = np.mean([Oracle(rbm).p_visible for rbm in models], axis=0)
    assert rbmjax.evaluate_ensemble(models, rows).log_likelihood == pytest.approx(
        np.log(mixture[index_of(rows)]).mean(), abs=1e-5
    )
