"""Signs that a training is going wrong, each with a remedy. None of them reads the test rows."""

import dataclasses

import numpy as np

from rbmjax.errors import Message
from rbmjax.kernels.trajectory import TrajectoryTempering
from rbmjax.samplers.jumping import Jumping
from rbmjax.training.monitor import Monitor, Point
from rbmjax.training.natural import Natural
from rbmjax.training.parameter_sampling import SGHMC
from rbmjax.training.trainer import Trainer

_FALL_SHARE = 0.02
# One bad point can be chance, so a sign must hold at so many in a row.
_POINTS = 3
_LOST_SHARE = 0.1
_DRIFT_SHARE = 0.003
_DEAD_SWAP_RATE = 0.01
_UNMET_SHARE = 0.02
_SLOW_PACE = 1 / 16


@dataclasses.dataclass(frozen=True)
class Signs:
    """A training so far. `final` holds the kept model's likelihood on each split, once it is known."""

    trainer: Trainer
    monitor: Monitor
    history: list[Point]
    final: dict[str, float] = dataclasses.field(default_factory=dict)
    can_jump: bool = True

    def warnings(self) -> dict[str, Message]:
        """By kind, so that each can be given once."""
        checks = self.harm, self.fall, self.peak, self.lost_data, self.dead_ladder, self.unmet_chains, self.retreats
        return {check.__name__: Message(text) for check in (*checks, self.burn_in) if (text := check())}

    def harm(self) -> str | None:
        for split in ("train", "valid") if self.monitor.split == "valid" else ("train",):
            baseline = self.monitor.independent_log_likelihood(split)
            bounds = [p.likelihood_bound for p in self.history if p.likelihood_bound is not None and split == "train"]
            recent = ([value for _, value in self._curve(split)] or bounds)[-2:]
            # A model that is still climbing from a poor start has done no harm.
            is_sinking = len(recent) == 2 and recent[1] < recent[0] and not self.monitor.keeps_best
            latest = self.final.get(split, max(recent) if is_sinking else np.inf)
            if latest < baseline - _FALL_SHARE * (self._scale or abs(baseline)) - 0.01:
                remedy = self._better_chains() if split == "train" else "It overfits: use ``keep='best'``."
                rows = "training" if split == "train" else "validation"
                return f"On the {rows} rows, the model is worse than independent units ({baseline:.2f}). {remedy}"
        return None

    def fall(self) -> str | None:
        fall = self._fall(self._curve("train"))
        return fall and f"The training likelihood {fall}. {self._better_chains()}"

    def peak(self) -> str | None:
        # When the training rows fall too, the chains are at fault and not overfitting.
        if self.monitor.split != "valid" or self.monitor.keeps_best or self.fall() or self.lost_data():
            return None
        label, curve = "likelihood", self._curve("valid")
        if not curve:
            label, curve = "pseudo-likelihood", self._curve("pseudo")
        fall = self._fall(curve)
        return fall and f"The validation {label} has peaked: it {fall}. Use ``keep='best'``."

    def lost_data(self) -> str | None:
        shares = [point.lost_share or 0 for point in self.history[-_POINTS:]]
        if len(shares) < _POINTS or min(shares) < _LOST_SHARE:
            return None
        return f"No chain visits clusters that hold {shares[-1]:.0%} of the data. {self._better_chains()}"

    def dead_ladder(self) -> str | None:
        rates = [np.min(rate) for rate in self._recent("swap_rate") if isinstance(rate, list)]
        if not rates or max(rates) >= _DEAD_SWAP_RATE:
            return None
        is_trajectory = isinstance(self.trainer.sampler.markov_kernel, TrajectoryTempering)
        more_rungs = "Give it more rungs" + ", or use ``sampler='jump'``" * self.can_jump + "."
        remedy = "Use ``sampler='ptt'``." if is_trajectory else more_rungs
        return f"The ladder has stopped swapping: one pair of rungs does so at a rate of {rates[-1]:.1g}. {remedy}"

    def unmet_chains(self) -> str | None:
        if not (shares := self._recent("unmet")) or min(shares) < _UNMET_SHARE:
            return None
        return (
            f"{shares[-1]:.0%} of the coupled chains are cut short before they meet, so the gradient is biased. "
            "Use ``sampler='jump'``."
        )

    def retreats(self) -> str | None:
        if not (paces := self._recent("pace")) or max(paces) > _SLOW_PACE:
            return None
        return f"Training keeps returning to its checkpoint, and steps are down to {paces[-1]:.1%}. Lower ``lr``."

    def burn_in(self) -> str | None:
        if not isinstance(optimizer := self.trainer.optimizer, SGHMC):
            return None
        updates, bounds = self.trainer.updates, [(p.update, p.likelihood_bound) for p in self.history]
        curve = self._curve("train") or [(update, bound) for update, bound in bounds if bound is not None]
        drift = _drift([value for update, value in curve if update > optimizer.burn_in * updates])
        if not drift or curve[-1][0] < updates or abs(drift) < _DRIFT_SHARE * (self._scale or abs(curve[-1][1])):
            return None
        return f"The burn-in was too short: over the draws, the fit drifted by {drift:+.2g} nats. Raise ``updates``."

    def _better_chains(self) -> str:
        if isinstance(self.trainer.sampler, Jumping):
            return "Lower ``lr``."
        return "Use ``sampler='jump'``." if self.can_jump else "Lower ``lr``, or raise ``k``."

    def _curve(self, split: str) -> list[tuple[int, float]]:
        return [(point.update, value) for point in self.history if (value := point.log_likelihood(split)) is not None]

    def _fall(self, curve: list[tuple[int, float]]) -> str | None:
        # An optimizer that samples the parameters goes up and down by design.
        optimizer, is_under_way = self.trainer.optimizer, self.history[-1].update < self.trainer.updates
        # So does the natural step, until its schedule has shortened it.
        is_unsettled = isinstance(optimizer, Natural) and optimizer.schedule != "constant" and is_under_way
        return None if isinstance(optimizer, SGHMC) or is_unsettled else describe_fall(curve, self._scale)

    @property
    def _scale(self) -> float | None:
        """A density depends on the units of its columns and may be near 0, so its own size is no yardstick."""
        return None if self.monitor.data.units.is_discrete else self.monitor.data.train.shape[1]

    def _recent(self, name: str) -> list:
        values = [point.info[name] for point in self.history if name in point.info]
        return values[-_POINTS:] if len(values) >= _POINTS else []


def _drift(values: list[float]) -> float | None:
    """How far a straight line through `values` rises or falls, if that is four standard errors or more."""
    if len(values) < 2 * _POINTS:
        return None
    (rise, _), covariance = np.polyfit(np.linspace(0, 1, len(values)), values, 1, cov=True)
    return float(rise) if abs(rise) > 4 * np.sqrt(covariance[0, 0]) else None


def describe_fall(curve: list[tuple[int, float]], scale: float | None = None) -> str | None:
    """Words for a curve whose whole last quarter lies clearly below its peak."""
    if len(curve) <= _POINTS:
        return None
    peak_update, peak = max(curve, key=lambda point: point[1])
    if max(value for _, value in curve[-max(_POINTS, len(curve) // 4) :]) >= peak - _FALL_SHARE * (scale or abs(peak)):
        return None
    return f"fell from {peak:.2f} at update {peak_update} to {curve[-1][1]:.2f}"
