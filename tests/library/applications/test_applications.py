"""Clamped units, softmax units and stacks, against enumeration."""

import itertools

import jax
import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import rbmjax
from rbmjax.likelihood.draws import display_samples
from rbmjax.units.softmax import Entries, Softmax
from tests.faults import TooHot
from tests.helpers import joined, random_bits, random_rbm
from tests.oracle import Oracle, index_of, standard_errors_off, states


class ClampedTooHot(TooHot):
    def step(self, key, rbm, chains):
        return rbmjax.Gibbs.step(self, key, rbm.tempered(0.8, 0 * rbm.b), chains)


@pytest.mark.parametrize(
    "kernel", [rbmjax.Gibbs(), rbmjax.Tempering(rbmjax.Flip(), rungs=3), ClampedTooHot()], ids=["gibbs", "pt", "wrong"]
)
def test_clamped_chains_match_the_enumerated_conditional(kernel):
    rbm, gap = random_rbm(1, scale=2), np.nan
    rows = np.array([[1, gap, 0, gap, gap], [gap, gap, gap, 1, gap], [gap] * 5, [1, 0, 0, 1, 1]])
    result, oracle, errors = (
        rbmjax.inpaint(rbm, rows, kernel=kernel, draws=3000, steps=80, marginals=[0.4] * 5),
        Oracle(rbm),
        [],
    )
    for row, draws, means in zip(rows[:3], result.draws.swapaxes(0, 1), result.probabilities, strict=False):
        fits = ((oracle.v == row) | np.isnan(row)).all(1)
        conditional = oracle.p_visible * fits / (oracle.p_visible @ fits)
        assert fits[index_of(draws)].all()
        errors += [
            standard_errors_off(index_of(draws), conditional),
            np.abs(means - conditional @ oracle.v).max() / np.sqrt(0.25 / 3000),
        ]
    assert (max(errors) < 4.5) == (not isinstance(kernel, ClampedTooHot))
    assert (result.probabilities[3] == rows[3]).all()


def test_softmax_units_match_enumeration_and_a_missing_one_is_absent():
    generator, cases = np.random.default_rng(0), 4000
    W, b, c = generator.normal(size=(4, 3, 2)), generator.normal(size=(4, 3)), generator.normal(size=2)
    # Every case has units 0 and 2, and lacks unit 1. The last group of W is the shared one.
    entries = Entries(np.repeat(np.arange(cases), 2), np.tile([0, 2], cases), cases, 3, 3)
    b[3] = 0
    rbm = rbmjax.RBM(*(jax.numpy.asarray(x) for x in (W.reshape(12, 2), b.ravel(), c)), visible_units=Softmax(entries))
    pairs = list(itertools.product(range(3), repeat=2))
    log_weights = np.array(
        [b[0, i] + b[2, j] + states(2) @ (c + W[0, i] + W[3, i] + W[2, j] + W[3, j]) for i, j in pairs]
    )
    joint = softmax(log_weights)

    key = jax.random.key(0)
    chains, _ = jax.jit(rbmjax.Gibbs().run, static_argnums=3)(
        key, rbm, rbmjax.Gibbs().init(key, rbm, np.zeros((1, 2 * cases))), 60
    )
    assert standard_errors_off(np.asarray(chains.v, int).reshape(cases, 2) @ [3, 1], joint.sum(1)) < 4.5
    expected = np.zeros_like(W)
    for (i, j), h in zip(pairs, joint @ states(2), strict=True):
        for unit, level in ((0, i), (3, i), (2, j), (3, j)):
            expected[unit, level] += h
    moments = np.asarray(jax.jit(rbmjax.RBM.moments)(rbm, chains.v).W).reshape(W.shape)
    assert np.abs(moments - expected).max() < 4.5 / np.sqrt(cases) and not moments[1].any()


