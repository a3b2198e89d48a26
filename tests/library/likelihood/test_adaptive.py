import dataclasses
import itertools

import numpy as np
import pytest

import rbmjax
from rbmjax.diagnostics.small_models import random_model
from rbmjax.likelihood import adaptive, effort, kept, paths
from rbmjax.likelihood.estimate import auto_method, estimate_log_z
from rbmjax.likelihood.weights import bennett_log_ratio, log_mean_exp, standard_error
from tests.helpers import joined, random_bits, random_rbm, with_needle
from tests.oracle import Oracle, index_of, standard_errors_off
from tests.unit_oracle import UnitOracle


def known(seed, scale=1.5):
    """A model of 36 × 24 units, and its log Z."""
    blocks = [random_rbm(3 * seed + block, 12, 8, scale) for block in range(3)]
    return joined(*blocks), sum(Oracle(block).log_z for block in blocks)


def hurried(rbm, name):
    """A path, and a schedule that is far too short, with a tilt that is of no use."""
    generator = np.random.default_rng(0)
    path, units = paths.paths_of(rbm, generator)[name], rbm.visible_units
    guides = np.asarray(units.states(rbmjax.sample(rbm, chains=128)))
    schedule = path.first_schedule(2 * paths.STRETCHES, guides.mean(0), guides)
    return path, dataclasses.replace(schedule, tilt=generator.normal(size=len(schedule.tilt)))


def errors_off(log_weights, truth):
    return abs(log_mean_exp(log_weights) - truth) / standard_error(log_weights)


def many(journeys):
    return sum((journeys() for _ in range(19)), journeys())


@pytest.mark.parametrize("backend", ["auto", "jax"])
@pytest.mark.parametrize("name", ["joint", "collapsed"])
def test_weights_average_to_z_both_ways_and_make_the_chains_exact(name, backend):
    rbm = random_rbm(0, 7, 5, scale=2)
    oracle, (path, schedule) = Oracle(rbm), hurried(rbm, name)
    starts = iter(np.split(rbmjax.sample(rbm, chains=20 * 128), 20))
    with rbmjax.backend(backend):
        forward = many(lambda: path.forward(schedule))
        backward = many(lambda: path.backward(schedule, next(starts), 0))
    assert errors_off(forward.log_z, oracle.log_z) < 4 and errors_off(-backward.log_z, -oracle.log_z) < 4
    rows = path.visible(forward).resampled(np.random.default_rng(0), 1000).astype(int)
    assert standard_errors_off(index_of(rows), oracle.p_visible) < 4.5


@pytest.mark.parametrize("name", ["joint", "collapsed"])
def test_chains_that_move_on_another_model_than_they_are_weighed_by_fail(name, monkeypatch):
    rbm = random_rbm(0, 7, 5, scale=2)
    path, schedule = hurried(rbm, name)
    glide = type(path)._glide

    def too_hot(rbm, key, states, ends, steps):
        return glide(rbm, key, states, ends.replace(beta=0.7 * ends.beta), steps)[0], glide(
            rbm, key, states, ends, steps
        )[1]

    monkeypatch.setattr(type(path), "_glide", too_hot)
    assert errors_off(many(lambda: path.forward(schedule)).log_z, Oracle(rbm).log_z) > 6


@pytest.mark.parametrize(
    ("visible", "hidden", "name"),
    [("categorical", "binary", "joint"), ("spin", "spin", "collapsed")]
    + [
        pytest.param(*case, marks=pytest.mark.thorough)
        for case in [
            ("categorical", "spin", "collapsed"),
            ("spin", "relu", "collapsed"),
            ("gaussian", "spin", "collapsed"),
            ("gaussian", "binary", "joint"),
            ("spin", "binary", "joint"),
        ]
    ],
)
def test_each_path_is_right_for_other_units(visible, hidden, name):
    rbm = random_model(visible, hidden, 0.8)
    path, schedule = hurried(rbm, name)
    assert errors_off(many(lambda: path.forward(schedule)).log_z, UnitOracle(rbm).log_z()) < 4


def test_errors_are_calibrated_for_full_and_for_rough_estimates():
    misses = []
    for seed, error in itertools.product(range(4), (0.035, 0.15)):
        rbm, log_z = known(seed)
        result = rbmjax.evaluate(rbm, method="adaptive", error=error, seed=seed)
        assert result.reliable and result.log_z_error <= error, result
        misses.append((result.log_z - log_z) / result.log_z_error)
    assert np.abs(misses).max() < 4 and 0.4 < np.sqrt(np.mean(np.square(misses))) < 1.8


