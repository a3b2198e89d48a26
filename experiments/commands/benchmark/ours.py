"""rbmjax as a contestant, and the matrix products that bound it."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import rbmjax
from experiments.commands.benchmark.cases import BATCH, LEARNING_RATE, Case, Timed, timed
from rbmjax._core.numerics import contract
from rbmjax._core.rows import empty_rows
from rbmjax.likelihood.annealing import anneal
from rbmjax.likelihood.exact import exact_log_z
from rbmjax.samplers.names import SAMPLERS
from rbmjax.training.loop import TrainingLoop
from rbmjax.units.binary import Binary
from rbmjax.units.categorical import Categorical

AIS_CHAINS = 256
_ENUMERATION_BLOCK = 512


def prepare(case: Case, source: np.ndarray) -> Timed:
    rows = empty_rows(case.rows or len(source), source.shape[1])  # As the readers allocate them.
    for start in range(0, len(rows), len(source)):
        rows[start : start + len(source)] = source[: len(rows) - start]
    on_backend = rbmjax.backend(case.backend)
    return on_backend(on_backend(_prepared)(case, rows))


def _prepared(case: Case, rows: np.ndarray) -> Timed:
    sampler, own = SAMPLERS[case.sampler], {"k": case.k, "chains": case.chains}
    sampler = sampler.replace(**{key: value for key, value in own.items() if value and hasattr(sampler, key)})
    units = Categorical((tuple(range(case.values)),) * rows.shape[1]) if case.values else Binary()
    marginals, key = units.feature_means(rows), jax.random.key(0)
    rbm = rbmjax.initial_rbm(key, marginals, case.hidden, visible_units=units)
    if case.library == "matmuls":
        return _matmuls(sampler, rbm)
    if case.work == "enumeration":
        return timed(lambda count: [exact_log_z(rbm) for _ in range(count)])
    if case.work == "ais":
        start = jnp.asarray(rows[:AIS_CHAINS], jnp.float32)
        return timed(lambda count: anneal(key, rbm, rbm.b, start, np.linspace(0, 1, count + 1)))

    is_plain = case.optimizer == "sgd"
    optimizer = rbmjax.SGD(LEARNING_RATE, "constant") if is_plain else rbmjax.Adam()
    loop = TrainingLoop(
        rbmjax.Trainer(sampler, marginals, optimizer, 10**6, BATCH, not is_plain, step_limit=case.step_limit),
        rows,
        rbm,
        seed=0,
    )

    def run(count: int) -> float:
        before = loop.train_seconds  # The very clock that a run reports.
        list(loop.chunks_until(loop.update + count))
        return loop.train_seconds - before

    return run


def _matmuls(sampler: rbmjax.Sampler, rbm: rbmjax.RBM) -> Timed:
    """The positive phase, both outer products, and two products for each of the sampler's sweeps."""
    kernel = getattr(sampler, "kernel", None)
    chains = (getattr(sampler, "chains", None) or BATCH) if kernel else _ENUMERATION_BLOCK
    width = chains * getattr(kernel, "rungs", 1)
    products = max(2, round(2 * sampler.sweeps(rbm, BATCH) / width))
    # Zeros cannot overflow, and a dense product takes as long on them.
    weights, batch, h = (jnp.zeros(shape) for shape in (rbm.W.shape, (BATCH, rbm.visible), (width, rbm.hidden)))
    return timed(lambda count: jax.block_until_ready(_repeat_matmuls(weights, batch, h, count, products, chains)))


@partial(jax.jit, static_argnames=("products", "chains"))
def _repeat_matmuls(weights: Array, batch: Array, h: Array, count: int, products: int, chains: int) -> tuple:
    def update(_: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        # Each result feeds the next update, so that XLA can neither drop nor hoist any.
        down, up, h = carry
        h = jax.lax.fori_loop(0, products // 2 - 1, lambda _, h: contract(contract(h, down, right_axis=1), up), h)
        v = contract(h, down, right_axis=1)
        h = contract(v, up)
        if products % 2:
            v = contract(h, down, right_axis=1)
        return contract(batch, contract(batch, up), left_axis=0), contract(v[:chains], h[:chains], left_axis=0), h

    return jax.lax.fori_loop(0, count, update, (weights, weights, h))
