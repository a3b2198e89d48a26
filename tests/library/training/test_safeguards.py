"""The step limit, the best model, and the warnings."""

import dataclasses
import warnings

import jax
import numpy as np
import pytest

import rbmjax
from rbmjax._core.rows import column_means
from rbmjax.likelihood.proxies import log_z_bound
from tests.helpers import random_bits, random_rbm, same_model
from tests.oracle import Oracle

CLUSTERS = rbmjax.data.clusters(rows=2000)
FEW = {"data": random_bits(0, 20, 30), "hidden": 12, "valid": random_bits(1, 200, 30), "updates": 1000, "batch": 20}


def fit(data, hidden=8, **options):
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        result = rbmjax.fit(data, hidden, **options)
    return result, " ".join(str(w.message) for w in raised if w.category is rbmjax.TrainingWarning)


@pytest.mark.parametrize("limit", [0.01, 100])
def test_the_limit_caps_the_spread_of_the_change_in_free_energy(limit):
    rows, rbm = random_bits(0, 40, 5), random_rbm(0)

    def one_update(step_limit):
        trainer = rbmjax.Trainer(
            rbmjax.Persistent(), column_means(rows), rbmjax.SGD(1.0), 10, 40, step_limit=step_limit
        )
        return trainer.advance(trainer.init(jax.random.key(0), rbm, rows), rows, 1)

    after, free = one_update(limit), one_update(None)
    v = np.concatenate([rows, after.sampler.v])
    spread = float((after.rbm.free_energy(v) - rbm.free_energy(v)).std())
    assert "limited" not in free.info_total and after.info_total["limited"] == (limit < 1)
    if limit < 1:
        assert spread == pytest.approx(limit, rel=0.03)
    else:
        np.testing.assert_allclose(after.rbm.W, free.rbm.W, atol=1e-6)


def test_the_defaults_weigh_clusters_rightly_and_give_no_warning():
    result, raised = fit(rbmjax.data.clusters(), 16, score=True)
    assert result.scores.mode_weight_error < 0.05 and not raised and not result.warnings


@pytest.mark.thorough
def test_chains_that_lose_clusters_are_reported_without_a_likelihood():
    reckless = {"sampler": "pcd", "optimizer": rbmjax.Adam(0.1, "constant"), "step_limit": 0, "updates": 3000}
    result, raised = fit(CLUSTERS, likelihood="never", init_from=fit(CLUSTERS, updates=4000)[0].rbm, **reckless)
    assert "worse than independent units" in raised and "Use sampler='jump'" in raised
    assert rbmjax.evaluate(result.rbm, CLUSTERS.train).log_likelihood < result.history[-1].likelihood_bound + 0.1


def test_clusters_without_a_chain_are_reported():
    class Stuck(rbmjax.Persistent):
        def rows_of(self, state):
            return np.tile(CLUSTERS.modes.centres[0], (100, 1)).astype(np.float32)

    assert "No chain visits clusters" in fit(CLUSTERS, sampler=Stuck(), updates=20)[1]


def test_the_bound_on_log_z_is_one():
    for seed in range(5):
        rbm = random_rbm(seed, 8, 6, scale=3)
        assert 0 < Oracle(rbm).log_z - log_z_bound(rbm, random_bits(seed, 30, 8).astype(np.float32)) < 2


@pytest.mark.thorough
def test_overfitting_is_reported_and_the_remedy_works():
    last, raised = fit(**FEW, optimizer=rbmjax.Adam(0.02))
    assert "validation likelihood has peaked" in raised and "keep='best'" in raised
    best, raised = fit(**FEW, optimizer=rbmjax.Adam(0.02), keep="best")
    scores = [point.valid_log_likelihood for point in best.history]
    assert best.kept_update < 100 and "peaked" not in raised and scores[-1] == last.history[-1].valid_log_likelihood
    assert rbmjax.evaluate(best.rbm, FEW["valid"]).log_likelihood == pytest.approx(max(scores), abs=1e-4)


def test_the_test_rows_decide_neither_the_best_model_nor_a_warning(run):
    data = rbmjax.data.Dataset(FEW["data"], FEW["valid"], "")
    first, second = (
        fit(rows, keep="best", updates=200, optimizer=rbmjax.Adam(), score=False)[0]
        for rows in (data, dataclasses.replace(data, test=data.train))
    )
    assert same_model(first.rbm, second.rbm) and first.history[0].valid_log_likelihood is not None
    np.save("train.npy", FEW["data"])
    np.save("test.npy", FEW["valid"])
    files = "data=file", "data.path=train.npy", "data.test_path=test.npy"
    summary = run(*files, "hidden=12", "updates=1000", "eval.every=100", "lr=0.02").summary()
    assert summary["test_log_likelihood"] < -30 and not summary["warnings"]


@pytest.mark.parametrize(
    ("sampler", "words"),
    [
        (rbmjax.Persistent(rbmjax.Tempering(rungs=2), chains=20), "stopped swapping"),
        (rbmjax.UnbiasedContrastive(chains=20, max_steps=1), "cut short"),
        (rbmjax.Retreating(chains=20, retreat_below=0.999, witnesses=0), "keeps returning"),
    ],
    ids=["ladder", "ucd", "reservoir"],
)
def test_a_sampler_that_stops_working_says_so(sampler, words):
    assert words in fit(CLUSTERS, sampler=sampler, optimizer=rbmjax.Adam(0.02), updates=400)[1]


@pytest.mark.thorough
def test_the_reservoir_keeps_swapping_and_tracks_log_z():
    result, _ = fit(rbmjax.data.bars_and_stripes(4), sampler="ptt_reservoir", optimizer=rbmjax.Adam(0.02), updates=3000)
    last = result.history[-1]
    assert last.info["running_log_z"] == pytest.approx(last.log_z, abs=0.3) and last.info["swap_rate"] > 0.3
    assert sum(point.info["checkpoints"] for point in result.history) > 0