@pytest.mark.parametrize("share", [0.5, 0.999])
def test_a_needle_that_plain_ais_never_finds_is_counted(share):
    rbm, log_z = known(0)
    result = rbmjax.evaluate(with_needle(rbm, share, log_z)[0], method="adaptive")
    assert result.reliable and result.log_z == pytest.approx(log_z - np.log1p(-share), abs=0.14)


def test_a_mode_that_only_scouts_know_is_doubted(monkeypatch):
    rbm, log_z = known(0)
    monkeypatch.setattr(adaptive, "paths_of", lambda *given: {"joint": paths.JointPath(*given)})
    monkeypatch.setattr(adaptive, "tuned", lambda _, schedule, *rest: dataclasses.replace(schedule, steps=rest[-1]))
    result = rbmjax.evaluate(with_needle(rbm, 0.5, log_z)[0], method="adaptive", max_steps=1000)
    assert result.log_z == pytest.approx(log_z, abs=0.3)
    assert not result.reliable and "a mode may be missing. Raise max_steps (now 1000)" in result.reason


@pytest.mark.parametrize("method", ["adaptive", "ais"])
def test_an_estimate_stops_when_its_time_is_spent_and_says_so(method, monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(effort, "monotonic", lambda: next(ticks))
    result = rbmjax.evaluate(known(0, scale=8)[0], method=method, seconds=3)
    assert not result.reliable and "Raise seconds (now 3)" in result.reason and len(result.rounds) == 1


def test_a_model_keeps_its_log_z_until_a_weight_changes(monkeypatch, tmp_path):
    calls, (rbm, log_z), rows = [], known(0), random_bits(0, 5, 36)
    monkeypatch.setattr(kept, "estimate_log_z", lambda *given: calls.append(given) or estimate_log_z(*given))
    drawn = rbmjax.sample(rbm)
    rbmjax.save_model(tmp_path / "model.npz", rbm)
    opened = rbmjax.load_model(tmp_path / "model.npz").rbm
    np.testing.assert_array_equal(rbmjax.sample(opened), drawn)
    np.testing.assert_allclose(rbmjax.log_probability(opened, rows), -rbm.free_energy(rows) - log_z, atol=0.14)
    assert len(calls) == 1
    rbmjax.sample(opened.replace(W=opened.W.at[0, 0].add(1e-3)))
    assert len(calls) == 2


def test_an_unreliable_or_a_rougher_log_z_is_not_used_again():
    rbm = known(0, scale=3)[0]
    assert not rbmjax.evaluate(rbm, method="adaptive", max_steps=1).reliable and rbm.kept_log_z is None
    assert rbmjax.evaluate(rbm, method="adaptive", error=0.3).log_z_error > 0.035 and rbm.kept_log_z is None


def test_a_kept_log_z_that_missed_a_mode_is_dropped_once_rows_or_an_estimate_refute_it():
    rbm, log_z = known(0)
    rbm, needle = with_needle(rbm, 0.999, log_z)
    low = kept.Estimate(rbm, rbmjax.Evaluation(log_z, 0.01, "adaptive", reliable=True))
    kept.keep(rbm, low)
    kept.keep(rbm, dataclasses.replace(low, evaluation=rbmjax.Evaluation(log_z + 7, 1, "ais", reliable=False)))
    assert rbm.kept_log_z is None
    kept.keep(rbm, low)
    assert kept.kept_or_estimated(rbm, needle[None], None, effort.Effort(), 0).evaluation.log_z > log_z + 6


def test_weights_that_are_not_numbers_are_never_reliable(monkeypatch):
    monkeypatch.setattr(paths.JointPath, "_offset", lambda *_: np.nan)
    assert not rbmjax.evaluate(known(0)[0], method="adaptive").reliable


def test_auto_goes_by_size():
    assert [auto_method(random_rbm(0, 200, size)) for size in (22, 23, 500)] == ["exact", "adaptive", "adaptive"]


def test_bennetts_ratio_on_known_distributions():
    generator = np.random.default_rng(0)
    # For normal log weights with variance 1, the mean is -1/2 at the start and +1/2 at the target.
    of_target, of_start = generator.normal(3.5, 1, 2000), generator.normal(2.5, 1, 20_000)
    assert bennett_log_ratio(of_target, of_start) == pytest.approx(3, abs=0.04)
