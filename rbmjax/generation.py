"""Drawing rows from a model with any Markov kernel."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from rbmjax._core.rows import checked_marginals
from rbmjax.errors import InputError, whole_number
from rbmjax.kernels.base import Kernel
from rbmjax.kernels.gibbs import Gibbs
from rbmjax.kernels.running import advance_chains, random_start
from rbmjax.likelihood.marginals import model_marginals
from rbmjax.model import RBM, checked_model

_BLOCK_CELLS = 2**21
_STEPS_PER_CALL = 50


def prepared_kernel(kernel: Kernel, rbm: RBM, marginals: ArrayLike | None, seed: int) -> Kernel:
    """`kernel`, told the data's means or, if it wants them and they are unknown, the model's own."""
    if not isinstance(kernel, Kernel):
        raise InputError(f"{type(kernel).__name__} is not a Markov kernel. Pass one, such as rbmjax.Gibbs().")
    if marginals is not None:
        return kernel.with_marginals(jnp.asarray(checked_marginals(marginals, rbm.visible)))
    if type(kernel).with_marginals is Kernel.with_marginals:
        return kernel
    return kernel.with_marginals(jnp.asarray(model_marginals(rbm, seed)))


def sample_blocks(
    rbm: RBM, kernel: Kernel, chains: int, steps: int, marginals: ArrayLike | None, seed: int, progress: bool
) -> Iterator[np.ndarray]:
    """The rows of `sample`, a block at a time, so that memory does not grow with `chains`."""
    rbm, chains, steps = checked_model(rbm), whole_number("chains", chains, 1), whole_number("steps", steps, 1)
    kernel, key = prepared_kernel(kernel, rbm, marginals, seed), jax.random.key(seed)
    shapes = (jax.eval_shape(partial(random_start, chains=count), key, kernel, rbm) for count in (1, 2))
    one, two = (sum(leaf.size for leaf in jax.tree.leaves(state)) for state in shapes)
    # The difference leaves out what all chains share, such as a ladder's weights.
    blocks = -(-chains // max(1, _BLOCK_CELLS // max(two - one, 1)))
    size = -(-chains // blocks)
    starts = range(0, chains, size)
    with tqdm(total=len(starts) * steps, desc="Sampling", unit="step", disable=not progress, leave=False) as bar:
        for block, start in enumerate(starts):
            start_key, run_key = jax.random.split(jax.random.fold_in(key, block))
            state = random_start(start_key, kernel, rbm, size)
            for first in range(0, steps, _STEPS_PER_CALL):
                stop = min(first + _STEPS_PER_CALL, steps)
                state = jax.block_until_ready(advance_chains(run_key, kernel, rbm, state, first, stop, steps // 2))
                bar.update(stop - first)
            yield np.asarray(state.v, np.uint8)[: chains - start]


def sample(
    rbm: RBM,
    kernel: Kernel | None = None,
    *,
    chains: int = 100,
    steps: int = 1000,
    marginals: ArrayLike | None = None,
    seed: int = 0,
    progress: bool = False,
) -> np.ndarray:
    """The last state of each of `chains` chains from uniform noise, as (chains, visible) uint8.

    The default kernel is Gibbs. A kernel that adapts does so in the first half of the steps only.
    Nothing here shows that the chains have mixed: `audit_mixing` measures that.

    Args:
        rbm: The model.
        kernel: What moves the chains.
        chains: How many rows to return.
        steps: How many steps each chain takes.
        marginals: The data's column means, which tempering heats toward. By default, the model's own.
        seed: Of every random draw.
        progress: Show a progress bar.
    """
    return np.concatenate(list(sample_blocks(rbm, kernel or Gibbs(), chains, steps, marginals, seed, progress)))
