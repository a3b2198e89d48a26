"""Every kernel in conf/sampler/, against the float64 oracle."""

from functools import partial
from itertools import product

import jax.numpy as jnp
import numpy as np
import pytest

import rbmjax
from rbmjax.samplers.fused import has_native_steps
from tests.faults import DoesNothing, SwapsOnScaledFreeEnergy, TooHot
from tests.helpers import KERNELS, random_rbm
from tests.oracle import Oracle, index_of, standard_errors_off

TOLERANCE = 4.5  # standard errors
MODELS = [random_rbm(seed, 4, 3, scale=3.0) for seed in (0, 1)]
# Its hidden units are free when v is off and pinned when v is on, which is where β·F(v) goes wrong.
ENTROPIC = rbmjax.RBM(jnp.full((4, 8), 1.5), jnp.full(4, 2 * np.log(2) - 12), jnp.zeros(8))
VARIANTS = {
    "pt, plain and uneven": rbmjax.Tempering(rungs=3, toward="uniform", beta_min=0.2, spacing=2.0),
    "pt around flip": rbmjax.Tempering(rbmjax.Flip(), rungs=3),
    "pt around hmc": rbmjax.Tempering(rbmjax.WallCrossingHMC(), rungs=2, beta_min=0.4),
}


def worst_error(kernel):
    errors = []
    for rbm in [*MODELS, ENTROPIC]:
        rows = rbmjax.sample(rbm, kernel, chains=4000, steps=200, marginals=np.linspace(0.2, 0.7, 4))
        errors.append(standard_errors_off(index_of(rows), Oracle(rbm).p_visible))
    return max(errors)


# The others differ between the backends in a product alone, and their audits run on the default one.
NATIVE = [name for name, kernel in (KERNELS | VARIANTS).items() if has_native_steps(kernel)]


@pytest.mark.parametrize(("name", "backend"), [*product(KERNELS | VARIANTS, ["jax"]), *product(NATIVE, ["auto"])])
def test_chains_from_noise_reach_the_enumerated_distribution(name, backend):
    with rbmjax.backend(backend):
        assert worst_error((KERNELS | VARIANTS)[name]) < TOLERANCE


@pytest.mark.parametrize(
    "kernel", [DoesNothing(), TooHot(), SwapsOnScaledFreeEnergy(rungs=4)], ids=lambda k: type(k).__name__
)
def test_the_same_check_rejects_a_wrong_kernel(kernel):
    assert worst_error(kernel) > 2 * TOLERANCE


def test_with_no_barriers_a_ladder_makes_one_round_trip_in_two_steps():
    flat = rbmjax.RBM(jnp.zeros((3, 2)), jnp.zeros(3), jnp.zeros(2))
    info = rbmjax.audit_mixing(rbmjax.Tempering(rungs=4), flat, chains=2, steps=400, marginals=[0.5] * 3).info
    assert info["swap_rate"] == [1, 1, 1]
    assert info["round_trips"] == 0.5


@pytest.mark.thorough
def test_leapfrog_adapts_to_its_target_acceptance():
    audit = partial(rbmjax.audit_mixing, rbm=random_rbm(0, 30, 12, 1.5), chains=16, steps=600)
    for target in (0.4, 0.8):
        assert audit(rbmjax.LeapfrogHMC(target_acceptance=target)).info["acceptance"] == pytest.approx(target, abs=0.06)


def test_sampling_in_blocks_gives_independent_rows(monkeypatch):
    monkeypatch.setattr("rbmjax.generation._BLOCK_CELLS", 500)
    rows = rbmjax.sample(random_rbm(0, 60, 2, 0.1), chains=29, steps=3)
    assert rows.shape == (29, 60) and rows.dtype == np.uint8
    assert len(np.unique(rows, axis=0)) == 29


@pytest.mark.parametrize("local", [rbmjax.Gibbs(), rbmjax.Flip()], ids=["gibbs", "flip"])
def test_jumps_weigh_two_modes_that_trap_gibbs(local):
    # Noise falls into the light mode far more often than into the heavy one.
    rbm = rbmjax.RBM(jnp.full((40, 8), 2.0), jnp.full(40, -6.0), jnp.full(8, -49.9))
    exact = (rbmjax.sample(rbm, chains=20_000).mean(1) > 0.5).mean()
    jumped, trapped = (
        (rbmjax.sample(rbm, k, chains=1000, steps=400).mean(1) > 0.5).mean() for k in (rbmjax.Jump(local), local)
    )
    assert 0.5 < exact < 0.9 and jumped == pytest.approx(exact, abs=4.5 * np.sqrt(0.25 / 1000))
    assert trapped < 0.1
