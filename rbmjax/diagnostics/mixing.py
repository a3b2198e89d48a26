"""How fast a kernel mixes on a model of any size."""

import dataclasses
import time
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from rbmjax._core.numerics import contract
from rbmjax._core.random import seed_key
from rbmjax._core.rows import complete
from rbmjax.diagnostics.small_models import small_models
from rbmjax.errors import whole_number
from rbmjax.generation import prepared_kernel
from rbmjax.kernels.base import HasRows, Info, Kernel
from rbmjax.kernels.running import advance_chains, random_start
from rbmjax.likelihood.draws import rows_at_hand
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.estimate import estimate_log_z
from rbmjax.model import RBM, checked_model, rows_for

MAX_R_HAT = 1.01
_DIRECTIONS = 3
_DRAWS = 4000
_QUANTILES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98])
_MISMATCH_ERRORS = 5


@dataclasses.dataclass(frozen=True)
class MixingAudit:
    """The figures of the slowest observable. If `mixed` is false, they are optimistic.

    `autocorrelation_time` is the number of steps per independent sample. A sweep is one Gibbs sweep of one chain.
    `info` holds the means of what the kernel logs, and `traces` each observable as (chains, steps).
    `matches_model` says whether the chains are spread like independent draws from the model, and `mismatch` is the
    largest difference between the two in the share below any threshold. Both are None without reliable draws.
    """

    mixed: bool
    r_hat: float
    effective_samples: float
    autocorrelation_time: float
    effective_samples_per_second: float
    effective_samples_per_sweep: float
    observables: dict[str, dict[str, float]]
    info: dict[str, float | list[float]]
    traces: dict[str, np.ndarray] = dataclasses.field(repr=False)
    matches_model: bool | None = None
    mismatch: float | None = None


def audit_mixing(
    kernel: Kernel,
    rbm: RBM | None = None,
    *,
    chains: int = 32,
    steps: int = 4000,
    marginals: ArrayLike | None = None,
    draws: ArrayLike | None = None,
    seed: int = 0,
) -> MixingAudit:
    """Warm chains up from noise for `steps` steps, then watch them for as many.

    The observables are the free energy, the share of units on, and v along W's three leading singular vectors,
    which is where modes usually differ. R-hat is rank-normalized and ESS is the bulk one (Vehtari et al. 2021).
    Chains that all miss the same mode agree with each other, so they are also compared with draws from the model,
    in these observables and along the draws' three leading principal components.

    Args:
        kernel: What moves the chains.
        rbm: The model. By default, a small built-in one.
        chains: How many there are.
        steps: The length of the warm-up, and of the watch.
        marginals: The data's column means, which tempering heats toward.
        draws: Independent rows from the model. By default they are made as in `sample`. No rows, no comparison.
        seed: Of every random draw.
    """
    chains, steps = whole_number("chains", chains, 2), whole_number("steps", steps, 8)
    rbm = small_models()["moderate"] if rbm is None else checked_model(rbm)
    kernel = prepared_kernel(kernel, rbm, marginals, seed)
    draws = np.asarray(reference_draws(rbm, None, marginals, seed) if draws is None else draws)
    draws = (
        np.asarray(rbm.visible_units.states(complete(rows_for(rbm, draws))))
        if draws.size
        else np.empty((0, rbm.visible))
    )
    start_key, warm_key, watch_key = jax.random.split(seed_key(seed), 3)
    state = jax.block_until_ready(
        advance_chains(warm_key, kernel, rbm, random_start(start_key, kernel, rbm, chains), 0, 1, steps)
    )
    # The warm-up is what gets timed, since it computes no observables.
    began = time.perf_counter()
    state = jax.block_until_ready(advance_chains(warm_key, kernel, rbm, state, 1, steps, steps))
    seconds = (time.perf_counter() - began) * steps / (steps - 1)

    directions = np.linalg.svd(np.asarray(rbm.W), full_matrices=False)[0][:, :_DIRECTIONS]
    names = ["free_energy", "activity", *(f"direction_{index + 1}" for index in range(directions.shape[1]))]
    if len(draws):
        features = rbm.visible_units.features(draws)
        components = np.linalg.svd(features - features.mean(0), full_matrices=False)[2][:_DIRECTIONS]
        directions = np.column_stack([directions, components.T])
    watched, info = _watch(watch_key, kernel, rbm, state, directions, steps)
    values = np.asarray(watched, np.float64).T
    traces = dict(zip(names, values, strict=False))
    observables = {name: _diagnose(trace) for name, trace in traces.items() if np.ptp(trace) > 0}
    r_hat = max((figures["r_hat"] for figures in observables.values()), default=np.inf)
    effective = min((figures["effective_samples"] for figures in observables.values()), default=1.0)
    matches, mismatch = None, None
    if len(draws):
        matches, mismatch = _compare(values, np.asarray(_observe(rbm, draws, directions), np.float64).T, effective)
    return MixingAudit(
        mixed=bool(r_hat <= MAX_R_HAT) and matches is not False,
        r_hat=r_hat,
        effective_samples=effective,
        autocorrelation_time=chains * steps / effective,
        effective_samples_per_second=effective / seconds,
        effective_samples_per_sweep=effective / (chains * steps * kernel.sweeps),
        observables=observables,
        info={name: np.asarray(series, np.float64).mean(0).tolist() for name, series in info.items()},
        traces=traces,
        matches_model=matches,
        mismatch=mismatch,
    )


