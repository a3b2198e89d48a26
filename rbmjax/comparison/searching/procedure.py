"""The course of a search: climb with short trainings, climb on from the best with longer ones, and train the winner."""

import dataclasses
import math
import time
from collections.abc import Callable
from typing import Generic

import numpy as np

from rbmjax.comparison.searching.folds import folds_of
from rbmjax.comparison.searching.journal import Candidate, Journal
from rbmjax.comparison.searching.space import Settings, Space
from rbmjax.comparison.searching.timetable import GROWTH, Timetable
from rbmjax.comparison.stores import Job, Memory, Runs, Stored
from rbmjax.comparison.trials import Trial
from rbmjax.data.dataset import Dataset
from rbmjax.errors import InputError, Message
from rbmjax.likelihood.evaluation import independent_log_likelihood

_FINALISTS = 3
# A lead within this share of the gain over independent columns is put down to the luck of one training.
_LUCK = 0.01
# A move that lost this many times as much is not tried again.
_HOPELESS = 10
# A larger model is tried only if the final training could give it this many updates.
_ENOUGH_UPDATES = 5000
# The final model trains at most this many times as long as its candidate.
_MOST_GROWTH = 30
# What the final training gets even if the budget is spent: a share of that, and a number of updates.
_LEAST_SHARE, _LEAST_UPDATES = 0.15, 500


@dataclasses.dataclass(frozen=True)
class Outcome(Generic[Stored]):
    """The final model's `trial`, and the `settings` that were chosen for it."""

    settings: Settings
    trial: Stored
    warnings: list[Message]


