"""The contract that every sampler in conf/sampler/ keeps."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rbmjax
from rbmjax._core.rows import column_means
from rbmjax.samplers import names
from tests.helpers import SAMPLERS, random_bits, random_rbm, same_model, thorough_except
from tests.oracle import Oracle

ROWS = random_bits(0, 30, 5)
each_sampler = pytest.mark.parametrize("name", SAMPLERS)
# One of each family. The others are slow to compile, and run with `-m thorough`.
USUAL = ("cd", "fpcd", "jump", "pt", "ptt", "hmc")
each_family = pytest.mark.parametrize("name", thorough_except(USUAL, SAMPLERS))


def started(sampler, seed=0):
    trainer = rbmjax.Trainer(sampler, column_means(ROWS), batch=10, updates=20)
    return trainer, trainer.init(jax.random.key(seed), random_rbm(0), ROWS)


@each_family
def test_chunks_do_not_change_the_result_and_compile_once(name):
    trainer, state = started(SAMPLERS[name])
    whole = trainer.advance(state, ROWS, 12)
    with jax.no_tracing():
        pieces = trainer.advance(trainer.advance(state, ROWS, 5), ROWS, 7)
    assert all(map(np.array_equal, jax.tree.leaves(whole), jax.tree.leaves(pieces)))
    assert not same_model(whole.rbm, state.rbm)


@each_sampler
def test_sweeps_are_those_of_the_manual(name):
    per_update = {"gibbs": 1000, "cd": 10, "pcd": 100, "fpcd": 100, "flip": 100, "pt": 500, "pt_adaptive": 200}
    per_update |= {"ptt": 400, "hmc": 75, "hmc_leapfrog": 450, "exact": 16}
    per_update |= {"jump": 150, "langevin": 250, "ptt_reservoir": 400, "ucd": 3264}
    assert SAMPLERS[name].sweeps(random_rbm(0), batch=10) == per_update[name]


@each_family
def test_vmap_over_seeds_agrees_with_a_loop(name):
    trainer, _ = started(SAMPLERS[name])

    def fit(key):
        return trainer.advance(trainer.init(key, random_rbm(0), ROWS), ROWS, 5).rbm.W

    keys = jax.random.split(jax.random.key(0), 2)
    together = jax.vmap(fit)(keys)
    np.testing.assert_allclose(together, [fit(key) for key in keys], atol=1e-5)
    assert not np.allclose(*together)


@each_sampler
def test_the_step_lowers_for_accelerators_in_full_float32(name):
    trainer, state = started(SAMPLERS[name])
    leaves, structure = jax.tree.flatten((trainer, state))

    def step(*leaves):
        return jax.tree.leaves(rbmjax.Trainer.advance(*jax.tree.unflatten(structure, leaves), ROWS, 3))

    text = jax.export.export(jax.jit(step), platforms=["cuda", "tpu"])(*leaves).mlir_module()
    matmuls = re.findall(r"stablehlo\.dot_general.*", text)
    assert matmuls and all("precision = [HIGHEST, HIGHEST]" in matmul for matmul in matmuls)
    assert not re.search(r"[<x](f64|bf16|f16)>|callback|outfeed", text)


@pytest.mark.parametrize("name", {type(s): name for name, s in reversed(SAMPLERS.items()) if hasattr(s, "k")}.values())
def test_k_changes_the_work(name):
    one, two = (SAMPLERS[name].replace(k=k) for k in (1, 2))
    none, more = (SAMPLERS[name].replace(k=k).sweeps(random_rbm(0), 10) for k in (1, 3))
    assert none < two.sweeps(random_rbm(0), 10) == (none + more) / 2
    batch = jnp.asarray(ROWS, jnp.float32)

    @jax.jit
    def estimate(sampler, rbm, key):
        return sampler.estimate(key, rbm, sampler.init(key, rbm, batch), rbmjax.Phase(batch, rbm.moments(batch), 0))[0]

    assert not same_model(*(estimate(sampler, random_rbm(0), jax.random.key(0)) for sampler in (one, two)))


@pytest.mark.parametrize("shape", [(5, 4), (3, 7)])
def test_exact_moments_match_enumeration_across_blocks(shape, monkeypatch):
    monkeypatch.setattr("rbmjax.likelihood.exact._BLOCK_CELLS", 1)
    rbm = random_rbm(2, shape[0] + 2, shape[1] + 2, scale=3)
    moments = rbmjax.Exact().estimate(None, rbm, (), None)[0]
    for found, expected in zip((moments.W, moments.b, moments.c), Oracle(rbm).moments(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_cd1_has_the_enumerated_expectation():
    rbm, start, chains = random_rbm(3, scale=2), 21, 40_000
    oracle = Oracle(rbm)
    h_given_v, v_given_h = oracle.joint / oracle.p_visible[:, None], (oracle.joint / oracle.joint.sum(0)).T
    expected = oracle.v.T @ ((h_given_v[start] @ v_given_h)[:, None] * h_given_v) @ oracle.h
    batch = jnp.tile(oracle.v[start], (chains, 1))
    found = rbmjax.Contrastive().estimate(jax.random.key(0), rbm, (), rbmjax.Phase(batch, None, 0))[0].W
    assert (np.abs(found - expected) < 4.5 * np.sqrt(expected * (1 - expected) / chains) + 1e-6).all()


def test_fast_weights_move_the_chains_and_follow_their_rule():
    rbm, key, batch = random_rbm(0), jax.random.key(0), jnp.asarray(ROWS, jnp.float32)
    sampler, phase = rbmjax.FastWeights(rate=0.5, decay=0.9), rbmjax.Phase(batch, rbm.moments(batch), 0)
    state = sampler.init(key, rbm, batch).replace(fast=random_rbm(1))
    moments, after, _ = sampler.estimate(key, rbm, state, phase)
    assert same_model(
        moments, rbmjax.Persistent().estimate(key, jax.tree.map(jnp.add, rbm, state.fast), state.chains, phase)[0]
    )
    np.testing.assert_allclose(after.fast.W, 0.9 * state.fast.W + 0.5 * (phase.moments.W - moments.W), atol=1e-6)


def test_the_library_knows_the_commands_samplers_by_name():
    assert {name: repr(sampler) for name, sampler in names.SAMPLERS.items()} == {
        n: repr(s) for n, s in SAMPLERS.items()
    }


@pytest.mark.thorough
def test_coupled_chains_remove_the_bias_of_cd_unless_they_are_cut_short():
    rbm, pairs, repeats = random_rbm(3, scale=2), 2000, 30
    batch, expected = jnp.tile(Oracle(rbm).v[21], (pairs, 1)).astype(jnp.float32), Oracle(rbm).moments()[0]

    def errors_off(sampler):
        estimate = jax.vmap(lambda key: sampler.estimate(key, rbm, (), rbmjax.Phase(batch, None, 0)))
        moments, _, info = jax.jit(estimate)(jax.random.split(jax.random.key(0), repeats))
        found = np.asarray(moments.W, float)
        return np.abs((found.mean(0) - expected) / found.std(0, ddof=1)).max() * np.sqrt(repeats), info

    whole, info = errors_off(rbmjax.UnbiasedContrastive(max_steps=200))
    assert whole < 4.5 and info["unmet"].max() == 0
    short, info = errors_off(rbmjax.UnbiasedContrastive(max_steps=1))
    assert short > 10 and info["unmet"].min() > 0 and info["coupled_steps"].max() == 1
    assert errors_off(rbmjax.Contrastive())[0] > 10
