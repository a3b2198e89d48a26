"""Drawing rows from a model: from the model itself, or with any Markov kernel."""

import dataclasses
import warnings
from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.progress import progress_bar
from rbmjax._core.random import seed_key
from rbmjax.errors import InputError, whole_number
from rbmjax.kernels.base import Kernel, require_kernel, require_support
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.kernels.running import advance_chains, given_start, random_start
from rbmjax.likelihood.annealing import model_marginals
from rbmjax.likelihood.draws import draw_blocks, kind_of_draws
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.estimate import Evaluation
from rbmjax.likelihood.kept import kept_or_estimated
from rbmjax.missing.conditionals import completed
from rbmjax.model import RBM, checked_model, in_table_units, marginals_for, rows_for

_BLOCK_CELLS = 2**21
_STEPS_PER_CALL = 50
_DEFAULT_STEPS = 1000
_STARTS = {"noise": "uniform noise", "data": "rows of the data", "equilibrium": "the model's own draws"}


@dataclasses.dataclass(frozen=True)
class Sampling:
    """Rows to come, a block at a time, so that memory does not grow with their number.

    `evaluation` says whether draws from the model are reliable. Chains from elsewhere have none.
    """

    blocks: Iterator[np.ndarray]
    kind: str
    evaluation: Evaluation | None


def prepared_kernel(kernel: Kernel, rbm: RBM, marginals: ArrayLike | None, seed: int) -> Kernel:
    """`kernel`, told the data's means or, if it wants them and they are unknown, the model's own."""
    require_kernel(kernel)
    require_support(kernel, rbm)
    if marginals is not None:
        return kernel.with_marginals(jnp.asarray(marginals_for(rbm, marginals)))
    if type(kernel).with_marginals is Kernel.with_marginals:
        return kernel
    return kernel.with_marginals(jnp.asarray(model_marginals(rbm, seed)))


def begin_sampling(
    rbm: RBM,
    kernel: Kernel | None,
    chains: int,
    steps: int | None,
    start: str,
    data: ArrayLike | None,
    marginals: ArrayLike | None,
    effort: Effort,
    seed: int,
) -> Sampling:
    given, rbm, chains = rbm, checked_model(rbm), whole_number("chains", chains, 1)
    rows = None if data is None else rows_for(rbm, data)
    if start not in ("auto", *_STARTS):
        raise InputError(f"``start`` must be auto, noise, data or equilibrium, not {start!r}.")
    if kernel is None and steps is None and start in ("auto", "equilibrium"):
        estimate = kept_or_estimated(given, rows, marginals, effort, seed, for_draws=True)
        return Sampling(draw_blocks(estimate, chains, seed), kind_of_draws(estimate), estimate.evaluation)

    steps = _DEFAULT_STEPS if steps is None else whole_number("steps", steps, 1)
    kernel, starts, evaluation = prepared_kernel(kernel or Gibbs(), rbm, marginals, seed), None, None
    if start == "data":
        if rows is None:
            raise InputError("``start='data'`` needs rows to start from. Give ``data``.")
        starts = np.resize(np.random.default_rng(seed).permutation(rows), (chains, rows.shape[1]))
        starts = completed(rbm, starts, seed)
    elif start == "equilibrium":
        estimate = kept_or_estimated(given, rows, marginals, effort, seed, for_draws=True)
        starts, evaluation = np.concatenate(list(draw_blocks(estimate, chains, seed))), estimate.evaluation
    blocks = _chain_blocks(rbm, kernel, chains, steps, starts, seed, effort.progress)
    return Sampling(blocks, f"{steps:,} steps from {_STARTS.get(start, _STARTS['noise'])}", evaluation)


def _chain_blocks(
    rbm: RBM, kernel: Kernel, chains: int, steps: int, rows: np.ndarray | None, seed: int, progress: bool
) -> Iterator[np.ndarray]:
    """The ends of chains that start at `rows`, or else from noise."""
    key = seed_key(seed)
    shapes = (jax.eval_shape(partial(random_start, chains=count), key, kernel, rbm) for count in (1, 2))
    one, two = (sum(leaf.size for leaf in jax.tree.leaves(state)) for state in shapes)
    # The difference leaves out what all chains share, such as a ladder's weights.
    blocks = -(-chains // max(1, _BLOCK_CELLS // max(two - one, 1)))
    size = -(-chains // blocks)
    starts = range(0, chains, size)
    with progress_bar("Sampling", progress, total=len(starts) * steps, unit="step") as bar:
        for block, start in enumerate(starts):
            start_key, run_key = jax.random.split(jax.random.fold_in(key, block))
            if rows is None:
                state = random_start(start_key, kernel, rbm, size)
            else:
                state = given_start(start_key, kernel, rbm, rows.take(range(start, start + size), 0, mode="wrap"))
            for first in range(0, steps, _STEPS_PER_CALL):
                stop = min(first + _STEPS_PER_CALL, steps)
                state = jax.block_until_ready(advance_chains(run_key, kernel, rbm, state, first, stop, steps // 2))
                bar.update(stop - first)
            yield np.asarray(rbm.visible_units.rows(state.v))[: chains - start]


def sample(
    rbm: RBM,
    kernel: Kernel | None = None,
    *,
    chains: int = 100,
    steps: int | None = None,
    start: str = "auto",
    data: ArrayLike | None = None,
    marginals: ArrayLike | None = None,
    seconds: float = Effort.seconds,
    max_steps: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> np.ndarray:
    """Rows from the model, as (chains, columns): uint8 bits, int8 spins, integer codes or float32 values.

    With neither `kernel` nor `steps`, they are exact draws, or else resampled from chains that anneal as those
    of an estimate of log Z did. `rbm` keeps that estimate. If it is not reliable, there is a warning.

    Otherwise each row is the last state of a chain. A kernel that adapts does so in the first half of the steps only.
    Nothing here shows that those chains have mixed: `audit_mixing` measures that.

    Args:
        rbm: The model.
        kernel: What moves the chains. By default, Gibbs.
        chains: How many rows to return.
        steps: How many steps each chain takes. By default, 1,000.
        start: Where chains begin: at uniform "noise" (as for "auto"), at rows of the "data", or in "equilibrium".
        data: Rows to start from. They also show an estimate of log Z where to look for modes.
        marginals: The data's column means, which tempering heats toward. By default, the model's own.
        seconds, max_steps: Limits on that estimate, as in `evaluate`.
        seed: Of every random draw.
        progress: Show progress bars.
    """
    effort = Effort(max_steps=max_steps, progress=progress, seconds=seconds)
    sampling = begin_sampling(rbm, kernel, chains, steps, start, data, marginals, effort, seed)
    if sampling.evaluation and not sampling.evaluation.reliable:
        warnings.warn(f"These rows may not follow the model. {sampling.evaluation.reason}", stacklevel=2)
    return in_table_units(rbm, np.concatenate(list(sampling.blocks)))
