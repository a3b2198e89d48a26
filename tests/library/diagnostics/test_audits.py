import jax.numpy as jnp
import numpy as np
import pytest

import rbmjax
from rbmjax.diagnostics.correctness import _compare
from rbmjax.diagnostics.small_models import cell_probabilities, small_models
from tests import faults
from tests.faults import DoesNothing, SwapsOnScaledFreeEnergy, TooHot
from tests.helpers import KERNELS, thorough_except

# The oracle's tests cover every kernel too.
QUICK = ("gibbs", "flip", "hmc", "jump")


@pytest.mark.parametrize("name", thorough_except(QUICK, KERNELS))
@pytest.mark.thorough
def test_every_shipped_kernel_passes(name):
    assert rbmjax.audit_correctness(KERNELS[name], chains=2000).passed


@pytest.mark.parametrize(
    ("kernel", "verdict"),
    [
        (TooHot(), "wrong distribution"),
        pytest.param(SwapsOnScaledFreeEnergy(), "wrong distribution", marks=pytest.mark.thorough),
        (DoesNothing(), "mixes too slowly"),
        (faults.JumpsWithoutTheProposalRatio(), "wrong distribution"),
        (faults.LangevinWithoutTheReturnRatio(), "wrong distribution"),
        (faults.SwapsWithoutTheCheckpoint(), "wrong distribution"),
    ],
    ids=["temperature", "beta times F", "idle", "jump", "langevin", "reservoir"],
)
def test_planted_faults_get_their_own_verdicts(kernel, verdict):
    audit = rbmjax.audit_correctness(kernel, chains=4000)
    assert (audit.passed, audit.verdict) == (False, verdict)


def test_p_values_of_exact_draws_are_uniform():
    generator, p = np.random.default_rng(0), cell_probabilities(small_models()["strong"])
    p_values = np.array([_compare(generator.choice(64, 2000, p=p), p)[0] for _ in range(2000)])
    for level in (0.01, 0.1, 0.5):
        assert abs((p_values < level).mean() - level) < 4 * np.sqrt(level * (1 - level) / 2000)


def test_the_gradient_audit_tells_biased_from_unbiased():
    short, longer = rbmjax.audit_gradient(rbmjax.Contrastive(), ks=(1, 5), estimates=20)
    assert short.biased and short.bias > longer.bias + 5 * short.bias_resolution
    (few,), (many,) = (rbmjax.audit_gradient(rbmjax.Persistent(chains=chains), ks=(3,)) for chains in (10, 40))
    assert not few.biased and few.variance / many.variance == pytest.approx(4, rel=0.25)
    (exact,) = rbmjax.audit_gradient(rbmjax.Exact())
    assert not exact.biased and exact.variance < 1e-10


def test_the_autocorrelation_time_of_a_two_state_chain():
    # With one unit a side, v is kept with a known probability.
    rbm, keep = rbmjax.RBM(jnp.array([[6.0]]), jnp.array([-3.0]), jnp.array([-3.0])), 1 / (1 + np.exp(-3))
    correlation = (2 * keep - 1) ** 2
    audit = rbmjax.audit_mixing(rbmjax.Gibbs(), rbm)
    assert audit.mixed
    assert audit.autocorrelation_time == pytest.approx((1 + correlation) / (1 - correlation), rel=0.12)
    assert audit.effective_samples_per_sweep == pytest.approx(1 / audit.autocorrelation_time)


def test_chains_that_keep_to_their_modes_have_not_mixed():
    two_modes = rbmjax.RBM(jnp.full((10, 10), 2.0), jnp.full(10, -10.0), jnp.full(10, -10.0))
    assert rbmjax.audit_mixing(rbmjax.Gibbs(), two_modes, steps=1000).r_hat > 1.5
    assert not rbmjax.audit_mixing(DoesNothing(), two_modes, steps=100).mixed
    assert rbmjax.audit_mixing(rbmjax.Tempering(), two_modes, steps=8000, marginals=[0.5] * 10).mixed
