"""Draws from the posterior over an RBM's parameters."""

from typing import Any

from numpy.typing import ArrayLike

from rbmjax.errors import InputError
from rbmjax.model import RBM
from rbmjax.training.fitting import fit
from rbmjax.training.parameter_sampling import SGHMC


def sample_posterior(data: ArrayLike, hidden: int = 64, *, optimizer: SGHMC | None = None, **options: Any) -> list[RBM]:
    """The models that SGHMC keeps, oldest first. With any sampler but `Exact`, their posterior is approximate.

    `data`, `hidden` and `options` are those of `fit`. `optimizer` says how many models to keep.
    """
    if not isinstance(optimizer := optimizer or SGHMC(), SGHMC):
        raise InputError(f"``optimizer`` must be an rbmjax.SGHMC, not {type(optimizer).__name__}.")
    return list(fit(data, hidden, optimizer=optimizer, **options).draws.values())
