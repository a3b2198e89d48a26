import numpy as np
import pytest

import rbmjax
from tests.helpers import joined, random_rbm, with_needle
from tests.oracle import Oracle, index_of, standard_errors_off

BLOCKS = [random_rbm(block, 12, 8, scale=1.5) for block in range(3)]
LOG_Z = sum(Oracle(block).log_z for block in BLOCKS)
# A third of the probability lies in one row, which Gibbs chains from noise never reach.
NEEDLED, NEEDLE = with_needle(joined(*BLOCKS), 1 / 3, LOG_Z)


def needle_share(rows):
    return (rows == NEEDLE).all(1).mean()


def test_the_bare_call_is_exact_on_a_small_model():
    rbm = random_rbm(0, 7, 5, scale=4)
    assert standard_errors_off(index_of(rbmjax.sample(rbm, chains=30_000)), Oracle(rbm).p_visible) < 4.5
    assert standard_errors_off(index_of(rbmjax.sample(rbm, chains=30_000, steps=20)), Oracle(rbm).p_visible) > 10


def test_the_bare_call_weighs_modes_that_chains_miss():
    rows = rbmjax.sample(NEEDLED, chains=3000)
    assert rows.shape == (3000, 36) and rows.dtype == np.uint8
    assert needle_share(rows) == pytest.approx(1 / 3, abs=4 * np.sqrt(1.5 * 2 / 9 / 3000))
    others, p = rows[(rows != NEEDLE).any(1), :12], Oracle(BLOCKS[0]).p_visible
    states = (np.arange(4096)[:, None] >> np.arange(12)) & 1
    assert np.abs(others.mean(0) - p[index_of(states)] @ states).max() < 4.5 * np.sqrt(1.5 / 4 / len(others))


@pytest.mark.parametrize(("start", "share"), [("auto", 0), ("noise", 0), ("data", 1), ("equilibrium", 1 / 3)])
def test_start_chooses_where_a_kernel_begins(start, share):
    rows = rbmjax.sample(NEEDLED, rbmjax.Gibbs(), chains=512, steps=5, start=start, data=NEEDLE[None])
    assert needle_share(rows) == pytest.approx(share, abs=0.09)


def test_unreliable_draws_come_with_a_warning():
    with pytest.warns(UserWarning, match="may not follow the model.*Raise max_steps"):
        assert len(rbmjax.sample(NEEDLED.replace(kept_log_z=None), max_steps=3)) == 100


@pytest.mark.parametrize(("start", "words"), [("data", "needs rows"), ("hot", "auto, noise, data or equilibrium")])
def test_a_bad_start_is_refused(start, words):
    with pytest.raises(rbmjax.InputError, match=words):
        rbmjax.sample(BLOCKS[0], start=start)


@pytest.mark.thorough
def test_chains_that_agree_in_one_mode_fail_the_mixing_audit():
    easy = joined(*(random_rbm(block, 12, 8, scale=0.5) for block in range(3)))
    assert rbmjax.audit_mixing(rbmjax.Gibbs(), easy, steps=1000).mixed
    hidden_mode, _ = with_needle(easy, 0.1, rbmjax.evaluate(easy).log_z)
    audit = rbmjax.audit_mixing(rbmjax.Gibbs(), hidden_mode, steps=1000)
    assert audit.r_hat < 1.01 and not audit.mixed
    assert audit.matches_model is False and audit.mismatch == pytest.approx(0.1, abs=0.04)
    assert rbmjax.audit_mixing(rbmjax.Gibbs(), hidden_mode, steps=1000, draws=[]).matches_model is None
