import numpy as np
import pytest

import rbmjax
from rbmjax.diagnostics.quality import Yardstick
from tests.helpers import random_bits, random_rbm
from tests.oracle import Oracle


class Blind(rbmjax.Sampler):
    """A user's own, which takes the model to have no unit on."""

    def estimate(self, key, rbm, state, phase):
        return rbm.moments(0 * phase.batch), state, {}

    def sweeps(self, rbm, batch):
        return batch


@pytest.mark.thorough
def test_a_users_sampler_is_compared_and_shown_to_fail():
    data = rbmjax.data.bars_and_stripes(3)
    samplers = {"<mine>": Blind(), "pcd": rbmjax.Persistent()}
    result = rbmjax.compare(
        data, samplers, hidden=4, seeds="auto", work=1e4, batch=8, tune=True, factors=[10, 20], step_limit=0
    )
    best, mine = result.ranking
    assert (result.winner, result.contenders, mine.failed, len(best.scores)) == ("pcd", ["pcd"], True, 5)
    assert best.average("work") == pytest.approx(1e4, rel=0.01) and result.baseline == pytest.approx(-9 * np.log(2))
    assert Oracle(result.models["pcd"]).log_likelihood(data.test) == pytest.approx(np.median([*best.scores.values()]))
    assert any("worse than independent" in warning for warning in result.warnings)
    assert "&lt;mine&gt;" in result._repr_html_() and "<mine>" not in result._repr_html_()
    assert repr(result).startswith("pcd wins") and result.quality["<mine>"].mean_error > 0.4


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"samplers": "pcd"}, "must be a list"),
        ({"samplers": ["cd", "cd"]}, "twice"),
        ({"samplers": [rbmjax.Gibbs()]}, "Wrap a kernel"),
        ({"seconds": 1, "work": 1}, "one budget"),
        ({"seeds": "many"}, "'auto'"),
        ({"work": 1}, "too small"),
    ],
)
def test_bad_comparisons_are_refused(arguments, words):
    with pytest.raises(rbmjax.InputError, match=words):
        rbmjax.compare(random_bits(0, 20, 5), **{"samplers": ["cd"], "hidden": 2} | arguments)


def test_work_counts_the_positive_phase_and_the_scan_of_hmc():
    rbm, marginals = random_rbm(0, 784, 64), np.full(784, 0.5)
    pcd, hmc = (rbmjax.Persistent(kernel, chains=50) for kernel in (rbmjax.Gibbs(), rbmjax.WallCrossingHMC()))
    with rbmjax.backend("jax"):
        work = [rbmjax.Trainer(sampler, marginals).work(rbm) for sampler in (pcd, hmc)]
    assert work[0] > 2 * pcd.sweeps(rbm, 100) and 4 < work[1] / work[0] < 8
    coupled = rbmjax.Trainer(rbmjax.UnbiasedContrastive(), marginals)
    assert coupled.work(rbm, {"coupled_steps": 2}) < coupled.work(rbm) / 5


def test_each_figure_of_quality_sees_its_fault():
    data = rbmjax.data.clusters(rows=3000)
    train, held_out, fresh = data.train[:300], data.train[300:600], data.train[600:]
    yardstick = Yardstick(train, held_out)
    good, real = yardstick.of(fresh), yardstick.of_held_out()
    assert abs(good.adversarial_accuracy - 0.5) < 0.06 and abs(good.memorisation) < 0.06 and good.cluster_error < 0.2
    copies = yardstick.of(train)
    assert copies.memorisation > 0.3 and copies.nearest_distance == 0 < real.nearest_distance
    crowded = yardstick.of(fresh[data.modes.nearest(fresh) == 0])
    assert crowded.cluster_error > 0.3 and crowded.component_error > 3 * good.component_error
    assert crowded.accuracy_on_real > 0.65 and crowded.mean_error > 3 * good.mean_error
    independent = yardstick.of(yardstick.independent_rows())
    assert independent.correlation_error > 3 * good.correlation_error and independent.adversarial_accuracy > 0.8
