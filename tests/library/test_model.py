import jax
import jax.numpy as jnp
import numpy as np
import pytest

import rbmjax
from rbmjax._core import random
from rbmjax._core.numerics import sum_softplus
from tests.helpers import random_rbm
from tests.oracle import Oracle


@pytest.mark.parametrize("scale", [0.5, 3, 100, 1000])
def test_energies_and_conditionals_match_enumeration(scale):
    rbm = random_rbm(0, 5, 9, scale)
    oracle = Oracle(rbm)
    close = {"rtol": 1e-5, "atol": 1e-5 * scale}
    v, h = np.broadcast_to(oracle.v[:, None], (32, 512, 5)), oracle.h[None]
    np.testing.assert_allclose(rbm.energy(v, h), oracle.energy, **close)
    np.testing.assert_allclose(rbm.free_energy(oracle.v), oracle.free_energy, **close)
    hidden_free_energy = -np.logaddexp.reduce(-oracle.energy, axis=0)
    np.testing.assert_allclose(rbm.hidden_free_energy(oracle.h), hidden_free_energy, **close)
    np.testing.assert_allclose(
        rbm.hidden_given(oracle.v), np.exp(oracle.free_energy[:, None] - oracle.energy) @ oracle.h, atol=1e-4
    )
    np.testing.assert_allclose(
        rbm.visible_given(oracle.h), np.exp(hidden_free_energy - oracle.energy).T @ oracle.v, atol=1e-4
    )


def test_tempering_interpolates_the_energy():
    rbm, base = random_rbm(1), jnp.arange(5.0) - 2
    v, h = Oracle(rbm).v[:16], Oracle(rbm).h
    np.testing.assert_allclose(rbm.tempered(0.3, base).energy(v, h), 0.3 * rbm.energy(v, h) - 0.7 * v @ base, atol=1e-5)
    np.testing.assert_allclose(rbm.tempering_slope(base, v, h), -rbm.energy(v, h) - v @ base, atol=1e-5)


@pytest.mark.parametrize("width", [1, 7, 8, 9, 64, 787])
def test_sum_softplus_and_its_slope(width):
    x = np.random.default_rng(width).normal(size=(3, width)).astype(np.float32) * np.float32([[0], [3], [200]])
    np.testing.assert_allclose(jax.jit(sum_softplus)(x), np.logaddexp(0, x.astype(float)).sum(1), rtol=2e-6, atol=1e-6)
    np.testing.assert_allclose(
        jax.jit(jax.grad(lambda x: sum_softplus(x).sum()))(x), (1 + np.tanh(x / 2)) / 2, atol=1e-6
    )


@pytest.mark.parametrize("shape", [(), (7,), (3, 5, 4)])
def test_fast_bits_are_the_bits_of_jax(shape):
    for key in (jax.random.key(2**31 + 5), jax.random.PRNGKey(1), jax.random.key(3, impl="rbg")):
        np.testing.assert_array_equal(random.bits(key, shape), jax.random.bits(key, shape))
    keys = jax.random.split(jax.random.key(0), 3)
    np.testing.assert_array_equal(
        jax.vmap(lambda k: random.bits(k, shape))(keys), [jax.random.bits(k, shape) for k in keys]
    )


def test_bernoulli_frequencies():
    p, count = np.float32([0, 1e-3, 0.3, 0.5, 0.999, 1]), 200_000
    means = np.asarray(random.bernoulli(jax.random.key(0), jnp.broadcast_to(p, (count, 6)))).mean(0, dtype=float)
    assert (np.abs(means - p) <= 4.5 * np.sqrt(p * (1 - p) / count)).all()


def test_bad_shapes_and_fields_are_named():
    with pytest.raises(rbmjax.InputError, match="transposed"):
        rbmjax.RBM(np.zeros((4, 5)), np.zeros(5), np.zeros(4))
    with pytest.raises(rbmjax.InputError, match="has 5 visible units"):
        random_rbm(0).free_energy(jnp.zeros((2, 6)))
    with pytest.raises(rbmjax.InputError, match="k must be at least 1"):
        rbmjax.Persistent(k=0)
    with pytest.raises(rbmjax.InputError, match="lr must be a finite number"):
        rbmjax.Adam(float("nan"))
