"""Every allowed pair of layers against the float64 oracle."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

import rbmjax
from rbmjax.diagnostics.small_models import random_model
from rbmjax.likelihood.proxies import log_z_bound
from rbmjax.model import in_zero_sum_gauge
from rbmjax.samplers.exact import exact_moments
from rbmjax.samplers.names import SAMPLERS
from rbmjax.training.hidden_scale import toward_unit_variance
from rbmjax.units import half_gaussian
from rbmjax.units.categorical import Categorical
from rbmjax.units.kinds import PAIRS
from tests import faults
from tests.oracle import standard_errors_off
from tests.unit_oracle import UnitOracle, flat

# Every kind of layer once or more. The other pairs run with `-m thorough`.
USUAL = [("categorical", "drelu"), ("gaussian", "spin"), ("spin", "relu"), ("binary", "gaussian")]
KERNELS = {name: sampler.markov_kernel for name, sampler in SAMPLERS.items() if sampler.markov_kernel and name != "pcd"}


def marked(cases, usual):
    return [pytest.param(*case, marks=[] if case in usual else pytest.mark.thorough) for case in cases]


@pytest.mark.parametrize(("visible", "hidden"), marked(PAIRS, [*USUAL, ("categorical", "binary")]))
def test_probabilities_and_gradients_match_the_oracle(visible, hidden):
    rbm = random_model(visible, hidden, 0.8)
    oracle, rows = UnitOracle(rbm), rbmjax.sample(rbm, chains=20)
    score = rbmjax.evaluate(rbm, rows)
    assert score.log_z_method == "exact" and score.log_z == pytest.approx(oracle.log_z(), abs=2e-5)
    np.testing.assert_allclose(-rbm.free_energy(rows), oracle.log_weights(rows), atol=5e-5)

    positive = oracle.gradient(lambda parameters: oracle.log_weights(rows, parameters).mean())
    np.testing.assert_allclose(flat(jax.jit(rbmjax.RBM.moments)(rbm, rows)), positive, atol=5e-5, rtol=1e-5)
    np.testing.assert_allclose(flat(jax.jit(exact_moments)(rbm)), oracle.gradient(oracle.log_z), atol=5e-5, rtol=1e-5)
    assert score.log_z - 1.5 < log_z_bound(rbm, rbm.visible_units.states(rows)) <= score.log_z + 1e-4

    if visible == "gaussian":  # In the units of the rows.
        units, axis = rbm.visible_units, np.linspace(-10, 10, 61)
        grid = units.centre + units.scale * np.array(list(itertools.product(axis, repeat=3)))
        total = np.exp(-rbm.free_energy(grid) - score.log_z).sum() * np.prod(units.scale) * (axis[1] - axis[0]) ** 3
    else:
        total = np.exp(-rbm.free_energy(oracle.all_rows()) - score.log_z).sum()
    assert total == pytest.approx(1, abs=2e-5)


AUDITS = [(*pair, name) for pair in PAIRS[1:] for name in KERNELS if KERNELS[name].supports(random_model(*pair, 1))]
USUAL_AUDITS = [
    ("categorical", "drelu", "gibbs"),
    ("categorical", "spin", "hmc"),
    ("gaussian", "spin", "jump"),
    ("spin", "relu", "langevin"),
]
# These cross between one model's modes too rarely for the default number of steps.
LONGER_AUDITS = {("spin", "gaussian", "langevin"): 16_384, ("spin", "gaussian", "ptt_reservoir"): 65_536}


@pytest.mark.parametrize(("visible", "hidden", "name"), marked(AUDITS, USUAL_AUDITS))
@pytest.mark.thorough
def test_each_kernel_that_supports_a_pair_passes_the_audit(visible, hidden, name):
    options = {"chains": 8000, "max_steps": LONGER_AUDITS.get((visible, hidden, name), 4096)}
    audit = rbmjax.audit_correctness(KERNELS[name], visible_units=visible, hidden_units=hidden, **options)
    assert audit.verdict == "passed"


@pytest.mark.parametrize(("visible", "hidden"), marked(PAIRS[1:], USUAL[:2]))
def test_a_kernel_that_is_a_tenth_too_hot_fails(visible, hidden):
    audit = rbmjax.audit_correctness(faults.TooHot(), visible_units=visible, hidden_units=hidden, max_steps=16)
    assert audit.verdict == "wrong distribution"


@pytest.mark.parametrize("backend", ["auto", "jax"])
def test_gibbs_chains_of_categorical_sites_follow_the_oracle(backend):
    rbm = random_model("categorical", "relu", 0.8)
    oracle = UnitOracle(rbm)
    with rbmjax.backend(backend):
        rows = rbmjax.sample(rbm, chains=20_001, steps=60)
    numbers = (rows[:, None] == oracle.all_rows()).all(-1).argmax(1)
    assert standard_errors_off(numbers, np.exp(oracle.log_probability(oracle.all_rows()))) < 4


@pytest.mark.parametrize("sizes", [(2,), (21,) * 53, (1, 40, 3, 17), (2,) * 300])
def test_native_sites_agree_with_jax(sizes):
    units = Categorical(tuple(tuple(range(size)) for size in sizes))
    field, key = 30 * jax.random.normal(jax.random.key(0), (3, 37, sum(sizes))) ** 3 / 100, jax.random.key(1)
    both = jax.jit(lambda field: jax.vmap(lambda x: (units.sample(key, x), units.log_partition(x)))(field))
    with rbmjax.backend("jax"):
        states, sums = both(field)
    assert (both(field)[0] != states).mean() < 1e-4
    np.testing.assert_allclose(both(field)[1], sums, rtol=1e-5, atol=1e-5)


def test_half_gaussians_hold_in_the_far_tails():
    a = np.array([-1e4, -300, -30, -9.1, -8.9, -5, -3.1, -2.9, -1, 0, 2, 8, 100], np.float32)
    exact = stats.truncnorm(-a.astype(float), np.inf, loc=a.astype(float))
    mills = np.log(np.sqrt(np.pi / 2) * special.erfcx(-a[:-1].astype(float) / np.sqrt(2)))
    np.testing.assert_allclose(half_gaussian.log_mass(a[:-1]), mills, rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(half_gaussian.mean(a), a + np.exp(-np.append(mills, np.inf)), rtol=1e-4)
    for share in (1e-6, 0.1, 0.5, 0.99):
        np.testing.assert_allclose(half_gaussian.quantile(a[1:], share), exact.isf(share)[1:], rtol=1e-3)


@pytest.mark.parametrize(
    ("visible", "hidden", "method"),
    marked(
        [(*pair, method) for pair in PAIRS[1:] for method in ("ais", "adaptive")],
        [("categorical", "drelu", "adaptive"), ("gaussian", "spin", "ais")],
    ),
)
def test_estimates_of_log_z_hit_the_oracle(visible, hidden, method):
    rbm = random_model(visible, hidden, 0.8, hidden=7 if hidden == "relu" else 4)
    found = rbmjax.evaluate(rbm, method=method, chains=128)
    assert found.reliable and abs(found.log_z - UnitOracle(rbm).log_z()) < 4 * found.log_z_error + 1e-4 < 0.2


@pytest.mark.parametrize("hidden", ["gaussian", "relu", "drelu"])
def test_rescaling_and_the_gauge_change_no_probability(hidden):
    rbm = random_model("categorical", hidden, 0.8)
    rows = UnitOracle(rbm).all_rows()
    moved = jax.lax.fori_loop(0, 300, lambda _, x: toward_unit_variance(x, x.moments(jnp.asarray(rows))), rbm)
    moved = in_zero_sum_gauge(moved)
    np.testing.assert_allclose(
        UnitOracle(moved).log_probability(rows), UnitOracle(rbm).log_probability(rows), atol=2e-3
    )
    h = moved.sample_hidden(jax.random.key(0), np.tile(rows, (1000, 1)))
    np.testing.assert_allclose(h.var(0), 1, atol=0.05)
    np.testing.assert_allclose(moved.W[:3].sum(0), 0, atol=1e-5)


@pytest.mark.parametrize(("visible", "hidden"), [("categorical", "drelu"), ("spin", "relu")])
def test_the_pseudo_likelihood_matches_the_oracle(visible, hidden):
    oracle = UnitOracle(rbm := random_model(visible, hidden, 0.8))
    rows = oracle.all_rows()
    p, differ = np.exp(oracle.log_probability(rows)), rows[:, None] != rows
    expected = sum(np.log(p / ((differ.sum(-1) == differ[..., site]) @ p)) for site in range(rows.shape[1]))
    assert rbmjax.pseudo_log_likelihood(rbm, rows) == pytest.approx(expected.mean(), abs=1e-4)
