"""Does a kernel sample the right distribution, and does it get there?"""

import dataclasses
from functools import partial

import jax
import numpy as np
from jax import Array

from rbmjax._core.random import seed_key
from rbmjax.diagnostics.small_models import (
    cell_numbers,
    cell_probabilities,
    draw_exactly,
    exact_marginals,
    small_models,
)
from rbmjax.errors import require_between, whole_number
from rbmjax.generation import prepared_kernel
from rbmjax.kernels.base import HasRows, Kernel, require_kernel
from rbmjax.kernels.running import advance_chains, random_start
from rbmjax.model import RBM

PASSED, WRONG, SLOW = "passed", "wrong distribution", "mixes too slowly"
_MIN_INVARIANCE_STEPS = 64
_WARM_UP_STEPS = 256
# Below this many expected chains, the tail of Pearson's statistic is not chi-square.
_MIN_EXPECTED = 25


@dataclasses.dataclass(frozen=True)
class ModelCheck:
    """After each number of `steps`: the p-values of chains from exact draws (invariance) and from noise."""

    model: str
    verdict: str
    steps: list[int]
    invariance_p: list[float]
    convergence_p: list[float]
    invariance_distance: list[float]
    convergence_distance: list[float]


@dataclasses.dataclass(frozen=True)
class CorrectnessAudit:
    """A test fails below the p-value `threshold`. Distances are total variation from the exact p(v)."""

    passed: bool
    verdict: str
    false_alarm_rate: float
    threshold: float
    checks: list[ModelCheck]


def audit_correctness(
    kernel: Kernel,
    *,
    chains: int = 20_000,
    max_steps: int = 4096,
    false_alarm_rate: float = 0.001,
    seed: int = 0,
    visible_units: str = "binary",
    hidden_units: str = "binary",
) -> CorrectnessAudit:
    """Compare independent chains with enumeration on five small models, by Pearson's chi-square test.

    Chains that start from exact draws must stay exact, or the verdict is "wrong distribution". Chains that start
    from noise must become exact within `max_steps`, or it is "mixes too slowly". A correct kernel that mixes in
    time fails with probability at most `false_alarm_rate`, over all the tests together.
    Each test has `chains` chains of `kernel`, and `seed` fixes their draws.
    With other `visible_units` or `hidden_units` than bits, there are two models of those kinds.
    """
    require_kernel(kernel)
    chains, max_steps = whole_number("chains", chains, 1000), whole_number("max_steps", max_steps, 1)
    require_between("false_alarm_rate", false_alarm_rate, 0, 1, strict=True)
    models = small_models(visible_units, hidden_units)
    pauses = sorted({min(4**power, max_steps) for power in range(max_steps.bit_length() // 2 + 2)})
    # Each invariance test can raise a false alarm, and so can each model's last convergence test.
    threshold = false_alarm_rate / (len(models) * (len(pauses) + 1))
    keys = jax.random.split(seed_key(seed), len(models))
    checks = [
        _check(key, name, kernel, rbm, chains, pauses, threshold)
        for key, (name, rbm) in zip(keys, models.items(), strict=True)
    ]
    verdict = next((bad for bad in (WRONG, SLOW) if any(check.verdict == bad for check in checks)), PASSED)
    return CorrectnessAudit(verdict == PASSED, verdict, false_alarm_rate, threshold, checks)


@partial(jax.jit, static_argnames="chains")
def _equilibrium(key: Array, kernel: Kernel, rbm: RBM, chains: int) -> HasRows:
    return kernel.equilibrium(key, rbm, partial(draw_exactly, count=chains))


def _check(
    key: Array, name: str, kernel: Kernel, rbm: RBM, chains: int, pauses: list[int], threshold: float
) -> ModelCheck:
    probabilities, kernel = cell_probabilities(rbm), prepared_kernel(kernel, rbm, exact_marginals(rbm), seed=0)
    exact_key, noise_key, stay_key, converge_key = jax.random.split(key, 4)
    staying, converging = _equilibrium(exact_key, kernel, rbm, chains), random_start(noise_key, kernel, rbm, chains)
    history: list[tuple[int, float, float, float, float]] = []
    verdict = SLOW
    for first, stop in zip([0, *pauses], pauses, strict=False):
        staying = advance_chains(stay_key, kernel, rbm, staying, first, stop, 0)
        converging = advance_chains(converge_key, kernel, rbm, converging, first, stop, _WARM_UP_STEPS)
        (stay_p, stay_distance), (converge_p, distance) = (
            _compare(cell_numbers(rbm, np.asarray(state.v)), probabilities) for state in (staying, converging)
        )
        history.append((stop, stay_p, converge_p, stay_distance, distance))
        if stay_p < threshold:
            verdict = WRONG
            break
        if converge_p >= threshold and stop >= min(_MIN_INVARIANCE_STEPS, pauses[-1]):
            verdict = PASSED
            break
    return ModelCheck(name, verdict, *map(list, zip(*history, strict=True)))


def _compare(cells: np.ndarray | None, probabilities: np.ndarray) -> tuple[float, float]:
    """The p-value and the total variation distance of the cells' histogram."""
    from scipy.special import chdtrc

    if cells is None:
        return 0.0, 1.0
    counts = np.bincount(cells, minlength=len(probabilities))
    order = np.argsort(probabilities)
    expected, observed = len(cells) * probabilities[order], counts[order]
    # The rarest states share one cell.
    pooled = max(np.searchsorted(expected, _MIN_EXPECTED), np.searchsorted(expected.cumsum(), _MIN_EXPECTED) + 1)
    expected, observed = (np.append(x[pooled:], x[:pooled].sum()) for x in (expected, observed))
    p_value = chdtrc(len(expected) - 1, ((observed - expected) ** 2 / expected).sum())
    return float(p_value), float(np.abs(counts / len(cells) - probabilities).sum() / 2)
