"""The kernels that tune their own ladders, and the hard case that they are for."""

import jax
import numpy as np
import pytest

import rbmjax
from rbmjax.diagnostics.coverage import mode_weights
from rbmjax.kernels.running import advance_chains, random_start
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.estimate import estimate_log_z
from tests.helpers import random_rbm, thorough_except
from tests.oracle import Oracle, index_of, standard_errors_off

CLUSTERS = rbmjax.data.clusters(width=12, weights=[3, 1], noise=0.01, rows=400)
KEY = jax.random.key(0)
BUILDERS = {
    "reservoir": rbmjax.Retreating(rbmjax.Reservoir(renew_below=0.7), chains=50, witnesses=0, rungs=6),
    "every rung": rbmjax.Persistent(rbmjax.TrajectoryTempering(rungs=6), chains=50),
}


@pytest.fixture(scope="module", params=thorough_except(["reservoir"], BUILDERS))
def trained(request):
    result = rbmjax.fit(CLUSTERS.train, 3, sampler=BUILDERS[request.param], optimizer=rbmjax.Adam(0.02), updates=3000)
    return result.rbm, result.ladder


def test_training_leaves_a_ladder_of_ever_earlier_models(trained):
    rbm, ladder = trained
    sizes = [float(np.abs(model.W).sum()) for model in (rbm, *ladder)]
    assert len(ladder) == 5 and sizes[-1] == 0 and sizes[1] > sizes[0] / 3
    assert sizes[1:] == sorted(sizes[1:], reverse=True)


def test_the_saved_ladder_finds_mode_weights_that_gibbs_misses(trained):
    rbm, ladder = trained
    truth = np.bincount(CLUSTERS.modes.nearest(Oracle(rbm).v), Oracle(rbm).p_visible)
    assert truth == pytest.approx([0.75, 0.25], abs=0.05)
    assert mode_weights(estimate_log_z(rbm, None, None, Effort(), 0), CLUSTERS.modes, 0) == pytest.approx(
        truth, abs=0.006
    )
    kernels = rbmjax.TrajectoryTempering().with_ladder(ladder), rbmjax.Gibbs()
    right, stuck = (
        rbmjax.sample(rbm, kernel, chains=2000, steps=300, marginals=CLUSTERS.marginals) for kernel in kernels
    )
    assert standard_errors_off(index_of(right), Oracle(rbm).p_visible) < 4.5
    assert standard_errors_off(CLUSTERS.modes.nearest(stuck), truth) > 9


def test_the_ladder_gives_the_enumerated_log_z_and_knows_when_it_cannot(trained, tmp_path):
    rbmjax.save_model(tmp_path / "m.npz", rbmjax.SavedModel(trained[0], ladder=trained[1]))
    model = rbmjax.load_model(tmp_path / "m.npz")
    estimate = rbmjax.ladder_log_z(model.rbm, model.ladder)
    assert estimate.reliable and 0 < estimate.log_z_error < 0.06
    assert abs(estimate.log_z - Oracle(model.rbm).log_z) < 4 * estimate.log_z_error
    assert "round trips" in rbmjax.ladder_log_z(model.rbm, model.ladder, steps=4).reason


def test_adaptive_rungs_equalize_swap_rates_and_move_only_when_due():
    rbm = random_rbm(0, 20, 10, scale=2)
    kernel = rbmjax.AdaptiveTempering(rungs=6, spacing=3.0, period=40).with_marginals(np.full(20, 0.5))
    states = [random_start(KEY, kernel, rbm, 200)]
    for first, stop in ((0, 39), (39, 40), (40, 300)):
        states.append(advance_chains(KEY, kernel, rbm, states[-1], first, stop, 300))
    assert np.array_equal(states[0].betas, states[1].betas) and not np.allclose(states[1].betas, states[2].betas)
    before, after = (jax.jit(kernel.step)(KEY, rbm, states[n])[1] for n in (1, 3))
    assert np.ptp(after["swap_rate"]) < 0.15 < 0.5 < np.ptp(before["swap_rate"])
    assert (after["beta"][0], after["beta"][-1]) == (1, 0)


def test_suggested_rungs_follow_the_barrier_of_one_unit():
    # One unit is on with probability 0.1 at β = 0 and 0.9 at β = 1. Its barrier is the distance between the two.
    rbm = rbmjax.RBM(np.zeros((1, 1)), np.log([9.0]), np.zeros(1))
    audit = rbmjax.audit_mixing(rbmjax.AdaptiveTempering(rungs=5), rbm, chains=200, steps=1000, marginals=[0.1])
    assert audit.info["suggested_rungs"] == pytest.approx(2 * 0.8 + 1, abs=0.02)
    assert 1 / (1 + 9.0 ** (1 - 2 * np.array(audit.info["beta"]))) == pytest.approx([0.9, 0.7, 0.5, 0.3, 0.1], abs=0.02)


def test_flip_does_not_cycle_where_fields_vanish():
    flat = rbmjax.RBM(np.full((3, 2), 1e-9), np.zeros(3), np.zeros(2))
    start = rbmjax.Chains(np.zeros((4000, 3), np.float32), np.zeros((4000, 2), np.float32))
    moved, _ = jax.jit(rbmjax.Flip().step)(KEY, flat, start)
    assert standard_errors_off(index_of(moved.v), np.full(8, 1 / 8)) < 4.5


def test_clusters_hold_their_weights_and_refuse_to_overlap():
    data = rbmjax.data.clusters()
    assert np.bincount(data.modes.nearest(data.train)).tolist() == [5000, 2500, 1500, 1000]
    with pytest.raises(rbmjax.InputError, match="overlap"):
        rbmjax.data.clusters(width=8, noise=0.2)
