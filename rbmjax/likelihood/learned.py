"""log Z by annealing from a learned proposal, with checks that say when it cannot be trusted."""

import dataclasses
import math
from typing import cast

import jax
import numpy as np
from scipy.special import softmax
from tqdm.auto import tqdm

from rbmjax._core.progress import progress_bar
from rbmjax._core.random import next_key
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.learner import CHAINS, Learner
from rbmjax.likelihood.scouts import scout_starts
from rbmjax.likelihood.weights import Weighted, bennett_log_ratio, log_mean_exp, pareto_k, standard_error
from rbmjax.model import RBM, with_hidden_bits
from rbmjax.units.two_valued import TwoValued

_SCOUTS, _RETURNING_SCOUTS = 8 * CHAINS, 128
_LESSON_STEPS, _LESSON_DRAWS = 4, 12 * CHAINS
_MIN_LESSONS, _MAX_LESSONS = 3, 8
# Effective shares of a lesson's draws: too poor to stop learning, and good enough for a short schedule.
_POOR_SHARE, _GOOD_SHARE = 0.01, 0.15
_SHORT_STEPS, _USUAL_STEPS, _GROWTH = 64, 256, 4
_MIN_DRAWS, _MORE_DRAWS, _MAX_DRAWS = 4 * CHAINS, 2 * CHAINS, 32 * CHAINS
# The error to aim at falls with the root of the sweeps allowed, from 0.035 at the default effort.
_ERROR_AT_ONE_SWEEP, _SMALLEST_TARGET = 50, 0.02
_MIN_EFFECTIVE_DRAWS = 300
_MAX_PARETO_K, _NEGLIGIBLE_SHARE = 0.7, 0.02
_MAX_BRIDGE_GAP = 0.15
# The worst of thousands of scouts gets to about log(draws) in light traps that hold no mass.
_SCOUT_MARGIN = 3.0
# Of a float32 sum, relative to its size.
_ROUNDING = 3e-7
_sample_hidden, _sample_visible = jax.jit(RBM.sample_hidden), jax.jit(RBM.sample_visible)


@dataclasses.dataclass(frozen=True)
class ProposalRound:
    """One set of draws, each annealed for `steps` steps. Estimates, errors, gaps and excesses are in nats.

    `bridge_gap` is Bennett's estimate, from these and from reversed chains, less `log_z`. `scout_excess` is the
    largest log Z that one reversed scout implies, less `log_z`. `pareto_k` is None if no draw holds 2% of the weight.
    """

    steps: int
    draws: int
    log_z: float
    error: float
    effective_sample_size: float
    pareto_k: float | None
    bridge_gap: float
    scout_excess: float

    def doubt(self) -> str | None:
        """Why this round cannot be trusted, or None if it passed every check."""
        if not self.effective_sample_size >= _MIN_EFFECTIVE_DRAWS:
            size = f"{self.effective_sample_size:.0f} of {self.draws:,} draws"
            return f"the effective sample size is {size}, below {_MIN_EFFECTIVE_DRAWS}"
        if self.pareto_k is not None and self.pareto_k > _MAX_PARETO_K:
            return f"the weights have a heavy tail (Pareto k = {self.pareto_k:.2f})"
        if not abs(self.bridge_gap) <= _MAX_BRIDGE_GAP:
            return f"the estimate and the bridge differ by {abs(self.bridge_gap):.2f} nats"
        if not self.scout_excess <= np.log(self.draws) + _SCOUT_MARGIN:
            return f"a scout came back {self.scout_excess:.1f} nats above it, so the proposal may be missing a mode"
        return None


def proposal_units(rbm: RBM) -> float:
    """The size of the layer that a proposal would imitate: the smaller of those with two values."""
    layers = (rbm.visible_units, rbm.visible), (rbm.hidden_units, rbm.hidden)
    return min((size for units, size in layers if isinstance(units, TwoValued)), default=math.inf)


