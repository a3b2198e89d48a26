"""The course of a search: climb with short trainings, climb on from the best with longer ones, and train the winner."""

import dataclasses
import math
import time
from collections.abc import Callable
from typing import Generic

from rbmjax.comparison.searching.folds import folds_of, held_out_rows
from rbmjax.comparison.searching.journal import Candidate, Journal
from rbmjax.comparison.searching.space import Settings, Space
from rbmjax.comparison.searching.timetable import GROWTH, Timetable
from rbmjax.comparison.stores import Job, Memory, Runs, Stored
from rbmjax.comparison.trials import Trial
from rbmjax.data.dataset import Dataset
from rbmjax.errors import InputError, Message
from rbmjax.likelihood.effort import Effort

_FINALISTS = 3
# Shorter trainings than this say too little about long ones.
_SHORTEST = 500
# A larger model is tried only if the final training could give it this many updates.
_ENOUGH_UPDATES = 5000
# The final model trains at most this many times as long as its settings were validated for.
_MOST_GROWTH = 30
# What the final training gets when the budget is already spent: a share of it, and a number of updates.
_LEAST_SHARE, _LEAST_UPDATES = 0.15, 200
# The final model may fall this far short of its candidate: in errors of log Z, and as a share of the score.
_ERRORS, _SLACK = 3, 0.01


@dataclasses.dataclass(frozen=True)
class Outcome(Generic[Stored]):
    """The final model's `trial` and the `settings` that were chosen for it."""

    settings: Settings
    trial: Stored
    warnings: list[Message]


