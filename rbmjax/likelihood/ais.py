"""Plain AIS, the reference of the literature, with checks that say when it cannot be trusted."""

import dataclasses

import numpy as np

from rbmjax._core.memory import require_memory
from rbmjax._core.progress import progress_bar
from rbmjax._core.random import next_key
from rbmjax.kernels.heating import independent_log_z, independent_states
from rbmjax.likelihood.annealing import Pass, anneal, refined_schedule
from rbmjax.likelihood.effort import Clock, Effort
from rbmjax.likelihood.scouts import SETTLING_SWEEPS, chosen_scouts, settled
from rbmjax.likelihood.weights import Weighted, effective_size, log_mean_exp
from rbmjax.model import RBM

_FIRST_STEPS = 1000
_GROWTH = 4
_BOOTSTRAP_DRAWS = 1000
_MIN_EFFECTIVE_SHARE = 0.4
_MIN_EFFECTIVE_CHAINS = 30
_GAP_ERRORS = 3.0
_MAX_GAP = 0.5
_SCOUT_MARGIN = 1.5


@dataclasses.dataclass(frozen=True)
class AISRound:
    """One schedule, run both ways. All figures but the counts are in nats."""

    steps: int
    chains: int
    log_z_forward: float
    forward_error: float
    effective_sample_size: float
    log_z_reverse: float
    reverse_error: float
    gap: float
    scout_excess: float

    def __str__(self) -> str:
        return (
            f"AIS, {self.steps:,} steps: forward {self.log_z_forward:.2f} ± {self.forward_error:.2f}, "
            f"reverse {self.log_z_reverse:.2f} ± {self.reverse_error:.2f}, gap {self.gap:+.2f}, "
            f"effective sample size {self.effective_sample_size:.0f} of {self.chains}"
        )

    def doubt(self) -> str | None:
        """Why this round cannot be trusted, or None if it passed every check."""
        needed = max(_MIN_EFFECTIVE_SHARE * self.chains, _MIN_EFFECTIVE_CHAINS)
        if not abs(self.gap) <= min(_MAX_GAP, _GAP_ERRORS * np.hypot(self.forward_error, self.reverse_error) + 1e-3):
            return f"forward and reverse AIS differ by {abs(self.gap):.2f} nats"
        if not self.effective_sample_size >= needed:
            return (
                f"the effective sample size is {self.effective_sample_size:.0f} of {self.chains} chains, "
                f"below {needed:.0f}"
            )
        if not self.scout_excess <= _SCOUT_MARGIN:
            return (
                f"a chain from another start came back {self.scout_excess:.1f} nats above every other, "
                "so forward AIS may be missing a mode"
            )
        return None


class AIS:
    """Runs ever longer schedules until one passes its checks or is as long as `effort` allows.

    Half of the reverse chains start where the forward ones ended, resampled by weight, and give the reverse
    estimate. A mode that forward AIS never finds would escape them too. So the other half are scouts, which
    start elsewhere: one that sits in a heavier mode returns with an outlying weight.
    """

    def __init__(self, rbm: RBM, marginals: np.ndarray, rows: np.ndarray | None, effort: Effort, seed: int) -> None:
        require_memory(40 * effort.chains * (rbm.visible + rbm.hidden), "AIS", "Lower ``chains``.")
        self._rbm, self._base, self._effort = rbm, rbm.visible_units.field_for(marginals), effort
        self._generator, clock, most = np.random.default_rng(seed), Clock(effort.seconds), effort.max_steps or np.inf
        self._scouts = chosen_scouts(self._generator, rbm, rows, effort.chains, effort.chains // 2, SETTLING_SWEEPS)
        self._betas = np.linspace(0, 1, int(min(_FIRST_STEPS, most)) + 1)
        self.rounds: list[AISRound] = []
        while True:
            forward, steps = self._run_round(), len(self._betas) - 1
            clock.did(steps)
            longer = int(min(_GROWTH * steps, most))
            self.is_late = steps < most and clock.affordable < longer
            if self.rounds[-1].doubt() is None or steps >= most or self.is_late:
                break
            self._betas = refined_schedule(self._betas, forward, longer)

    def _run_round(self) -> Pass:
        rbm, generator, steps = self._rbm, self._generator, len(self._betas) - 1
        with progress_bar(f"AIS, {steps:,} steps each way", self._effort.progress, total=2 * steps, unit="step") as bar:
            starts = independent_states(next_key(generator), rbm, self._base, self._effort.chains)
            forward = anneal(next_key(generator), rbm, self._base, starts, self._betas, bar.update)
            ends = Weighted(np.asarray(forward.v), forward.log_weights)
            survivors = ends.resampled(generator, self._effort.chains - len(self._scouts))
            starts = settled(next_key(generator), rbm, np.concatenate([survivors, self._scouts]))
            reverse = anneal(next_key(generator), rbm, self._base, starts, self._betas[::-1], bar.update)
        base_log_z = float(independent_log_z(rbm, self._base))
        self.rounds.append(_summarize(generator, steps, base_log_z, forward, reverse, len(survivors)))
        return forward


def _summarize(
    generator: np.random.Generator, steps: int, log_z_base: float, forward: Pass, reverse: Pass, survivors: int
) -> AISRound:
    # Each chain's own opinion of log Z.
    ahead, behind = log_z_base + forward.log_weights, log_z_base - reverse.log_weights
    returned, scouts = behind[:survivors], behind[survivors:]
    log_z_forward, forward_error = _with_error(generator, ahead)
    minus_log_z_reverse, reverse_error = _with_error(generator, -returned)
    return AISRound(
        steps=steps,
        chains=len(ahead),
        log_z_forward=log_z_forward,
        forward_error=forward_error,
        effective_sample_size=effective_size(ahead),
        log_z_reverse=-minus_log_z_reverse,
        reverse_error=reverse_error,
        gap=-minus_log_z_reverse - log_z_forward,
        scout_excess=float(scouts.max() - max(ahead.max(), returned.max())),
    )


def _with_error(generator: np.random.Generator, values: np.ndarray) -> tuple[float, float]:
    """The estimate and its bootstrap standard error."""
    resampled = [
        np.logaddexp.reduce(generator.choice(values, (10, len(values))), axis=1) for _ in range(_BOOTSTRAP_DRAWS // 10)
    ]
    return log_mean_exp(values), float(np.std(resampled))
