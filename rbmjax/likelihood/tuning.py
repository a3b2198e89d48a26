"""A better schedule, from the chains that took the last one."""

import dataclasses

import numpy as np

from rbmjax.likelihood.paths import STRETCHES, Journeys, Path, Schedule

# The share of steps that stay where they were, in case the last chains misjudged where they are needed.
_KEPT_SHARE = 0.1
_RIDGES = np.logspace(-4, 1, 11)


def tuned(path: Path, schedule: Schedule, forward: Journeys, scouts: Journeys, steps: int) -> Schedule:
    """The variance that a stretch adds falls as 1 / (its steps), so the sum is least when each adds as much."""
    need = forward.gains.std(0) + 1e-12
    shares = (1 - _KEPT_SHARE) * need / need.sum() + _KEPT_SHARE / STRETCHES
    betas = np.interp(np.arange(STRETCHES) / STRETCHES, np.cumsum([0, *shares]), schedule.betas)
    tilt = schedule.tilt + _underweight(path, forward, scouts)
    return dataclasses.replace(schedule, steps=steps, betas=np.append(betas, 1), tilt=tilt)


def _underweight(path: Path, forward: Journeys, scouts: Journeys) -> np.ndarray:
    """How a chain's log weight grows with each hidden unit. It is high in a mode that too few chains reach."""
    ahead, behind = path.hidden(forward.states[: len(scouts.states)]), path.hidden(scouts.states)
    log_z = forward.log_z[: len(ahead)]
    # Noise alone lifts the reversed chains' estimates above the others', by its variance.
    noise = _ridge(ahead, log_z)[1]
    return _ridge(np.concatenate([ahead, behind]), np.append(log_z, scouts.log_z - noise))[0]


def _ridge(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """The slopes under the penalty that predicts left-out rows best, and the mean squared error on those."""
    from sklearn.linear_model import RidgeCV

    fit = RidgeCV(_RIDGES * len(x) * max(x.var(0).sum(), 1e-9)).fit(x.astype(np.float64), y)
    return fit.coef_, -fit.best_score_
