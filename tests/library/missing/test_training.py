"""Training on rows with missing cells."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import rbmjax
from rbmjax.data.dataset import Dataset
from rbmjax.data.similarity import families, neighbour_counts
from rbmjax.training.resolving import resolve
from rbmjax.training.spec import OPTIMIZERS, Spec
from tests.helpers import SAMPLERS, random_bits, random_rbm, same_model, thorough_except
from tests.library.missing.oracle import Case
from tests.unit_oracle import flat

# It leaves the model alone, and its state is the sum of the gradients.
ADDING = optax.GradientTransformation(
    optax.tree.zeros_like,
    lambda gradient, total, _=None: (optax.tree.zeros_like(gradient), optax.tree.add(total, gradient)),
)
ROWS = np.where(random_bits(1, 30, 5, 0.1), np.nan, random_bits(0, 30, 5)).astype(np.float32)
VISIBLE = ["categorical", "binary", "spin", "gaussian"]


@pytest.mark.parametrize("visible", thorough_except(VISIBLE[:1], VISIBLE))
def test_the_gradient_is_that_of_the_known_cells(visible):
    case = Case(visible)
    rbm, rows = case.rbm, case.rows[:-1]
    truth = case.gradient(lambda at: case.log_z(at) - case.known_log_weights(rows, at).mean())
    options = {"batch": len(rows), "centering": False, "missing": np.isnan(rows)}
    trainer = rbmjax.Trainer(SAMPLERS["exact"], case.units.feature_means(rows), ADDING, **options)
    states = [trainer.init(jax.random.key(0), rbm, rows)]
    for _ in range(41):
        states.append(trainer.advance(states[-1], rows, 200))
    means = np.diff([flat(state.optimizer) for state in states[1:]], axis=0) / 200
    errors = means.std(0, ddof=1) / np.sqrt(len(means)) + 1e-4
    assert np.abs((means.mean(0) - truth) / errors).max() < 4.5 and errors.max() < 0.02

    filled = np.where(np.isnan(rows), np.nanmean(rows, 0), rows)
    filled = case.units.known_features(rows) if visible == "categorical" else filled
    wrong = case.gradient(case.log_z) - flat(rbm.moments(jnp.asarray(filled)))
    assert np.abs((wrong - truth) / errors).max() > 10


@pytest.mark.parametrize("name", thorough_except(["pcd"], [*SAMPLERS, *OPTIMIZERS]))
def test_chunks_and_vmap_change_nothing(name):
    sampler, optimizer = SAMPLERS.get(name, SAMPLERS["pcd"]), OPTIMIZERS.get(name, rbmjax.SGD(0.1))
    options = {"batch": 10, "updates": 20, "centering": optimizer.allows_centering, "missing": np.isnan(ROWS)}
    trainer = rbmjax.Trainer(sampler, np.nanmean(ROWS, 0), optimizer, row_weights=np.arange(30), **options)
    starts = [trainer.init(jax.random.key(seed), random_rbm(0), ROWS) for seed in (0, 1)]
    whole = trainer.advance(starts[1], ROWS, 12)
    pieces = trainer.advance(trainer.advance(starts[1], ROWS, 5), ROWS, 7)
    assert all(map(np.array_equal, jax.tree.leaves(whole), jax.tree.leaves(pieces)))
    assert np.isfinite(flat(whole.rbm)).all() and not same_model(whole.rbm, starts[1].rbm)
    assert (whole.fills != starts[1].fills).any() and not whole.fills[~np.isnan(ROWS[np.isnan(ROWS).any(1)])].any()
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *starts)
    together = jax.vmap(lambda state: trainer.advance(state, ROWS, 12))(stacked)
    np.testing.assert_allclose(together.rbm.W[1], whole.rbm.W, atol=1e-4)


def test_an_empty_row_changes_no_training_and_an_empty_column_is_refused():
    padded = np.concatenate([np.full((40, 5), np.nan, np.float32), ROWS])
    with pytest.warns(rbmjax.DataWarning, match=r"40 training row\(s\) have no known cell"):
        training = resolve(Spec(), Dataset(padded, ROWS, ""))
    np.testing.assert_array_equal(training.rows, ROWS)
    assert training.spec == resolve(Spec(), Dataset(ROWS, ROWS, "")).spec
    with pytest.raises(rbmjax.InputError, match="Column 'c' has no known cell"):
        resolve(Spec(), Dataset(np.where(np.arange(5) == 2, np.nan, ROWS), ROWS, "", columns=tuple("abcde")))


def test_a_missing_cell_is_part_of_the_fingerprint_and_a_complete_split_has_bytes():
    versions = [ROWS, *(np.nan_to_num(ROWS, nan=bit).astype(np.uint8) for bit in (0, 1))]
    assert len({Dataset(rows, rows, "").fingerprint for rows in versions}) == 3
    is_whole = ~np.isnan(ROWS).any(1)
    data = Dataset(ROWS, ROWS, "").moved("test", np.flatnonzero(~is_whole), np.flatnonzero(is_whole))
    assert (data.train.dtype, data.test.dtype) == (np.float32, np.uint8)


def test_rows_are_compared_on_the_sites_that_both_know():
    generator = np.random.default_rng(0)
    rows = generator.integers(4, size=(6, 70))[generator.integers(6, size=200)]
    rows = np.where(generator.random(rows.shape) < 0.12, generator.integers(4, size=rows.shape), rows)
    rows = np.where(generator.random(rows.shape) < generator.random((200, 1)) ** 3, np.nan, rows).astype(np.float32)
    known = ~np.isnan(rows)
    shared, agreeing, counts = (known[:, None] & known).sum(-1), (rows[:, None] == rows).sum(-1), known.sum(1)
    is_near = (5 * agreeing >= 4 * shared) & (2 * shared >= np.maximum(counts[:, None], counts))
    np.testing.assert_array_equal(neighbour_counts(rows, 0.8), is_near.sum(1))
    labels = families(rows, 0.8)
    assert (labels[:, None] == labels)[is_near].all() and len(set(labels)) >= 6
