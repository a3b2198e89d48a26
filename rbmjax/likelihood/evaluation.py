"""The likelihood of rows under a model."""

import dataclasses
from functools import partial

import jax
import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.rows import binary_rows, mean_over_rows
from rbmjax.likelihood import exact
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.estimate import Evaluation, auto_method, checked_against, estimate_log_z
from rbmjax.likelihood.ladder import LadderEstimate
from rbmjax.model import RBM, checked_model

_free_energy = jax.jit(RBM.free_energy)


def mean_free_energy(rbm: RBM, rows: np.ndarray) -> float:
    return mean_over_rows(partial(_free_energy, rbm), rows)


def evaluate(
    rbm: RBM,
    data: ArrayLike | None = None,
    *,
    method: str = "auto",
    marginals: ArrayLike | None = None,
    chains: int = 256,
    max_steps: int = 64_000,
    seed: int = 0,
    progress: bool = False,
    ladder: LadderEstimate | None = None,
) -> Evaluation:
    """Score `rbm` on the rows of `data`, or find log Z alone.

    Args:
        rbm: The model.
        data: Rows of zeros and ones.
        method: "exact", "proposal", "ais" or "auto", which goes by the smaller layer: exact up to 27 units, the
            proposal up to 100, and AIS beyond.
        marginals: The means that AIS starts from. By default those of `data`, or of the model's own samples.
        chains: How many chains AIS runs.
        max_steps: Its longest schedule. The proposal may spend as many sweeps, `chains` times this, on one round.
        seed: Of every random draw.
        progress: Show progress bars.
        ladder: A result of `ladder_log_z`. If that is significantly higher, the estimate is not reliable.
    """
    rbm, effort = checked_model(rbm), Effort(chains, max_steps, progress)
    rows = None if data is None else binary_rows(data, rbm.visible)
    chosen = auto_method(rbm, effort, exact.MAX_UNITS) if method == "auto" else str(method)
    result = estimate_log_z(rbm, rows, marginals, effort, seed, chosen).evaluation
    if ladder is not None:
        result = checked_against(ladder, result)
    if rows is None:
        return result
    return dataclasses.replace(result, log_likelihood=-mean_free_energy(rbm, rows) - result.log_z)