class Search(Generic[Stored]):
    """Candidates are trained in memory, and the final model in the `store`. `keep` hears of every step.

    The folds are made from `data`, and only the final job holds the test rows.
    """

    def __init__(
        self,
        space: Space,
        data: Dataset,
        store: Runs[Stored],
        journal: Journal,
        keep: Callable[[Journal], None],
        devices: int | str = 1,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._space, self._store, self._journal, self._keep = space, store, journal, keep
        self._folds, self._trials, self._clock = folds_of(data), Memory(False, devices=devices), clock
        self._times = Timetable(space, len(self._folds), journal.budget, journal.spent, devices, clock)
        self.folds, self.validation_rows = len(self._folds), held_out_rows(self._folds)
        # How many nats each of the space's moves lost, when it was last tried.
        self._losses: dict[int, float] = {}

    def conduct(self) -> Outcome[Stored]:
        journal, warnings = self._journal, list[Message]()
        if not journal.finals:
            journal.finals = self._finals(*self._explore())
            self._record()
        if not journal.candidates:
            warnings.append(Message(f"``seconds={journal.budget:g}`` left no time to compare any settings. Raise it."))
        for settings in journal.finals:
            (trial,) = self._store.run([Job("final", "final", self._space.training(settings), effort=self._effort())])
            assert trial is not None
            if (flaw := self._flaw(settings, trial)) is None:
                return Outcome(settings, trial, warnings)
            hidden = self._space.training(settings).spec.hidden
            warnings.append(
                Message(f"A model of {hidden} hidden units and {trial.updates:,} updates was dropped: {flaw}.")
            )
        remedy = "Lower ``lr``, or leave it out." if trial.status == "diverged" else "Raise ``seconds``, or fix less."
        raise InputError(f"The search found no model that can be trusted: with the last, {flaw}. {remedy}")

    def _explore(self) -> tuple[Candidate | None, bool]:
        """The best candidate, if any can be chosen, and whether it may train for longer."""
        journal, times = self._journal, self._times
        start = journal.leader.settings if journal.leader else self._space.first
        times.prepare(start)
        # Few lengths are possible, so that a repeat mostly tries the same candidates.
        doublings = round(math.log2(times.unit / times.pace(self._space.with_first_sampler(start)) / _SHORTEST))
        journal.length = journal.length or _SHORTEST * 2 ** max(doublings, 0)

        short, tried = self._climb([start], journal.length, times.reserves[0])
        if short is None:
            return journal.leader, True
        others = sorted((own for own in tried if own.reliable and own is not short), key=lambda own: -own.merit)
        finalists = [own.settings for own in (short, *others)][:_FINALISTS]
        long, _ = self._climb(finalists, GROWTH * journal.length, times.reserves[1])
        if long and short.beats(long) and (long.train_log_likelihood or 0) > (short.train_log_likelihood or 0):
            return short, False  # The longer training overfits.
        return long or short, True

    def _climb(self, entrants: list[Settings], length: int, reserve: float) -> tuple[Candidate | None, list[Candidate]]:
        """From the best of `entrants`, move to a better neighbour until there is none, or only `reserve` is left."""
        tried: list[Candidate] = []
        for settings in entrants:
            if (candidate := self._tried(settings, length, reserve)) is None:
                break
            tried.append(candidate)
        if not tried:
            return None, tried
        leader = max(tried, key=lambda own: own.merit)
        while better := self._better_neighbour(leader, tried, length, reserve):
            leader = better
        return leader if leader.reliable else None, tried

    def _better_neighbour(
        self, leader: Candidate, tried: list[Candidate], length: int, reserve: float
    ) -> Candidate | None:
        """Moves that have not been tried or have gained come first, then those that lost least."""
        moves = enumerate(self._space.neighbours(leader.settings))
        for move, settings in sorted(moves, key=lambda each: self._losses.get(each[0], -math.inf)):
            is_larger = settings.get("hidden", 0) > leader.settings.get("hidden", 0)
            if is_larger and self._times.final < _ENOUGH_UPDATES * self._times.pace(settings):
                continue
            if (candidate := self._tried(settings, length, reserve)) is None:
                continue
            tried += [candidate] * (candidate not in tried)
            if candidate.beats(leader):
                self._losses.pop(move, None)
                return candidate
            self._losses[move] = leader.merit - candidate.merit if candidate.reliable else math.inf
        return None

    def _tried(self, settings: Settings, length: int, reserve: float) -> Candidate | None:
        """The candidate of these settings, unless training it would leave less than `reserve`."""
        settings = settings | {"updates": self._updates(settings, length)}
        if known := next((own for own in self._journal.candidates if own.settings == settings), None):
            return known
        if self._times.left - self._times.cost(settings) < reserve:
            return None
        began = self._clock()
        trainings = (self._space.training(settings, fold) for fold in self._folds)
        jobs = [Job("candidate", "candidate", each, is_tuning=True, effort=self._effort(True)) for each in trainings]
        candidate = Candidate.of(settings, self._trials.run(jobs))
        self._times.note(settings, candidate.train_seconds, self._clock() - began)
        self._journal.candidates.append(candidate)
        self._record()
        return candidate

    def _updates(self, settings: Settings, length: int) -> int:
        """Sizes are compared at equal updates, and samplers at equal work."""
        if "updates" not in self._space.open:
            return min(length, self._space.spec.updates)
        return _rounded(
            length * self._times.work(self._space.with_first_sampler(settings)) / self._times.work(settings)
        )

    def _finals(self, winner: Candidate | None, may_grow: bool) -> list[Settings]:
        """The winner for all the time that is left, then as it was validated, then at a size that is safe."""
        space, times, self._journal.leader = self._space, self._times, winner
        settings = winner.settings if winner else space.first
        times.prepare(settings)
        if "updates" in space.open:
            seconds = max(times.left - times.closing, _LEAST_SHARE * self._journal.budget)
            updates = max(_rounded(seconds / times.pace(settings)), _LEAST_UPDATES)
            proven = settings.get("updates", max(updates // GROWTH**2, _LEAST_UPDATES))
            lengths = [min(max(updates, proven), _MOST_GROWTH * proven if may_grow else proven), proven]
        else:
            lengths = [space.spec.updates]
        finals = [settings | {"updates": updates} for updates in lengths]
        finals.append(space.with_exact_log_z(finals[-1]))
        return [own for place, own in enumerate(finals) if own not in finals[:place]]

    def _flaw(self, settings: Settings, trial: Trial) -> str | None:
        """Why a final model cannot be handed back. Its score on the test rows has no say."""
        if trial.status != "finished":
            return "it diverged"
        if not trial.reliable:
            return "its log Z is unreliable"
        leader, finals = self._journal.leader, self._journal.finals
        if leader and settings == finals[0] and settings["updates"] > finals[-1]["updates"]:
            floor = min(leader.merit, leader.train_log_likelihood or 0)
            slack = _ERRORS * math.hypot(trial.error, leader.log_z_error) + _SLACK * abs(floor)
            if (trial.train_score or 0) < floor - slack:
                return "it fits its rows worse than the shorter training did"
        return None

    def _effort(self, is_rough: bool = False) -> Effort:
        return Effort(64, 4000) if is_rough else Effort()

    def _record(self) -> None:
        self._journal.spent = self._times.spent
        self._keep(self._journal)


def _rounded(updates: float) -> int:
    return max(int(float(f"{updates:.2g}")), 1)