@pytest.mark.parametrize("cases", ["users", "items"])
def test_a_saved_recommender_beats_biases_and_serves_a_new_user(cases, tmp_path):
    everything = rbmjax.ratings.generated_ratings()
    is_new = np.isin(everything.users, np.unique(everything.users)[:30])
    train, test = everything.taken(~is_new).split(0.1)
    rbmjax.ratings.save_recommender(
        tmp_path / "m.npz", rbmjax.ratings.train_recommender(train, cases, 16, updates=300, weight_decay=2)
    )
    model = rbmjax.ratings.load_recommender(tmp_path / "m.npz")
    rivals = rbmjax.ratings.baseline_predictions(train, test.users, test.items)
    errors = [
        np.mean((guess - test.values) ** 2) for guess in (*rivals.values(), model.predict(test.users, test.items))
    ]
    assert errors == sorted(errors, reverse=True) and errors[-1] < 0.9 * errors[-2]

    told, asked = everything.taken(is_new).split(0.3)
    misses = []
    for user in np.unique(asked.users):
        own, wanted = told.taken(told.users == user), asked.taken(asked.users == user)
        given = dict(zip(own.items, own.values, strict=True))
        misses += list(model.predict_for(given)[np.searchsorted(model.items, wanted.items)] - wanted.values)
    assert np.mean(np.square(misses)) < 0.9 * errors[-2]
    assert not {item for item, _ in model.top(given, 1000)} & given.keys()

    (private,) = tmp_path.glob("private-ratings-*.npz")
    private.unlink()
    shared, arrays = rbmjax.ratings.load_recommender(tmp_path / "m.npz"), dict(np.load(tmp_path / "m.npz"))
    assert shared.top(given) == model.top(given)
    assert not {size for array in arrays.values() for size in array.shape} & {len(train), 270, 271}  # 270 users
    assert all("user1" not in str(array.tolist()) for array in arrays.values())
    for ask in (lambda: shared.top(train.users[0]), lambda: shared.predict(test.users, test.items)):
        with pytest.raises(rbmjax.InputError, match=private.name):
            ask()


@pytest.mark.thorough
def test_a_stack_too_large_to_enumerate_gives_each_mode_its_weight():
    # Two deep modes, of which the narrow one takes over so late that annealed chains miss its weight.
    modes = rbmjax.RBM(np.full((12, 1), 7.0), np.full(12, -0.5), np.array([-71.3]))
    rest = [random_rbm(seed, 6, 6) for seed in range(4)]
    top = joined(modes, *rest)
    lower = random_rbm(5, 5, top.visible, 0.1)
    lower = lower.replace(W=lower.W.at[:, 12:].set(0).at[0, :12].set(1.0), b=lower.b.at[0].set(-9.0))
    stack = rbmjax.Stack((rbmjax.SavedModel(lower), rbmjax.SavedModel(top, np.full(top.visible, 0.4))))
    below = Oracle(rbmjax.RBM(lower.W[:, :12], lower.b, lower.c[:12]))
    truth = below.joint / below.joint.sum(0) @ Oracle(modes).p_visible
    assert standard_errors_off(index_of(stack.sample(1000, max_steps=4000)), truth) < 4.5
    unweighted = display_samples(top, stack.layers[1].marginals, 1000, 0)
    assert standard_errors_off(unweighted[:, :12].min(1), np.array([1 - (p := Oracle(modes).p_visible[-1]), p])) > 9


def test_a_stack_samples_its_distribution_and_its_bound_is_the_enumerated_one(tmp_path):
    lower, upper = random_rbm(0, 5, 4, 1.5), random_rbm(1, 4, 3, 1.5)
    rbmjax.save_stack(tmp_path / "s.npz", rbmjax.Stack((rbmjax.SavedModel(lower), rbmjax.SavedModel(upper))))
    stack, below, top, rows = (
        rbmjax.load_stack(tmp_path / "s.npz"),
        Oracle(lower),
        Oracle(upper),
        random_bits(0, 500, 5),
    )
    log_joint = np.log(below.joint / below.joint.sum(0) * top.p_visible)
    log_p, q = logsumexp(log_joint, axis=1), below.joint / below.p_visible[:, None]
    bound, error = stack.lower_bound(rows, top.log_z, draws=20)
    assert abs(bound - (q * (log_joint - np.log(q))).sum(1)[index_of(rows)].mean()) < 4.5 * error
    assert bound + 4.5 * error < log_p[index_of(rows)].mean()
    assert standard_errors_off(index_of(stack.sample(5000)), np.exp(log_p)) < 4.5
    np.testing.assert_allclose(stack.features(rows, layer=1), (q @ below.h)[index_of(rows)], atol=1e-5)
