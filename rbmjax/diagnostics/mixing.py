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
from rbmjax.diagnostics.small_models import small_models
from rbmjax.errors import whole_number
from rbmjax.generation import prepared_kernel
from rbmjax.kernels.base import HasRows, Info, Kernel
from rbmjax.kernels.running import advance_chains, random_start
from rbmjax.model import RBM, checked_model

MAX_R_HAT = 1.01
_DIRECTIONS = 3


@dataclasses.dataclass(frozen=True)
class MixingAudit:
    """The figures of the slowest observable. If `mixed` is false, they are optimistic.

    `autocorrelation_time` is the number of steps per independent sample. A sweep is one Gibbs sweep of one chain.
    `info` holds the means of what the kernel logs, and `traces` each observable as (chains, steps).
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


def audit_mixing(
    kernel: Kernel,
    rbm: RBM | None = None,
    *,
    chains: int = 32,
    steps: int = 4000,
    marginals: ArrayLike | None = None,
    seed: int = 0,
) -> MixingAudit:
    """Warm chains up from noise for `steps` steps, then watch them for as many.

    The observables are the free energy, the share of units on, and v along W's three leading singular vectors,
    which is where modes usually differ. R-hat is rank-normalized and ESS is the bulk one (Vehtari et al. 2021).
    Chains that all miss the same mode look mixed: no diagnostic of this kind can see that.

    Args:
        kernel: What moves the chains.
        rbm: The model. By default, a small built-in one.
        chains: How many there are.
        steps: The length of the warm-up, and of the watch.
        marginals: The data's column means, which tempering heats toward.
        seed: Of every random draw.
    """
    chains, steps = whole_number("chains", chains, 2), whole_number("steps", steps, 8)
    rbm = small_models()["moderate"] if rbm is None else checked_model(rbm)
    kernel = prepared_kernel(kernel, rbm, marginals, seed)
    start_key, warm_key, watch_key = jax.random.split(jax.random.key(seed), 3)
    state = jax.block_until_ready(
        advance_chains(warm_key, kernel, rbm, random_start(start_key, kernel, rbm, chains), 0, 1, steps)
    )
    # The warm-up is what gets timed, since it computes no observables.
    began = time.perf_counter()
    state = jax.block_until_ready(advance_chains(warm_key, kernel, rbm, state, 1, steps, steps))
    seconds = (time.perf_counter() - began) * steps / (steps - 1)

    directions = np.linalg.svd(np.asarray(rbm.W), full_matrices=False)[0][:, :_DIRECTIONS]
    values, info = _watch(watch_key, kernel, rbm, state, directions, steps)
    names = ["free_energy", "activity", *(f"direction_{index + 1}" for index in range(directions.shape[1]))]
    traces = dict(zip(names, np.asarray(values, np.float64).T, strict=True))
    observables = {name: _diagnose(trace) for name, trace in traces.items() if np.ptp(trace) > 0}
    r_hat = max((figures["r_hat"] for figures in observables.values()), default=np.inf)
    effective = min((figures["effective_samples"] for figures in observables.values()), default=1.0)
    return MixingAudit(
        mixed=bool(r_hat <= MAX_R_HAT),
        r_hat=r_hat,
        effective_samples=effective,
        autocorrelation_time=chains * steps / effective,
        effective_samples_per_second=effective / seconds,
        effective_samples_per_sweep=effective / (chains * steps * kernel.sweeps),
        observables=observables,
        info={name: np.asarray(series, np.float64).mean(0).tolist() for name, series in info.items()},
        traces=traces,
    )


@partial(jax.jit, static_argnames="steps")
def _watch(key: Array, kernel: Kernel, rbm: RBM, state: HasRows, directions: Array, steps: int) -> tuple[Array, Info]:
    def step(state: HasRows, key: Array) -> tuple[HasRows, tuple[Array, Info]]:
        state, info = kernel.step(key, rbm, state)
        return state, (
            jnp.column_stack([rbm.free_energy(state.v), state.v.mean(-1), contract(state.v, directions)]),
            info,
        )

    return jax.lax.scan(step, state, jax.random.split(key, steps))[1]


def _diagnose(trace: np.ndarray) -> dict[str, float]:
    from arviz_stats.base import array_stats

    if not np.ptp(trace, axis=1).any():  # Frozen chains have no variance within them to compare with.
        return {"r_hat": np.inf, "effective_samples": float(len(trace))}
    with np.errstate(all="ignore"):
        r_hat, effective = array_stats.rhat(trace, method="rank"), array_stats.ess(trace, method="bulk")
    return {"r_hat": float(np.nan_to_num(r_hat, nan=np.inf, posinf=np.inf)), "effective_samples": float(effective)}
