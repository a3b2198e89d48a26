import dataclasses

import jax
import numpy as np
import pytest

import rbmjax
from rbmjax.likelihood import ais, learner
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.estimate import auto_method, estimate_log_z
from rbmjax.likelihood.learner import annealed, drawn
from rbmjax.likelihood.weights import bennett_log_ratio, log_mean_exp, pareto_k, standard_error
from rbmjax.proposal import Proposal
from rbmjax.units.two_valued import binary_digits
from tests.helpers import joined, random_rbm, with_needle
from tests.oracle import Oracle, index_of, standard_errors_off

KEY = jax.random.key(0)


def blocks(seed):
    return [random_rbm(3 * seed + block, 12, 8, scale=1.5) for block in range(3)]


def log_z_of(models):
    return sum(Oracle(model).log_z for model in models)


def rough_proposal(bits):
    generator = np.random.default_rng(0)
    return jax.tree.map(lambda x: x + 0.3 * generator.normal(size=x.shape).astype("f"), Proposal.uniform(KEY, bits, 3))


def test_a_proposal_is_normalized_and_draws_what_it_says():
    proposal, states = rough_proposal(6), np.asarray(binary_digits(np.arange(64), 6))
    p = np.zeros(64)
    p[index_of(states.astype(int))] = np.exp(proposal.log_probability(states))
    assert p.sum() == pytest.approx(1, abs=1e-5)
    assert standard_errors_off(index_of(np.asarray(proposal.sample(KEY, 50_000), int)), p / p.sum()) < 4.5


@pytest.mark.parametrize("steps", [1, 8])
def test_weights_from_a_poor_proposal_still_average_to_z(steps):
    rbm, proposal = random_rbm(0, 9, 6), rough_proposal(6)

    def errors_off(source):
        keys = jax.random.split(KEY, (100, 2))
        ends = [annealed(key, rbm, proposal, drawn(start, source), steps, False)[1] for start, key in keys]
        weights = np.concatenate(ends).astype(float)
        return abs(log_mean_exp(weights) - Oracle(rbm).log_z) / standard_error(weights)

    assert errors_off(proposal) < 4
    assert errors_off(proposal.replace(bias=proposal.bias + 0.5)) > 6


@pytest.mark.thorough
def test_errors_are_calibrated_whichever_layer_is_smaller():
    misses = []
    for seed in range(4):
        rbm = joined(*blocks(seed))
        result = rbmjax.evaluate(rbm.transposed() if seed == 3 else rbm, method="proposal", seed=seed)
        assert result.reliable and result.log_z_method == "proposal" and result.log_z_error < 0.03, result
        misses.append((result.log_z - log_z_of(blocks(seed))) / result.log_z_error)
    assert np.abs(misses).max() < 4 and np.sqrt(np.mean(np.square(misses))) > 0.2


@pytest.mark.parametrize("share", [0.5, 0.999])
@pytest.mark.thorough
def test_a_needle_that_no_chain_falls_into_is_counted_or_doubted(share):
    base = log_z_of(blocks(0))
    rbm, _ = with_needle(joined(*blocks(0)), share, base)
    result = rbmjax.evaluate(rbm, method="proposal")
    assert result.reliable and result.log_z == pytest.approx(base - np.log1p(-share), abs=0.08)
    blind = rbmjax.evaluate(rbm, method="ais", max_steps=1000)
    assert blind.log_z == pytest.approx(base, abs=0.2)
    assert not blind.reliable and "missing a mode" in blind.reason


def test_a_mode_that_the_proposal_fails_to_learn_is_doubted(monkeypatch):
    rbm, _ = with_needle(joined(*blocks(0)), 0.5, log_z_of(blocks(0)))
    taught = learner.taught

    def blind(*arguments):
        proposal = taught(*arguments)
        return proposal.replace(bias=proposal.bias.at[-1].set(-1000.0))

    monkeypatch.setattr(learner, "taught", blind)
    result = rbmjax.evaluate(rbm, method="proposal", chains=64, max_steps=1000)
    assert not result.reliable and "missing a mode" in result.reason and "Raise max_steps" in result.reason


@pytest.mark.parametrize(("shift", "reliable"), [(2, False), (-2, True)])
def test_only_a_higher_second_opinion_casts_doubt(monkeypatch, shift, reliable):
    summarize = ais._summarize

    def shifted(*arguments):
        found = summarize(*arguments)
        return dataclasses.replace(found, log_z_forward=found.log_z_forward + shift)

    monkeypatch.setattr(ais, "_summarize", shifted)
    assert rbmjax.evaluate(joined(*blocks(0)), method="proposal").reliable == reliable


def test_a_warm_start_follows_a_changed_model():
    first, effort = joined(*blocks(0)), Effort(64, 1000)
    moved = [model.replace(W=1.1 * model.W) for model in blocks(0)]
    earlier = estimate_log_z(first, None, None, effort, 0)
    result = estimate_log_z(joined(*moved), None, None, effort, 0, earlier=earlier).evaluation
    assert result.reliable and not result.rounds
    assert abs(result.log_z - log_z_of(moved)) < 4 * result.log_z_error


def test_auto_goes_by_size_and_effort():
    sizes = {22: "exact", 23: "proposal", 100: "proposal", 101: "ais"}
    assert {size: auto_method(random_rbm(0, 200, size), Effort()) for size in sizes} == sizes
    assert auto_method(random_rbm(0, 200, 64), Effort(8, 1)) == "ais"


def test_weight_statistics_on_known_distributions():
    generator = np.random.default_rng(0)
    # For normal log weights with variance 1, the mean is -1/2 at the start and +1/2 at the target.
    of_target, of_start = generator.normal(3.5, 1, 2000), generator.normal(2.5, 1, 20_000)
    assert bennett_log_ratio(of_target, of_start) == pytest.approx(3, abs=0.04)
    assert pareto_k(0.9 * generator.exponential(size=40_000)) == pytest.approx(0.9, abs=0.2)
    assert not pareto_k(np.zeros(1000)) > 0.7


def test_annealing_evens_the_weights_out():
    # Weights stay unbiased even if no chain ever moves, so only their spread shows that.
    rbm, proposal = random_rbm(0, 9, 6), rough_proposal(6)
    plain, long = (annealed(KEY, rbm, proposal, drawn(KEY, proposal), steps, False)[1].std() for steps in (1, 64))
    assert long < plain / 2
