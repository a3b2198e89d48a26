"""The natural step, and the penalty that is set from the data."""

import jax
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from scipy.special import expit, softmax
from scipy.stats import entropy

import rbmjax
from rbmjax.training.penalty import auto_penalty
from rbmjax.training.whitening import RANK, Whitener
from tests.helpers import random_bits, random_rbm
from tests.oracle import Oracle, states

ROWS = random_bits(0, 200, 3)[:, [0, 0, 1, 1, 2]] ^ random_bits(1, 200, 5, 0.1)
FIRST = random_rbm(0, scale=0.01)


def power(covariance):
    values, vectors = np.linalg.eigh(covariance)
    return vectors * values**-0.75 @ vectors.T


def started(sampler, optimizer, rbm, rows=ROWS):
    trainer = rbmjax.Trainer(sampler, rows.mean(0, np.float32), optimizer, 3000, len(rows))
    return trainer, trainer.init(jax.random.key(0), rbm, rows)


@pytest.mark.parametrize(("shift", "bound"), [(0.3, "size"), (1, "nats")])
def test_the_step_is_the_dense_formula_and_has_the_length_that_it_claims(shift, bound):
    rows = random_bits(0, 200, 2)[:, [0] * 8 + [1] * 2] ^ random_bits(1, 200, 10, 0.1)
    lr, penalty, rbm = 1e-4, 0.05, random_rbm(0, 10, RANK, scale=0.1)
    rbm = rbmjax.RBM(rbm.W + shift, rbm.b - shift * RANK / 2, rbm.c - shift * 5)
    trainer, state = started(
        rbmjax.Exact(), rbmjax.Natural(lr, "constant", l1_squared=penalty, penalty_ramp=0), rbm, rows
    )
    # The model is held still while the running means settle.
    state = trainer.replace(optimizer=trainer.optimizer.replace(lr=1e-14)).advance(state, rows, 4000)
    after = trainer.advance(state, rows, 1)

    W, b, c, v = (np.asarray(x, np.float64) for x in (rbm.W, rbm.b, rbm.c, rows))
    h, every_v = expit(c + v @ W), states(10)
    p, every_h = softmax(every_v @ b + np.logaddexp(0, c + every_v @ W).sum(1)), expit(c + every_v @ W)
    mu, lam = v.mean(0), h.mean(0)
    gradient = (v - mu).T @ (h - lam) / len(v) - (every_v - mu).T * p @ (every_h - lam)
    gradient -= penalty * np.sign(W) * np.abs(W).mean(0)
    visible = power(np.cov(v.T, bias=True) + (0.001 + v.var(0).sum() / len(v)) * np.eye(10))
    hidden = power(np.cov(h.T, bias=True) + 0.1 * np.eye(RANK))
    dW = (np.kron(visible, hidden) @ gradient.ravel()).reshape(W.shape)
    db, dc = visible @ (mu - p @ every_v) - dW @ lam, hidden @ (lam - p @ every_h) - mu @ dW
    direction, spread = np.concatenate([dW.ravel(), db, dc]), (v @ db + (h * (dc + v @ dW)).sum(1)).std()
    scales = {"nats": 30 * lr * np.sqrt(10) / spread, "size": 7 * lr / np.sqrt((direction**2).mean())}
    assert min(scales, key=scales.get) == bound

    step = ravel_pytree(after.rbm)[0] - ravel_pytree(state.rbm)[0]
    assert np.linalg.norm(step - scales[bound] * direction) < 0.02 * np.linalg.norm(step)
    measured = (after.rbm.free_energy(rows) - state.rbm.free_energy(rows)).std()
    assert [measured, after.info_total["step_nats"]] == pytest.approx([scales[bound] * spread] * 2, rel=0.02)


def test_a_wide_layer_is_whitened_along_its_largest_directions_alone():
    generator, size = np.random.default_rng(0), 3 * RANK
    basis = np.linalg.qr(generator.normal(size=(size, size)))[0]
    variances = np.concatenate([1.1 ** np.arange(RANK, 0, -1), np.full(size - RANK, 0.1)])
    rows = np.sqrt(size * variances)[:, None] * basis.T
    rows, x = np.concatenate([rows, -rows]).astype(np.float32), generator.normal(size=(size, size))
    whitener = jax.lax.fori_loop(0, 150, lambda _, old: old.taught(rows, 1.0, 1e-9), Whitener.blank(size))
    expected = power(basis * np.maximum(variances, 1.1) @ basis.T)
    np.testing.assert_allclose(whitener.whitened(x), expected @ x, atol=1e-3)
    np.testing.assert_allclose(whitener.whitened(x, axis=-1), x @ expected, atol=1e-3)


def test_chains_that_lag_shorten_the_step_whatever_the_rate():
    shares, scores = [], []
    for lr in (0.0003, 0.03, 0.3):
        trainer, state = started(rbmjax.Persistent(), rbmjax.Natural(lr), FIRST)
        state = trainer.advance(state, ROWS, 3000)
        shares.append(float(state.info_total["step_share"]) / 3000)
        scores.append(Oracle(state.rbm).log_likelihood(ROWS))
    assert shares[0] > 0.9 and shares[1] < 0.3 and shares[2] < shares[1] / 2
    assert min(scores) > max(scores) - 0.03


def test_a_penalty_that_starts_late_does_not_trap_the_weights():
    def gain(ramp):
        trainer, state = started(rbmjax.Persistent(), rbmjax.Natural(l1=0.03, penalty_ramp=ramp), FIRST)
        state = trainer.advance(state, ROWS, 3000)
        return Oracle(state.rbm).log_likelihood(ROWS) + entropy([ROWS.mean(0), 1 - ROWS.mean(0)]).sum()

    assert gain(0) < 0.01 and gain(0.1) > 0.1


def test_a_value_that_no_row_shows_stays_possible():
    rows = ROWS * np.uint8([1, 1, 1, 1, 0])
    trainer, state = started(rbmjax.Persistent(), rbmjax.Natural(), FIRST, rows)
    trained = Oracle(trainer.advance(state, rows, 3000).rbm)
    assert 0.0003 < trained.p_visible @ trained.v[:, -1] < 0.003


def penalty_of(rows, hidden_units="binary", **options):
    return auto_penalty(rbmjax.data.Dataset(rows, rows, "", **options), hidden_units)


def test_the_penalty_grows_as_rows_and_structure_dwindle():
    rows = rbmjax.data.clusters(rows=2000).train
    noise = np.random.default_rng(0).permuted(rows, axis=0)
    assert penalty_of(rows[:100]) > 10 * penalty_of(rows) > 0
    assert penalty_of(noise[:100]) > 5 * penalty_of(rows[:100])
    assert penalty_of(rows, "spin") == pytest.approx(4 * penalty_of(rows), rel=0.1)
    assert penalty_of(rows, is_whole_distribution=True) == penalty_of(rows[:1]) == 0


def test_the_penalty_counts_rows_by_their_weights():
    rows = rbmjax.data.clusters(rows=2000).train[:400]
    first = np.arange(400) < 100
    assert penalty_of(rows, train_weights=np.full(400, 0.3)) == penalty_of(rows)
    assert penalty_of(rows, train_weights=0.5 * first) == pytest.approx(penalty_of(rows[:100]), rel=0.1)
    assert penalty_of(rows, train_weights=np.full(400, 5)) == pytest.approx(penalty_of(rows) / 5, rel=0.2)
    assert penalty_of(rows.repeat(5, 0)) == pytest.approx(penalty_of(rows), rel=0.1)  # Copies of a record say no more.
