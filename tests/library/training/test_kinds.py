"""Training with other units than bits, with row weights and with sparse penalties."""

import jax
import numpy as np
import pytest
from scipy.stats import multivariate_normal

import rbmjax
from rbmjax.diagnostics.small_models import random_model
from rbmjax.samplers.names import SAMPLERS
from rbmjax.training.batches import Cursor, Lottery
from rbmjax.units.kinds import PAIRS
from tests.helpers import random_bits, random_rbm
from tests.library.units.test_kinds import marked

SOME_PAIRS = [("categorical", "drelu"), ("gaussian", "spin"), ("spin", "relu"), ("categorical", "binary")]
FITTING = [(*pair, name) for pair in SOME_PAIRS for name in SAMPLERS if SAMPLERS[name].supports(random_model(*pair, 1))]


@pytest.mark.filterwarnings("ignore::rbmjax.TrainingWarning")
@pytest.mark.parametrize(("visible", "hidden", "sampler"), marked(FITTING, [("categorical", "drelu", "pcd")]))
@pytest.mark.thorough
def test_each_sampler_learns_most_of_what_a_model_knows(visible, hidden, sampler):
    truth = random_model(visible, hidden, 1.0)
    if hidden == "relu":  # Its mean would pin the spins, and leave nothing to learn.
        noise = 2.0 * random_bits(0, 1000, truth.visible) - 1
        truth = truth.replace(b=-truth.W @ truth.hidden_given(noise).mean(0))
    rows = rbmjax.sample(truth, chains=4000)
    options = {"sampler": sampler, "optimizer": rbmjax.Adam(0.02), "updates": 1000, "every": 1000, "score": True}
    fit = rbmjax.fit(rows, 5, visible_units=visible, hidden_units=hidden, **options)
    best = rbmjax.evaluate(truth, rows).log_likelihood
    start = rbmjax.initial_rbm(
        jax.random.key(0), fit.rbm.visible_units.feature_means(rows), 1, 0.0, visible_units=fit.rbm.visible_units
    )
    independent = rbmjax.evaluate(start, rows).log_likelihood
    assert best - independent > 0.01
    assert best + 0.03 > fit.scores.log_likelihoods["train"] > best - 0.25 * (best - independent)


def test_a_density_is_in_the_units_of_the_table():
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(2000, 2)) * 0.2 + generator.integers(2, size=(2000, 2))
    scaled = rows * [1024, 1 / 64]  # Powers of two, so that both trainings round alike.
    fits = [
        rbmjax.fit(
            own, 4, visible_units="gaussian", sampler="exact", updates=4000, every=4000, optimizer=rbmjax.Adam(0.05)
        )
        for own in (rows, scaled)
    ]
    scores = [rbmjax.log_probability(fit.rbm, own).mean() for fit, own in zip(fits, (rows, scaled), strict=True)]
    assert scores[1] == pytest.approx(scores[0] - np.log(16), abs=1e-3)
    assert scores[0] > multivariate_normal(rows.mean(0), np.cov(rows.T)).logpdf(rows).mean() + 0.3
    np.testing.assert_allclose(rbmjax.sample(fits[1].rbm, chains=4000).std(0), scaled.std(0), rtol=0.05)


def test_batches_follow_the_weights():
    weights = np.array([0, 3, 0, 1, 4, 0])
    numbers, _ = Lottery.of(weights).batch(jax.random.key(0), Cursor.start(), 6, 80_000)
    counts = np.bincount(numbers, minlength=6)
    assert (np.abs(counts - 10_000 * weights) <= 4 * np.sqrt(10_000 * weights)).all()


@pytest.mark.thorough
def test_weights_stand_for_repeated_rows():
    rows, counts = np.unique(random_bits(0, 12, 4), axis=0), np.array([1, 20, 1, 1, 9, 1, 1, 30, 1, 1, 1, 1])
    counts, options = counts[: len(rows)], {"sampler": "exact", "updates": 1500, "every": 1500, "score": True}
    weighted = rbmjax.fit(rows, 3, row_weights=counts, **options).scores.log_likelihoods["train"]
    assert weighted == pytest.approx(
        rbmjax.fit(rows.repeat(counts, 0), 3, **options).scores.log_likelihoods["train"], abs=0.05
    )


def test_the_penalties_are_the_gradients_of_their_formulas():
    rbm, optimizer = random_rbm(0), rbmjax.SGD(1.0, "constant", l1=0.3, l1_squared=0.7, penalty_ramp=0).build(10)
    step, _ = optimizer.update(jax.tree.map(np.zeros_like, rbm), optimizer.init(rbm), rbm)
    expected = jax.grad(lambda W: 0.3 * abs(W).sum() + 0.7 / (2 * 5) * (abs(W).sum(0) ** 2).sum())(rbm.W)
    np.testing.assert_allclose(-step.W, expected, rtol=1e-5)
    assert not step.b.any()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"visible_units": "gaussian", "hidden_units": "relu"}, "cannot be normalised"),
        ({"hidden_units": "relu", "sampler": "hmc"}, "not defined for binary visible and relu hidden.*are: gibbs, cd"),
        ({"hidden_units": "softmax"}, "must be one of binary, spin"),
        ({"row_weights": [1, 2]}, "one number for each of 9 rows"),
    ],
)
def test_what_cannot_work_is_refused(options, words):
    with pytest.raises(rbmjax.InputError, match=words):
        rbmjax.fit(random_bits(0, 9, 3), 2, **options)


@pytest.mark.parametrize(("visible", "hidden"), PAIRS)
def test_every_pair_is_stored_whole(tmp_path, visible, hidden):
    rbm = random_model(visible, hidden, 1.0)
    rbmjax.save_model(tmp_path / "m.npz", rbmjax.SavedModel(rbm, ladder=(rbm, rbm)))
    loaded = rbmjax.load_model(tmp_path / "m.npz")
    assert all(jax.tree.all(jax.tree.map(np.array_equal, rbm, own)) for own in (loaded.rbm, *loaded.ladder))
    assert np.load(tmp_path / "m.npz")["format_version"] == 3
