import jax
import numpy as np
import pytest

from rbmjax.kernels.proposal import Proposal
from rbmjax.units.two_valued import binary_digits
from tests.oracle import index_of, standard_errors_off

KEY = jax.random.key(0)


def rough_proposal(bits):
    generator = np.random.default_rng(0)
    return jax.tree.map(lambda x: x + 0.3 * generator.normal(size=x.shape).astype("f"), Proposal.uniform(KEY, bits, 3))


def test_a_proposal_is_normalized_and_draws_what_it_says():
    proposal, states = rough_proposal(6), np.asarray(binary_digits(np.arange(64), 6))
    p = np.zeros(64)
    p[index_of(states.astype(int))] = np.exp(proposal.log_probability(states))
    assert p.sum() == pytest.approx(1, abs=1e-5)
    assert standard_errors_off(index_of(np.asarray(proposal.sample(KEY, 50_000), int)), p / p.sum()) < 4.5
