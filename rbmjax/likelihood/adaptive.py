"""log Z by annealing that tunes itself to the model, and goes on until it passes its checks."""

import dataclasses
import math

import numpy as np
from tqdm.auto import tqdm

from rbmjax._core.progress import progress_bar
from rbmjax.likelihood.effort import Clock, Effort
from rbmjax.likelihood.paths import STRETCHES, Journeys, Path, Schedule, block_size, paths_of
from rbmjax.likelihood.scouts import chosen_scouts
from rbmjax.likelihood.tuning import tuned
from rbmjax.likelihood.weights import Weighted, effective_size, log_mean_exp, standard_error
from rbmjax.model import RBM

_FIRST_STEPS = 2 * STRETCHES
# The steps that a path is taken to need until it has been tried. A try of the joint one costs next to nothing.
_USUAL_STEPS = {"joint": 0, "collapsed": 1200}
# The variance of the log weights to aim at. Much more needs too many chains, and much less too many steps.
_VARIANCE = 0.65
# The fewest chains that may pass, times the squared error.
_FEWEST = 0.45
_LEAST_GROWTH, _MOST_GROWTH = 2, 5
# A schedule is kept while the chains that it lacks are at most this many times the fewest that can pass.
_MOST_CHAINS = 3
# The most mass that may hide in a mode that only scouts know counts as this many standard errors.
_HIDDEN_ERRORS = 3
# Of a float32 sum, relative to its size.
_ROUNDING = 3e-7
_SETTLING_SWEEPS = 50


@dataclasses.dataclass(frozen=True)
class AdaptiveRound:
    """`chains` chains that each took `steps` steps along a `path`. The other figures but the size are in nats.

    `scout_excess` is the largest log Z that one reversed scout implies, less `log_z`. `gap` is their median.
    """

    path: str
    steps: int
    chains: int
    log_z: float
    error: float
    effective_sample_size: float
    scout_excess: float
    gap: float

    def __str__(self) -> str:
        return (
            f"The {self.path} path, {self.steps:,} steps: {self.log_z:.2f} ± {self.error:.2f}, "
            f"effective sample size {self.effective_sample_size:,.0f} of {self.chains:,}"
        )

    def needed_chains(self, error: float) -> dict[str, float]:
        """How many chains on this schedule would pass each check, keyed by what is said until then."""
        size, excess = self.effective_sample_size, self.scout_excess
        return {
            f"{self.chains} chains are too few to judge": _FEWEST / error**2,
            f"the effective sample size is {size:.0f} of {self.chains:,} chains": (self.chains / size - 1) / error**2,
            f"a scout came back {excess:.1f} nats above the estimate, so a mode may be missing": (
                _hidden_error(excess, 1) / error
            ),
        }

    def shortage(self, error: float) -> float:
        """How many times as many chains would pass every check."""
        return float(np.nan_to_num(np.max(list(self.needed_chains(error).values())), nan=np.inf)) / self.chains

    def doubt(self, error: float) -> str | None:
        """Why this round cannot be trusted to within `error`, or None if it passed every check."""
        needed = self.needed_chains(error)
        return None if self.shortage(error) <= 1 else max(needed, key=needed.__getitem__)