class Search(Generic[Stored]):
    """Candidates train in memory on folds of `data`, and the final model in the `store`. `keep` hears of every step."""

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
        began, self.folds = clock(), folds_of(data, len(space.data.train))
        self._baseline = float(np.mean([independent_log_likelihood(fold.data, "valid") for fold in self.folds]))
        self._times = Timetable(space, len(self.folds), journal.budget, journal.spent + clock() - began, devices, clock)
        self._memory = Memory(False, devices=devices)
        # How many nats each of the space's moves lost, when it was last tried.
        self._losses: dict[int, float] = {}

    def conduct(self) -> Outcome[Stored]:
        journal, warnings = self._journal, list[Message]()
        if not journal.finals:
            journal.leader, may_grow = self._explore()
            journal.finals = self._finals(journal.leader, may_grow)
            journal.effort = self._times.final_effort(journal.finals[0])
            self._record()
        if len(journal.candidates) < 2 and self._space.first:
            warnings.append(Message(f"``seconds={journal.budget:g}`` left no time to compare any settings. Raise it."))
        elif journal.candidates and journal.leader is None:
            warnings.append(
                Message("No candidate had a reliable score, so this is the first guess. Raise ``seconds``.")
            )
        for settings in journal.finals:
            training = self._space.training(settings)
            (trial,) = self._store.run([Job("final", "final", training, effort=journal.effort)])
            assert trial is not None
            if (flaw := self._flaw(settings, trial)) is None:
                return Outcome(settings, trial, warnings)
            model = f"{training.spec.hidden} hidden units and {trial.updates:,} updates"
            warnings.append(Message(f"A model of {model} was dropped, since {flaw}."))
        remedy = "Lower ``lr``." if trial and trial.status == "diverged" else "Raise ``seconds``, or lower ``hidden``."
        raise InputError(f"The search found no model that can be trusted. {warnings[-1].marked} {remedy}")

    def _explore(self) -> tuple[Candidate | None, bool]:
        """The best candidate, if any can be chosen, and whether it may train for longer."""
        journal, times = self._journal, self._times
        start = journal.leader.settings if journal.leader else self._space.first
        times.prepare(start)
        journal.length = journal.length or times.first_length(self._space.with_first_sampler(start))
        if not (ranked := self._climb([start], journal.length)):
            return journal.leader, True
        short, finalists = ranked[0], [candidate.settings for candidate in ranked[:_FINALISTS]]
        long, *_ = self._climb(finalists, GROWTH * journal.length) or ranked
        gain_in_training = (long.train_log_likelihood or 0) - (short.train_log_likelihood or 0)
        if long.merit < short.merit and gain_in_training > self._margin(short, long.log_z_error):
            # Longer training only overfits.
            return short if self._beats(short, long) else long, False
        return long, True

    def _climb(self, entrants: list[Settings], length: int) -> list[Candidate]:
        """From the best of `entrants`, move to a better neighbour until there is none, or no time for one.

        Returns the candidates that can be chosen: the last leader, then the others by their scores.
        """
        tried: list[Candidate] = []
        for settings in entrants:
            if (candidate := self._tried(settings, length)) is None:
                break
            tried.insert(0 if tried and self._beats(candidate, tried[0]) else len(tried), candidate)
        while tried and (better := self._better_neighbour(tried, length)):
            tried.sort(key=lambda candidate: candidate is not better)
        ranked = [*tried[:1], *sorted(tried[1:], key=lambda candidate: -candidate.merit)]
        return [candidate for candidate in ranked if candidate.reliable]

    def _better_neighbour(self, tried: list[Candidate], length: int) -> Candidate | None:
        """Of the first of `tried`. Moves that are new or have gained come first, then those that lost least."""
        leader, times = tried[0], self._times
        moves = enumerate(self._space.neighbours(leader.settings))
        for move, settings in sorted(moves, key=lambda each: self._losses.get(each[0], -math.inf)):
            is_larger = settings.get("hidden", 0) > leader.settings.get("hidden", 0)
            is_too_large = is_larger and times.final < _ENOUGH_UPDATES * times.pace(settings)
            if is_too_large or (leader.reliable and self._losses.get(move, 0) > _HOPELESS * self._margin(leader, 0)):
                continue
            if (candidate := self._tried(settings, length, leader)) in (None, leader):
                continue
            if candidate not in tried:
                tried.append(candidate)
            if self._beats(candidate, leader):
                self._losses.pop(move, None)
                return candidate
            self._losses[move] = leader.merit - candidate.merit if candidate.reliable else math.inf
        return None

    def _tried(self, settings: Settings, length: int, leader: Candidate | None = None) -> Candidate | None:
        """The candidate of these settings, unless there is no time for it."""
        settings, times = settings | {"updates": self._updates(settings, length)}, self._times
        if known := next((candidate for candidate in self._journal.candidates if candidate.settings == settings), None):
            return known
        finalists = [leader.settings, settings] if leader and length == self._journal.length else []
        if not times.affords(settings, finalists):
            return None
        began, effort = times.spent, times.rough_effort(settings)
        trainings = (self._space.training(settings, fold) for fold in self.folds)
        trials = self._memory.run([Job("candidate", "candidate", each, True, effort) for each in trainings])
        self._journal.candidates.append(candidate := Candidate.of(settings, trials))
        times.note(settings, candidate.train_seconds, times.spent - began)
        self._record()
        return candidate

    def _updates(self, settings: Settings, length: int) -> int:
        """Sizes are compared at equal updates, and samplers at equal work."""
        if "updates" not in self._space.open:
            return min(length, self._space.spec.updates)
        usual = self._times.work(self._space.with_first_sampler(settings))
        return _rounded(length * usual / self._times.work(settings))

    def _beats(self, candidate: Candidate, leader: Candidate) -> bool:
        return candidate.merit > leader.merit + self._margin(leader, candidate.log_z_error)

    def _margin(self, leader: Candidate, error: float) -> float:
        """The nats by which a score with this `error` can differ from the leader's by chance."""
        luck = _LUCK * max(leader.merit - self._baseline, 0) / math.sqrt(len(self.folds))
        return math.hypot(leader.log_z_error, error) + luck

    def _finals(self, winner: Candidate | None, may_grow: bool) -> list[Settings]:
        """The winner for all the time that is left, then as long as it was tried, then at a size that is safe."""
        space, times = self._space, self._times
        settings = winner.settings if winner else space.untried
        if "updates" in space.open:
            times.prepare(settings)
            seconds = max(times.left - times.closing, _LEAST_SHARE * self._journal.budget)
            affordable = max(_rounded(seconds / times.pace(settings)), _LEAST_UPDATES)
            tried = settings.get("updates", max(affordable // GROWTH**2, _LEAST_UPDATES))
            most = affordable if winner is None else _MOST_GROWTH * tried if may_grow else tried
            lengths = [max(min(affordable, most), tried), tried]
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
        leader, last = self._journal.leader, self._journal.finals[-1]
        if leader and settings["updates"] > last["updates"]:
            # Its rows are the leader's training and validation rows, so it should score above the lower of those.
            floor = min(leader.merit, leader.train_log_likelihood or 0) - 3 * self._margin(leader, trial.error)
            if (trial.train_score or 0) < floor:
                return "it fits its own rows worse than the shorter training did"
        return None

    def _record(self) -> None:
        self._journal.spent = self._times.spent
        self._keep(self._journal)


def _rounded(updates: float) -> int:
    """Down to two digits."""
    step = 10 ** max(len(str(whole := round(updates))) - 2, 0)
    return max(whole // step * step, 1)
