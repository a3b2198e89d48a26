import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import scipy.sparse

import rbmjax
from rbmjax._core.rows import column_means
from rbmjax.training.batches import Cursor, next_batch
from tests.helpers import random_bits, random_rbm, same_model
from tests.oracle import Oracle, index_of, states

ROWS = random_bits(0, 30, 5)


def log_likelihood(W, b, c):
    """Written from the energy alone, for autodiff."""
    v, h = states(len(b)), states(len(c))
    minus_energy = (v @ b)[:, None] + h @ c + (v[:, :, None, None] * W[:, None] * h).sum((1, 3))
    return jax.nn.logsumexp(minus_energy, 1)[index_of(ROWS)].mean() - jax.nn.logsumexp(minus_energy)


def one_exact_step(rbm, **options):
    return rbmjax.train(ROWS, sampler=rbmjax.Exact(), init_from=rbm, batch=len(ROWS), updates=1, **options)


@pytest.mark.parametrize("decay", [0, 0.1])
def test_the_gradient_matches_autodiff_of_the_exact_likelihood(decay):
    rbm = random_rbm(0, scale=2)
    stepped = one_exact_step(rbm, optimizer=rbmjax.SGD(1.0, "constant", decay), centering=False)
    expected = jax.grad(lambda m: log_likelihood(m.W, m.b, m.c) - decay * (m.W**2).sum() / 2)(rbm)
    chex.assert_trees_all_close(jax.tree.map(jnp.subtract, stepped, rbm), expected, atol=2e-5)


def test_a_centered_step_is_a_gradient_step_of_the_centered_model():
    rbm, mu = random_rbm(0), column_means(ROWS)
    lam = 0.5 + 0.01 * (rbm.hidden_given(ROWS).mean(0) - 0.5)

    def uncenter(W, b, c):
        return W, b - (W * lam).sum(1), c - (mu[:, None] * W).sum(0)

    centered = (rbm.W, rbm.b + (rbm.W * lam).sum(1), rbm.c + (mu[:, None] * rbm.W).sum(0))
    gradient = jax.grad(lambda p: log_likelihood(*uncenter(*p)))(centered)
    expected = rbmjax.RBM(*uncenter(*jax.tree.map(jnp.add, centered, gradient)))
    chex.assert_trees_all_close(one_exact_step(rbm, optimizer=rbmjax.SGD(1.0, "constant")), expected, atol=2e-5)


@pytest.mark.parametrize(
    ("recipe", "own"),
    [
        (rbmjax.Adam(0.01), optax.adam(optax.cosine_decay_schedule(0.01, 20))),
        (rbmjax.SGD(0.1, "linear"), optax.sgd(optax.linear_schedule(0.1, 0, 20))),
    ],
)
def test_recipes_agree_with_plain_optax(recipe, own):
    models = [
        rbmjax.train(ROWS, 3, sampler=rbmjax.Exact(), optimizer=optimizer, updates=20) for optimizer in (recipe, own)
    ]
    chex.assert_trees_all_close(*models, atol=1e-4)


def test_one_trace_serves_a_training_and_sweeps_over_floats_and_seeds():
    chex.clear_trace_counter()

    class Counted(rbmjax.FastWeights):
        @chex.assert_max_traces(n=1)
        def estimate(self, *arguments):
            return super().estimate(*arguments)

    first = rbmjax.train(ROWS, 3, sampler=Counted(), optimizer=rbmjax.Adam(), updates=300)
    second = rbmjax.train(
        ROWS, 3, sampler=Counted(rate=1), optimizer=rbmjax.Adam(0.1, weight_decay=1e-3), updates=70, seed=1
    )
    assert not same_model(first, second)
    assert same_model(first, rbmjax.train(ROWS, 3, sampler=Counted(), optimizer=rbmjax.Adam(), updates=300))


@pytest.mark.parametrize(("rows", "batch"), [(1401, 100), (1400, 100), (7, 100), (1, 3), (64, 1)])
def test_every_epoch_holds_every_row_once_in_a_new_order(rows, batch):
    def take(cursor, _):
        numbers, cursor = next_batch(jax.random.key(0), cursor, rows, batch)
        return cursor, numbers

    stream = np.asarray(jax.lax.scan(take, Cursor.start(), length=3 * rows // batch + 1)[1]).ravel()
    epochs = stream[: 3 * rows].reshape(3, rows)
    assert (np.sort(epochs) == np.arange(rows)).all()
    if rows > 1000:
        correlations = np.corrcoef([np.arange(rows), *epochs, np.roll(epochs[0], 1)])
        assert np.abs(np.triu(correlations, 1)).max() < 4.5 / np.sqrt(rows)


@pytest.mark.thorough
def test_a_ragged_last_batch_trains_as_well():
    truth = random_rbm(0, 6, 3, scale=2)
    rows = Oracle(truth).v[np.random.default_rng(0).choice(64, 1401, p=Oracle(truth).p_visible)]
    even, ragged = (Oracle(rbmjax.train(data, 4, updates=5000)).log_likelihood(rows) for data in (rows[:1400], rows))
    assert ragged == pytest.approx(even, abs=0.02)
    assert ragged > Oracle(truth).log_likelihood(rows) - 0.1


def test_duplicates_are_kept():
    rows = np.array([[1, 1, 0, 0]] * 90 + [[0, 0, 1, 1]] * 10)
    p = Oracle(rbmjax.train(rows, 4, sampler=rbmjax.Persistent(rbmjax.Tempering()), updates=5000)).p_visible
    assert p[index_of(rows[[0, -1]])] == pytest.approx([0.9, 0.1], abs=0.03)


@pytest.mark.thorough
def test_constant_columns_stay_finite():
    rows = np.column_stack([ROWS, np.zeros(30), np.ones(30)])
    result = rbmjax.evaluate(rbmjax.train(rows, 3, updates=2000), rows)
    assert -5 * np.log(2) < result.log_likelihood < 0


@pytest.mark.thorough
def test_wide_sparse_rows_do_not_saturate_the_hidden_units():
    rows = rbmjax.data.from_array(scipy.sparse.csr_array(random_bits(0, 200, 2000, 0.005)))
    activity = np.asarray(rbmjax.train(rows, 8, updates=500, optimizer=rbmjax.Adam()).hidden_given(rows))
    assert (activity.std(0) > 0.01).sum() >= 4


def test_divergence_names_its_update():
    class Poisoned(rbmjax.Contrastive):
        def estimate(self, key, rbm, state, phase):
            moments, state, info = super().estimate(key, rbm, state, phase)
            return moments.replace(c=jnp.where(phase.update == 36, jnp.nan, moments.c)), state, info

    with pytest.raises(rbmjax.DivergedError, match="update 37"):
        rbmjax.train(ROWS, 3, sampler=Poisoned(), updates=500)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ([[0, 3.5], [7, 1]], {}, "from 0 to 7"),
        ([[0, np.nan]], {}, "Column '2' has no known cell"),
        ([0, 1], {}, "rows, columns"),
        (ROWS, {"hidden": 0}, "hidden=0 is not valid"),
        (ROWS, {"hidden": 2 * 10**9}, "GB of memory"),
        (ROWS, {"sampler": rbmjax.Persistent(chains=2 * 10**9), "hidden": 1000}, "GB of memory"),
        (ROWS, {"devices": 999}, "devices=999, but JAX sees"),
        (ROWS, {"sampler": rbmjax.Gibbs()}, "Wrap a kernel"),
    ],
)
def test_bad_arguments_are_named(data, options, words):
    with pytest.raises(rbmjax.InputError, match=words):
        rbmjax.train(data, **options)
