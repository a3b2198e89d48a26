"""The native kernels against float64, at awkward sizes and values. The other tests run on them too, by default."""

import os
import shlex
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from scipy.special import expit

import rbmjax
from rbmjax._native import build, cpu, operations
from rbmjax._native.backend import obstacle
from rbmjax.kernels.proposal import Proposal
from rbmjax.likelihood.glides import Knots
from tests.helpers import ROOT, random_bits, random_rbm
from tests.oracle import Oracle, index_of, standard_errors_off

pytestmark = pytest.mark.skipif(bool(obstacle()) and "RBMJAX_NEEDS_NATIVE" not in os.environ, reason=str(obstacle()))
KEY = jax.random.key(0)
# Rows, visible and hidden: one of each, no multiple of any vector, several panels, and weights past the cache.
SIZES = [(1, 1, 1), (3, 17, 5), (70, 131, 33), (300, 45, 137), (101, 400, 390)]
each_size = pytest.mark.parametrize(("rows", "visible", "hidden"), SIZES)


def problem(rows, visible, hidden, scale=0.3):
    rbm, v, h = random_rbm(0, visible, hidden, scale), random_bits(1, rows, visible), random_bits(2, rows, hidden)
    v[0], h[-1], v[rows // 2 + 1 : rows // 2 + 2] = 1, 1, 0
    return rbm, [np.asarray(x, float) for x in (rbm.W, rbm.b, rbm.c)], np.float32(v), np.float32(h)


def moved(name, key, rbm, v, h, steps=1):
    chains, product = cpu.moved(name, rbm, key, rbmjax.Chains(v, h), steps)
    return [chains.v, chains.h, *product]


def fused(name, rbm, v, h, batch):
    kernel = {"gibbs": rbmjax.Gibbs(), "flip": rbmjax.Flip()}[name]
    return cpu.run_with_gradient(rbm, kernel, KEY, rbmjax.Chains(v, h), batch, None, steps=3)


def close(found, expected, size=1.0):
    np.testing.assert_allclose(found, expected, rtol=2e-5, atol=2e-5 * size)


@each_size
def test_glides_of_no_steps_give_the_ratio_of_their_ends(rows, visible, hidden):
    rbm, (_, b, c), v, h = problem(rows, visible, hidden)
    rbm = rbm.replace(W=rbm.W.astype(jnp.bfloat16))
    W = np.asarray(rbm.W, float)
    ends = Knots(np.float32([0.2, 0.9]), np.float32([b, b - 0.3]), np.float32([c, 0.5 * c]))
    joint = [v @ own.b + np.logaddexp(0, own.c + own.beta * (v @ W)).sum(1) for own in (ends[0], ends[1])]
    close(cpu.joint_glide(rbm, KEY, v, ends, 0)[1], joint[1] - joint[0], visible)
    collapsed = 0.7 * np.logaddexp(0, b + h @ W.T).sum(1) - 0.5 * h @ c
    close(cpu.collapsed_glide(rbm, KEY, h, ends, 0)[1], collapsed, visible)


@each_size
@pytest.mark.parametrize("scale", [0.3, 100])
def test_sums_match_float64(rows, visible, hidden, scale):
    rbm, (W, b, c), v, h = problem(rows, visible, hidden, scale)
    size, p = scale * visible, expit(c + v @ W)
    for x in (v, v * np.linspace(0.1, 1, visible, dtype=np.float32)):
        close(cpu.weighted(x, rbm.W), x @ W, size)
        for found, expected in zip(cpu.moments(x, np.float32(p)), (x.T @ p, x.sum(0), p.sum(0)), strict=True):
            close(found * rows, expected)
    close(cpu.visible_terms(rbm.replace(gain=0.7), h), np.logaddexp(0, b + 0.7 * h @ W.T).sum(1), size)
    fields = b + h @ W.T
    close(cpu.shifted_sums(fields, rbm.W.T[:7]), np.logaddexp(0, fields[:, None] + W.T[:7]).sum(2), size)
    step = [x[::-1] / scale for x in (W, b, c)]
    rises = v @ step[1] + (p * (step[2] + v @ step[0])).sum(1)
    close(cpu.free_energy_change(rbm, rbmjax.RBM(*step), v), -rises, size * hidden)


@each_size
@pytest.mark.parametrize("name", ["gibbs", "flip"])
def test_the_fused_call_is_the_sweeps_and_then_both_phases(rows, visible, hidden, name):
    rbm, (W, _, c), v, h = problem(rows, visible, hidden)
    batch = random_bits(3, rows + 2, visible)
    new_v, new_h, product = moved(name, KEY, rbm, v, h, 3)
    *at_once, chains, _ = fused(name, rbm, v, h, batch)
    assert np.array_equal(chains.v, new_v) and np.array_equal(chains.h, new_h) and np.isin(new_v, (0, 1)).all()
    close(product, np.asarray(new_v, float) @ W, visible)
    model, data = (
        [x.T @ (p := expit(c + x @ W)) / len(x), x.mean(0), p.mean(0)] for x in (np.asarray(new_v, float), batch)
    )
    for gradient in (at_once, cpu.gradient(rbm, new_v, batch, None)):
        for found, expected in zip(jax.tree.leaves(gradient), [*map(np.subtract, model, data), data[2]], strict=True):
            close(found, expected)


@each_size
def test_a_proposal_draws_the_same_bits_on_both_backends(rows, visible, hidden):
    proposal = Proposal.uniform(KEY, hidden, 2)
    proposal = jax.tree.map(lambda x: x + np.random.default_rng(0).normal(0, 0.2, x.shape).astype(np.float32), proposal)
    drawn = []
    for name in ("native", "jax"):
        with rbmjax.backend(name):
            drawn.append(
                jax.jit(proposal.completed)(KEY, np.float32(random_bits(0, rows, hidden)), np.arange(rows) % 3)
            )
    assert (drawn[0] == drawn[1]).all(1).mean() > 0.98


@pytest.mark.parametrize("name", ["gibbs", "flip", "scan"])
@pytest.mark.parametrize("field", [100, 1e4])
def test_huge_fields_decide_every_unit(name, field):
    signs = np.float32(2.0 * random_bits(0, 1, 37)[0] - 1)
    rbm = rbmjax.RBM(np.full((37, 19), 0.01), field * signs, field * signs[:19])
    v, h = moved(name, KEY, rbm, np.ones((9, 37), np.float32), np.ones((9, 19), np.float32), 1)[:2]
    assert (v == (signs > 0)).all() and (h == (signs[:19] > 0)).all()


@pytest.mark.parametrize("scale", [0.15, 1.0, 120])
def test_the_scan_keeps_a_wide_model_with_weights_of_any_size(scale):
    # Each path: shifts that are multiplied in, fields that are refreshed, and weights too large for a product.
    W = np.random.default_rng(0).normal(0, min(scale, 0.3), (75, 5))
    W[:2] = scale * np.array([[1, -1, 1, 0.5, -1], [-1, 1, -1, -0.5, 1]])
    b = -W.sum(1) / 2
    b[:2] = 4 * scale, 4 * scale
    c = -W[2:].sum(0) / 2 + [1, -1, 0.7, -1.5, 1.2]
    states = Oracle(random_rbm(0, 5, 1)).v
    shares = scipy.special.softmax(states @ c + np.logaddexp(0, b + states @ W.T).sum(1))
    h = np.zeros((20_000, 5), np.float32)
    for key in jax.random.split(KEY, 30):
        h = moved("scan", key, rbmjax.RBM(W, b, c), None, h, 1)[1]
    assert shares.max() < 0.5 and standard_errors_off(index_of(np.asarray(h, np.uint8)), shares) < 4.5


def test_draws_are_fair_and_uncorrelated_between_chains_units_steps_and_keys():
    chains, units, fair = 400, 70, rbmjax.RBM(np.zeros((70, 70)), np.zeros(70), np.zeros(70))
    start = np.zeros((chains, units), np.float32)

    def spins(key, steps):
        return 2 * np.concatenate(moved("gibbs", key, fair, start, start, steps)[:2], axis=1) - 1

    # Neighbouring keys, and the steps of one call.
    draws = np.array([[spins(jax.random.key(seed), steps) for steps in range(1, 7)] for seed in range(6)], float)
    assert abs(draws.mean()) * np.sqrt(draws.size) < 4.5
    for axis, count in enumerate(draws.shape):
        series = np.moveaxis(draws, axis, 0).reshape(count, -1)
        errors = (series @ series.T)[np.triu_indices(count, 1)] / np.sqrt(series.shape[1])
        assert np.abs(errors).max() < 5.5 and scipy.stats.chi2(len(errors)).sf((errors**2).sum()) > 1e-4, axis


def test_a_unit_is_on_with_the_probability_of_its_field():
    fields, chains = np.linspace(-9, 9, 37), 200_000
    rbm = rbmjax.RBM(np.zeros((37, 1)), fields, np.zeros(1))
    means = np.asarray(moved("gibbs", KEY, rbm, None, np.zeros((chains, 1), np.float32), 1)[0], float).mean(0)
    assert (np.abs(means - expit(fields)) < 4.5 * np.sqrt(expit(fields) * expit(-fields) / chains)).all()


def test_vmap_over_any_arguments_agrees_with_a_loop():
    rbm, _, v, h = problem(9, 21, 6)

    def run(key, scale, gain):
        return [moved(name, key, rbm.replace(W=scale * rbm.W, gain=gain), v, h, 1)[0] for name in ("gibbs", "scan")]

    keys, scales, gains = jax.random.split(KEY, 2), jnp.array([1.0, 2.0]), jnp.array([0.0, 0.5, 1.0])
    together = jax.vmap(jax.vmap(run, (None, None, 0)), (0, 0, None))(keys, scales, gains)
    assert all(
        np.array_equal([x[i, j] for x in together], run(keys[i], scales[i], gains[j]))
        for i in range(2)
        for j in range(3)
    )


def test_derivatives_are_those_of_jax():
    rbm, rows = random_rbm(0, 6, 4), np.float32(random_bits(0, 8, 6))

    def loss(rbm):
        return (
            rbm.free_energy(rows).sum() + rbm.hidden_free_energy(rows[:, :4]).sum() + (rbm.moments(rows).W ** 2).sum()
        )

    found = []
    for name in ("native", "jax"):
        with rbmjax.backend(name):
            assert ("rbmjax_kernels" in jax.jit(loss).lower(rbm).as_text()) == (name == "native")
            found.append(jax.jit(jax.grad(loss))(rbm).W)
    close(*found)


def test_an_entry_for_another_platform_is_used_there_alone(monkeypatch):
    monkeypatch.setitem(operations.TABLE, "cuda", {"weighted": operations.Entry(lambda x, W: jnp.cos(x @ W))})
    rbm, rows = random_rbm(0, 13, 3), np.float32(random_bits(0, 2, 13))
    with rbmjax.backend("native"):
        for platform, mark in (("cpu", "rbmjax_kernels"), ("cuda", "cosine"), ("tpu", None)):
            text = jax.jit(rbm.hidden_field).trace(rows).lower(lowering_platforms=(platform,)).as_text()
            assert {word for word in ("rbmjax_kernels", "cosine") if word in text} == {mark} - {None}


@pytest.mark.parametrize("name", operations.TABLE["cpu"])
def test_every_entry_has_one_reference(name):
    assert sum(path.read_text().count(f'operation("{name}")') for path in (ROOT / "rbmjax").rglob("*.py")) == 1


@pytest.mark.parametrize("damage", [lambda x: x[: len(x) // 2], lambda x: b"", lambda x: x[:-1] + b"?"])
def test_a_damaged_library_in_the_cache_is_built_again(tmp_path, monkeypatch, damage):
    builds = tmp_path / "builds"
    compiler = f"import sys; open(sys.argv[-1], 'w').write('a library'); open({str(builds)!r}, 'a').write('x')"
    monkeypatch.setenv("CXX", shlex.join([sys.executable, "-c", compiler]))
    monkeypatch.setenv("RBMJAX_NATIVE_CACHE", str(tmp_path))
    library = build.built_library()
    library.write_bytes(damage(library.read_bytes()))
    assert [build.built_library().read_text() for _ in range(2)] == ["a library"] * 2
    assert builds.read_text() == "xx"


@pytest.mark.parametrize(
    ("name", "arguments", "shapes", "words"),
    [
        ("weighted", [(3, 2), (5, 4)], [(5, 2)], "shape of x"),
        ("weighted", [(3, 2), (5, 3)], [(4, 2)], "shape of x W"),
        ("weighted", [(3, 2), (2, 5, 3)], [(5, 2)], "shape of x"),
        ("weighted", [(3,), (5, 3)], [(5, 2)], "too few axes"),
        ("weighted", [(3, 2)], [(5, 2)], "missing"),
        (
            "gibbs",
            [(), (2,), (3, 2), (3,), (2,), (), (5, 2)],
            [(5, 3), (5, 2), (5, 2)],
            "first_chain has the wrong type",
        ),
        ("gradient", [(3, 2), (2,), (5, 3), (5, 3)], [(3, 2), (3,), (2,), (2,)], "batch has the wrong type"),
        ("other", [], [(1, 1)], "no such kernel"),
    ],
)
def test_wrong_shapes_and_types_are_refused(name, arguments, shapes, words):
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=words):
        jax.block_until_ready(cpu.call(name, [jnp.zeros(shape) for shape in arguments], shapes))


DIGEST = """
import hashlib, os, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
import jax, numpy as np
from tests.library.native.test_native import KEY, cpu, fused, moved, problem
results = []
for size in ((150, 300, 70), (101, 400, 390)):
    rbm, _, v, h = problem(*size)
    results += [fused("gibbs", rbm, v, h, np.uint8(v)), moved("scan", KEY, rbm, v, h)]
    results += [cpu.moments(v, h), cpu.visible_terms(rbm, h)]
print(hashlib.sha256(b"".join(np.asarray(x).tobytes() for x in jax.tree.leaves(results))).hexdigest())
"""


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity") or os.cpu_count() < 2, reason="It needs two cores.")
@pytest.mark.thorough
def test_results_do_not_depend_on_the_number_of_threads():
    assert len({subprocess.check_output([sys.executable, "-c", DIGEST, cores], cwd=ROOT) for cores in "12"}) == 1
