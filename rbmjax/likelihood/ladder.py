"""log Z from a saved ladder of earlier models: a second opinion that shares nothing with AIS."""

import dataclasses
from collections.abc import Sequence

import jax
import numpy as np
from jax import Array

from rbmjax._core.progress import progress_bar
from rbmjax._core.random import seed_key
from rbmjax.errors import InputError, Message, whole_number
from rbmjax.kernels.running import random_start
from rbmjax.kernels.trajectory import Trajectory, TrajectoryTempering, all_rungs
from rbmjax.likelihood.weights import bennett_log_ratio
from rbmjax.model import RBM, checked_model

_READINGS = 100
_GROUPS = 16
_MIN_ROUND_TRIPS = 2
_MIN_SWAP_RATE = 0.01
_DRIFT_ERRORS = 3.5
_SCOUTS, _SCOUT_STEPS = 32, 300
# The divergence of neighbours that swap at a rate of about 0.4.
_BRIDGED_GAP = 1.5
_MAX_BRIDGES = 60


@dataclasses.dataclass(frozen=True)
class LadderEstimate:
    """In nats, with a standard error. `round_trips` is per chain, while it was measured."""

    log_z: float
    log_z_error: float
    reliable: bool
    reason: Message | None
    round_trips: float
    swap_rates: list[float]


def ladder_log_z(
    rbm: RBM, ladder: Sequence[RBM], *, chains: int = 32, steps: int = 2000, seed: int = 0, progress: bool = False
) -> LadderEstimate:
    """Sum log(Z_r / Z_{r+1}) down `ladder`, whose last model has independent units and so a known Z.

    Each ratio is Bennett's (1976), and the error is a jackknife over chains. Wide gaps are bridged first.

    Args:
        rbm: The model.
        ladder: Its earlier models, from `load_model(path).ladder`.
        chains: How many independent copies of the ladder run.
        steps: Each warms up for so many steps, and is measured for as many more.
        seed: Of every random draw.
        progress: Show a progress bar.
    """
    chains, steps = whole_number("chains", chains, _GROUPS), whole_number("steps", steps, 2)
    rbm, ladder = checked_model(rbm), bridged_ladder(rbm, ladder, seed)
    kernel, key = TrajectoryTempering().with_ladder(ladder), seed_key(seed)
    readings = min(_READINGS, steps)
    state, measured = random_start(jax.random.fold_in(key, 2 * readings), kernel, rbm, chains), []
    for reading in progress_bar("Ladder", progress, range(2 * readings)):
        state, *figures = jax.block_until_ready(
            _advance(jax.random.fold_in(key, reading), kernel, rbm, state, steps // readings)
        )
        measured.append(figures)
    down, up, trips = (np.asarray(series, np.float64) for series in zip(*measured[readings:], strict=True))

    last = ladder[-1]
    base = float(last.visible_units.log_partition(last.b)) + float(last.hidden_units.log_partition(last.c))
    log_ratio, error = _jackknife(down, up)
    (early, early_error), (late, late_error) = (
        _jackknife(down[half], up[half]) for half in np.array_split(np.arange(readings), 2)
    )
    rates = np.exp(np.minimum(up - down, 0)).mean((0, 2))
    reason = None
    if rates.min() < _MIN_SWAP_RATE:
        reason = f"One pair of rungs swaps at a rate of only {rates.min():.1g}. Train with more rungs or a lower lr."
    elif trips.sum() < _MIN_ROUND_TRIPS:
        reason = f"A chain made only {trips.sum():.1f} round trips. Raise ``steps`` (now {steps})."
    elif abs(early - late) > _DRIFT_ERRORS * np.hypot(early_error, late_error) + 1e-3:
        reason = f"The estimate drifted by {late - early:+.2f} nats. Raise ``steps`` (now {steps})."
    doubt = Message(reason) if reason else None
    return LadderEstimate(float(base + log_ratio), error, not doubt, doubt, float(trips.sum()), rates.tolist())


def bridged_ladder(rbm: RBM, ladder: Sequence[RBM], seed: int) -> list[RBM]:
    """`ladder` with straight-line models added across its wide gaps, which a noisy or long training leaves."""
    rbm, ladder = checked_model(rbm), [checked_model(rung) for rung in ladder]
    if len(ladder) < 2 or np.any(ladder[-1].W):
        raise InputError("A ladder needs two or more models, and the last must have W = 0.")
    kernel, (start_key, key) = TrajectoryTempering().with_ladder(ladder), jax.random.split(seed_key(seed))
    _, down, up, _ = _advance(key, kernel, rbm, random_start(start_key, kernel, rbm, _SCOUTS), _SCOUT_STEPS)
    # A divergence falls with the square of the distance.
    lengths = np.sqrt(np.maximum(np.asarray(down - up, np.float64).mean(1), 0) / _BRIDGED_GAP)
    pieces = np.maximum(np.ceil(lengths * min(1, _MAX_BRIDGES / max(lengths.sum(), 1))), 1).astype(int)
    return [
        jax.tree.map(lambda near, far, share=share: (1 - share) * near + share * far, newer, older)
        for newer, older, count in zip([rbm, *ladder], ladder, pieces, strict=False)
        for share in (np.arange(1, count + 1) / count).tolist()
    ]


@jax.jit
def _advance(
    key: Array, kernel: TrajectoryTempering, rbm: RBM, state: Trajectory, steps: int
) -> tuple[Trajectory, Array, Array, Array]:
    """The state; F_{r+1} - F_r at the replicas of rung r and at those of rung r + 1; and the round trips."""

    def step(number: Array, carry: tuple[Trajectory, Array]) -> tuple[Trajectory, Array]:
        state, info = kernel.step(jax.random.fold_in(key, number), rbm, carry[0])
        return state, carry[1] + info["round_trips"]

    state, trips = jax.lax.fori_loop(0, steps, step, (state, np.float32(0)))
    newer = jax.tree.map(lambda x: x[:-1], all_rungs(rbm, state.earlier))
    energy, v = jax.vmap(RBM.free_energy), state.ladder.replicas.v
    down, up = (energy(state.earlier, x) - energy(newer, x) for x in (v[:-1], v[1:]))
    return state, down, up, trips


def _jackknife(down: np.ndarray, up: np.ndarray) -> tuple[float, float]:
    """The arrays are (readings, pairs, chains)."""
    group = np.arange(down.shape[2]) % _GROUPS
    without = [_log_ratio(down[..., group != left], up[..., group != left]) for left in range(_GROUPS)]
    return _log_ratio(down, up), float(np.std(without) * np.sqrt(_GROUPS - 1))


def _log_ratio(down: np.ndarray, up: np.ndarray) -> float:
    return sum(bennett_log_ratio(down[:, pair], up[:, pair]) for pair in range(down.shape[1]))