def reference_draws(rbm: RBM, rows: np.ndarray | None, marginals: ArrayLike | None, seed: int) -> np.ndarray:
    """Rows from the model itself, or none if they would not be reliable."""
    estimate = estimate_log_z(rbm, rows, marginals, Effort(), seed)
    return rows_at_hand(estimate, 1, _DRAWS, seed) if estimate.evaluation.reliable else np.empty((0, rbm.visible))


def _compare(of_chains: np.ndarray, of_draws: np.ndarray, effective: float) -> tuple[bool, float]:
    """Whether each observable has the same distribution in both, and the largest difference in a share."""
    gaps, errors = [], []
    for chains, draws in zip(of_chains, of_draws, strict=True):
        # Just above a value, so that rounding cannot put equal states on both sides.
        thresholds = np.quantile(draws, _QUANTILES, method="lower") + 1e-3 * (1 + np.ptp(draws))
        found, expected = ((x.reshape(-1, 1) <= thresholds).mean(0) for x in (chains, draws))
        # Resampled draws vary up to twice as much as independent ones.
        spread = 2 / len(draws) + 1 / effective
        pooled = (found * effective + expected * len(draws) / 2) / (effective + len(draws) / 2)
        gaps.append(np.abs(found - expected))
        errors.append(np.sqrt((pooled * (1 - pooled) + spread) * spread))
    return bool((np.array(gaps) <= _MISMATCH_ERRORS * np.array(errors)).all()), float(np.max(gaps))


@jax.jit
def _observe(rbm: RBM, v: Array, directions: Array) -> Array:
    features = rbm.visible_units.features(v)
    # Summed first, so that the share of one-hot states does not vary by rounding.
    activity = features.sum(-1) / rbm.visible
    return jnp.column_stack([rbm.free_energy(v), activity, contract(features, directions)])


@partial(jax.jit, static_argnames="steps")
def _watch(key: Array, kernel: Kernel, rbm: RBM, state: HasRows, directions: Array, steps: int) -> tuple[Array, Info]:
    def step(state: HasRows, key: Array) -> tuple[HasRows, tuple[Array, Info]]:
        state, info = kernel.step(key, rbm, state)
        return state, (_observe(rbm, state.v, directions), info)

    return jax.lax.scan(step, state, jax.random.split(key, steps))[1]


def _diagnose(trace: np.ndarray) -> dict[str, float]:
    from arviz_stats.base import array_stats

    if not np.ptp(trace, axis=1).any():  # Frozen chains have no variance within them to compare with.
        return {"r_hat": np.inf, "effective_samples": float(len(trace))}
    with np.errstate(all="ignore"):
        r_hat, effective = array_stats.rhat(trace, method="rank"), array_stats.ess(trace, method="bulk")
    return {"r_hat": float(np.nan_to_num(r_hat, nan=np.inf, posinf=np.inf)), "effective_samples": float(effective)}
