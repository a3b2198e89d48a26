"""Draws from the posterior over an RBM's parameters."""

from numpy.typing import ArrayLike

from rbmjax.errors import InputError
from rbmjax.model import RBM
from rbmjax.samplers.base import Sampler
from rbmjax.samplers.persistent import Persistent
from rbmjax.training.fitting import fit
from rbmjax.training.parameter_sampling import SGHMC


def sample_posterior(
    data: ArrayLike,
    hidden: int = 64,
    *,
    sampler: Sampler | None = None,
    optimizer: SGHMC | None = None,
    updates: int = 10_000,
    batch: int = 100,
    seed: int = 0,
    progress: bool = False,
) -> list[RBM]:
    """The models that SGHMC keeps, oldest first. With any sampler but `Exact`, their posterior is approximate.

    `data`, `hidden`, `sampler`, `updates`, `batch`, `seed` and `progress` are those of `fit`, with PCD by default.
    `optimizer` is an `SGHMC`, which says how many models to keep.
    """
    if not isinstance(optimizer := optimizer or SGHMC(), SGHMC):
        raise InputError(f"``optimizer`` must be an rbmjax.SGHMC, not {type(optimizer).__name__}.")
    # A proposal that keeps learning would make the chain over models depend on its past.
    sampler = sampler or Persistent()
    result = fit(
        data, hidden, sampler=sampler, optimizer=optimizer, updates=updates, batch=batch, seed=seed, progress=progress
    )
    return list(result.draws.values())