class AdaptiveAnnealing:
    """Rounds of ever longer and better schedules, each on the path that promises the least work.

    Forward chains give the estimate. They cannot tell of a mode that they never find, so scouts start in whatever
    modes can be found and anneal in reverse. One that sits in a mode which too few chains reach has a high weight.
    """

    def __init__(
        self, rbm: RBM, marginals: np.ndarray | None, rows: np.ndarray | None, effort: Effort, seed: int
    ) -> None:
        self._effort, self._clock, self._generator = effort, Clock(effort.seconds), np.random.default_rng([seed, 1])
        self._scouts = chosen_scouts(self._generator, rbm, rows, block_size(), block_size(), _SETTLING_SWEEPS)
        units, paths = rbm.visible_units, paths_of(rbm, self._generator)
        guides = self._scouts
        if rows is not None and marginals is not None:  # Without those, the rows may be outliers.
            guides = np.asarray(units.states(self._generator.choice(rows, block_size())))
        means = units.features(self._scouts).mean(0) if marginals is None else marginals
        schedules = {name: path.first_schedule(_FIRST_STEPS, means, guides) for name, path in paths.items()}
        outlook = {name: _USUAL_STEPS[name] * path.step_cost for name, path in paths.items()}
        self._most_work = effort.sweeps * paths["joint"].step_cost
        self._fewest = max(_FEWEST / effort.error**2, block_size())
        self.rounds: list[AdaptiveRound] = []
        results: list[tuple[AdaptiveRound, Schedule, Weighted]] = []
        with progress_bar("log Z", effort.progress, unit="chain") as bar:
            while outlook:
                path = paths[name := min(outlook, key=outlook.__getitem__)]
                if not (schedule := self._affordable(path, schedules[name])):
                    del outlook[name]
                    continue
                forward, scouts = self._round(path, schedule, bar)
                results.append((self.rounds[-1], schedule, ends := path.visible(forward)))
                is_hopeless = not np.isfinite([*forward.log_z, *scouts.log_z]).all()
                if is_hopeless or self.rounds[-1].doubt(effort.error) is None:
                    break
                shortfall = self._shortfall(forward)
                outlook[name] = schedule.steps * shortfall * path.step_cost
                steps = STRETCHES * round(schedule.steps * np.clip(shortfall, _LEAST_GROWTH, _MOST_GROWTH) / STRETCHES)
                schedules[name] = tuned(path, schedule, forward, scouts, steps)
                self._renew_scouts(path.visible(scouts), ends)
        # If none passed, the one that came nearest gives the estimate.
        results.sort(key=lambda result: -result[0].shortage(effort.error))
        self.rounds, (_, self.schedule, self.states) = [result[0] for result in results], results[-1]

    def _affordable(self, path: Path, schedule: Schedule) -> Schedule | None:
        """`schedule`, shortened until a round that could pass fits the effort. None if that would be no advance."""
        by_sweeps = self._most_work / self._fewest
        by_clock = self._clock.affordable / (self._fewest + 2.5 * block_size())
        self.is_late = by_clock < by_sweeps
        if not self.rounds:
            return schedule
        steps = STRETCHES * int(min(schedule.steps, min(by_sweeps, by_clock) / path.step_cost) / STRETCHES)
        longest = max((past.steps for past in self.rounds if past.path == path.name), default=STRETCHES)
        return dataclasses.replace(schedule, steps=steps) if steps >= 1.5 * longest else None

    def _round(self, path: Path, schedule: Schedule, bar: tqdm) -> tuple[Journeys, Journeys]:
        """Add chains for as long as that is the cheaper way to pass."""
        bar.set_description(f"log Z, {schedule.steps:,} steps")
        scouts, error = path.backward(schedule, self._scouts, schedule.steps // 8), self._effort.error
        work = block_size() * schedule.steps * path.step_cost
        self._clock.did(work)
        forward = path.forward(schedule)
        while True:
            self._clock.did(work)
            found = _summary(schedule, forward, scouts)
            bar.update(block_size())
            bar.set_postfix_str(f"{found.log_z:.2f} ± {found.error:.2f}")
            lacking, spent = (found.shortage(error) - 1) * found.chains, work * found.chains / block_size()
            can_pay = self._clock.affordable > work and spent < _MOST_CHAINS * self._most_work
            if not (can_pay and 0 < lacking <= _MOST_CHAINS * self._fewest):
                self.rounds.append(found)
                return forward, scouts
            forward += path.forward(schedule)

    def _shortfall(self, forward: Journeys) -> float:
        """How many times as long the last schedule should probably be."""
        last = self.rounds[-1]
        share = last.effective_sample_size / last.chains
        # With few effective chains the share says little. With many, chains that are lost do no harm.
        variance = -math.log(share) if share > 0.15 else max(float(forward.log_z.var()), 2)
        return max(variance / _VARIANCE, (last.scout_excess / 3.5) ** 2, _LEAST_GROWTH)

    def _renew_scouts(self, scouts: Weighted, ends: Weighted) -> None:
        """The quarter that found least gives way to the forward chains of most weight."""
        count = len(scouts.states) // 4
        kept, new = np.argsort(scouts.log_weights)[count:], np.argsort(ends.log_weights)[-count:]
        self._scouts = np.concatenate([scouts.states[kept], ends.states[new]])


def _hidden_error(excess: float, chains: int) -> float:
    """A mode that is e^`excess` times too rare, and that no chain found, may hold e^excess / `chains` of the mass."""
    return math.exp(min(excess, 500)) / chains / _HIDDEN_ERRORS


def _summary(schedule: Schedule, forward: Journeys, scouts: Journeys) -> AdaptiveRound:
    log_z = log_mean_exp(forward.log_z)
    excess = float(scouts.log_z.max() - log_z)
    # Where that term is large, the round fails its check, and the figure would mean nothing.
    hidden = min(_hidden_error(excess, len(forward.log_z)), 1)
    return AdaptiveRound(
        path=schedule.path,
        steps=schedule.steps,
        chains=len(forward.log_z),
        log_z=log_z,
        error=max(standard_error(forward.log_z), hidden, _ROUNDING * abs(log_z)),
        effective_sample_size=effective_size(forward.log_z),
        scout_excess=excess,
        gap=float(np.median(scouts.log_z) - log_z),
    )