class LearnedAnnealing:
    """Learns a proposal for the smaller layer, then anneals from it for ever more steps until the checks pass.

    `guides` are visible states that probably lie in the model's modes. `earlier` did this for a similar model.
    """

    def __init__(
        self, rbm: RBM, guides: np.ndarray, effort: Effort, seed: int, earlier: "LearnedAnnealing | None" = None
    ) -> None:
        self._rbm, self._generator = rbm, np.random.default_rng([seed, 1])
        self._is_turned = not (isinstance(rbm.hidden_units, TwoValued) and rbm.hidden == proposal_units(rbm))
        turned = rbm.transposed() if self._is_turned else rbm
        self._units, self._in_bits = cast(TwoValued, turned.hidden_units), with_hidden_bits(turned)
        self._log_z_offset = 0.0 if self._in_bits is turned else -float(turned.c.sum())
        self._sweeps, longest = effort.sweeps, max(effort.sweeps // _MIN_DRAWS, 1)
        self._target = max(_ERROR_AT_ONE_SWEEP / np.sqrt(effort.sweeps), _SMALLEST_TARGET)
        self.rounds: list[ProposalRound] = []
        self._learner: Learner
        with progress_bar("Learning a proposal", effort.progress, unit="draw") as bar:
            warm = earlier._learner if earlier else None
            self._learner = Learner(self._in_bits, self._scouts(guides), self._generator, warm)
            is_close = self._teach(1 if earlier else _MAX_LESSONS, bar)
            self._steps = min(_SHORT_STEPS if is_close else _USUAL_STEPS, longest)
            while True:
                bar.set_description(f"Annealing from the proposal, {self._steps:,} steps")
                draws = self._measured(self._steps >= longest, bar)
                self.rounds.append(latest := self._checked(draws))
                if self._steps >= longest or (latest.doubt() is None and latest.error <= 1.4 * self._target):
                    break
                self._learner.improve(draws)
                self._steps = min(_GROWTH * self._steps, longest)
        self.rows = self._as_rows(draws)

    def more_rows(self) -> Weighted:
        """Further draws on the last schedule."""
        return self._as_rows(self._learner.forward(self._steps, _MORE_DRAWS))

    def _scouts(self, guides: np.ndarray) -> np.ndarray:
        kinds = scout_starts(self._generator, self._rbm, None, CHAINS)
        guided = self._rbm.visible_units.states(self._generator.choice(guides, _SCOUTS - len(kinds) * CHAINS))
        v = np.concatenate([*kinds, guided])
        return self._units.bits(
            v if self._is_turned else np.asarray(_sample_hidden(self._rbm, next_key(self._generator), v))
        )

    def _teach(self, most: int, bar: tqdm) -> bool:
        """Give up to `most` lessons, and say whether the proposal came close to the model."""
        for lesson in range(1, most + 1):
            draws = self._learner.forward(_LESSON_STEPS, _LESSON_DRAWS)
            self._learner.improve(draws)
            bar.update(_LESSON_DRAWS)
            if draws.effective_share >= (_POOR_SHARE if lesson >= _MIN_LESSONS else 3 * _GOOD_SHARE):
                break
        return draws.effective_share >= _GOOD_SHARE

    def _measured(self, is_last: bool, bar: tqdm) -> Weighted:
        """Draw until the error is small, or a longer schedule would plainly be the cheaper way there."""
        most = min(_MAX_DRAWS, self._sweeps // self._steps)
        draws = self._learner.forward(self._steps, _MIN_DRAWS)
        bar.update(_MIN_DRAWS)
        while len(draws.states) < most and standard_error(draws.log_weights) > self._target:
            if not is_last and draws.effective_share < _GOOD_SHARE / 2:
                break
            draws += self._learner.forward(self._steps, _MORE_DRAWS)
            bar.update(_MORE_DRAWS)
        return draws

    def _checked(self, draws: Weighted) -> ProposalRound:
        learner, weights, log_z = self._learner, draws.log_weights, log_mean_exp(draws.log_weights)
        survivors = learner.wandered(draws.resampled(self._generator, CHAINS))[-1, _RETURNING_SCOUTS:]
        starts = np.concatenate([learner.stragglers(_RETURNING_SCOUTS), survivors])
        scouts, returned = np.split(
            learner.annealed(starts, self._steps, reverse=True).log_weights, [_RETURNING_SCOUTS]
        )
        gap = bennett_log_ratio(returned - log_z, weights - log_z)
        return ProposalRound(
            steps=self._steps,
            draws=len(weights),
            log_z=log_z + self._log_z_offset,
            error=float(np.linalg.norm([standard_error(weights), gap, _ROUNDING * log_z])),
            effective_sample_size=draws.effective_size,
            pareto_k=pareto_k(weights) if softmax(weights).max() > _NEGLIGIBLE_SHARE else None,
            bridge_gap=gap,
            scout_excess=float(scouts.max() - log_z),
        )

    def _as_rows(self, draws: Weighted) -> Weighted:
        blocks = np.split(self._units.from_bits(draws.states.astype(np.float32)), len(draws.states) // CHAINS)
        states = (x if self._is_turned else _sample_visible(self._rbm, next_key(self._generator), x) for x in blocks)
        return Weighted(np.concatenate([self._rbm.visible_units.rows(v) for v in states]), draws.log_weights)
