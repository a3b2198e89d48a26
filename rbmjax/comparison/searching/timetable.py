"""How a search shares out its seconds, and what it expects a training to cost."""

import dataclasses
import json
import math
import statistics
from collections.abc import Callable, Sequence

from rbmjax.comparison.budget import seconds_per_update
from rbmjax.comparison.searching.space import Settings, Space
from rbmjax.likelihood.effort import ROUGH, Effort

# The second round trains this many times as long as the first.
GROWTH = 3
# The plan, in lengths of one training of the first round: both rounds on one fold, and the final training.
_ROUNDS, _FINAL = 21, 21
# Fewer updates say too little about a long training. Several folds mean few rows, which are learned sooner.
_SHORTEST = (1000, 500)
# The end gets this share of the budget, or if that is less, these seconds and so many of a candidate's scorings.
_CLOSING, _WRITING_SECONDS, _SCORINGS = 0.12, 5, 8
# In lengths of one training of the first round.
_LONGEST_SCORING = 4
_FINEST_ROUGH_ERROR = 0.05
_UNCOMPILED_SECONDS = 60
_CALIBRATION_SECONDS = 0.2


class Timetable:
    """Costs are measured as the search goes. A program that has not run yet is judged by its work."""

    def __init__(
        self, space: Space, folds: int, budget: float, spent: float, devices: int | str, clock: Callable[[], float]
    ) -> None:
        self._space, self._folds, self._budget, self._devices = space, folds, budget, devices
        self._clock, self._began = clock, clock() - spent
        self._paces: dict[str, float] = {}
        self._works: dict[str, float] = {}
        # The programs that have trained and scored a candidate.
        self._known: set[str] = set()
        # What their later candidates took, besides training.
        self._scorings: list[float] = []
        self._seconds_per_work = self._first_compiling = self._compiling = 0.0
        # Wider rows have larger differences between their scores, and a dearer log Z.
        self._rough_error = min(max(len(space.data.marginals) / 2000, _FINEST_ROUGH_ERROR), ROUGH.error)

    @property
    def spent(self) -> float:
        return self._clock() - self._began

    @property
    def left(self) -> float:
        return self._budget - self.spent

    @property
    def closing(self) -> float:
        """The seconds that are kept for scoring the final model, and for writing it."""
        enough = _WRITING_SECONDS + _SCORINGS * self._scoring if self._scorings else math.inf
        return min(_CLOSING * self._budget, enough)

    @property
    def unit(self) -> float:
        """The seconds of one training of the first round."""
        seconds = max(self._budget - self.closing - 2 * self._first_compiling, self.closing)
        return seconds / (self._folds * _ROUNDS + _FINAL)

    @property
    def final(self) -> float:
        """The seconds that are kept for the final training."""
        return _FINAL * self.unit

    def first_length(self, settings: Settings) -> int:
        """The updates of the first round. Few numbers are possible, so that a repeat mostly tries the same ones."""
        shortest = _SHORTEST[self._folds > 1]
        return shortest * 2 ** max(round(math.log2(self.unit / self.pace(settings) / shortest)), 0)

    def affords(self, settings: Settings, finalists: Sequence[Settings]) -> bool:
        """Whether this candidate leaves time for the final model, and for a second round of these `finalists`."""
        besides = self._scoring if _program(settings) in self._known else self._compiling
        second_round = sum(GROWTH * self._training(own) + self._scoring for own in finalists)
        # Where trainings are slow, the second round must not starve the first.
        second_round = min(second_round, self._folds * _ROUNDS / 2 * self.unit)
        return self._training(settings) + besides + second_round + self.final + self.closing <= self.left

    def rough_effort(self, settings: Settings) -> Effort:
        """That of a candidate's log Z. The clock cannot limit one that has yet to be compiled."""
        seconds = max(_LONGEST_SCORING * self.unit, 1) if _program(settings) in self._known else ROUGH.seconds
        return dataclasses.replace(ROUGH, seconds=seconds, error=self._rough_error)

    def final_effort(self, settings: Settings) -> Effort:
        """With the smallest error that there should be time for. Its cost goes as 1 / error²."""
        cost = 3 * self._scoring / self._folds if self._scorings else self.closing
        error = min(max(self._rough_error * math.sqrt(cost / self.closing), Effort.error), ROUGH.error)
        seconds = max(2 * _CLOSING * self._budget, 5) + _UNCOMPILED_SECONDS * (_program(settings) not in self._known)
        return Effort(seconds=seconds, error=round(error, 3))

    def prepare(self, settings: Settings) -> None:
        """Compile this training, and time it unless its pace is known."""
        began, key = self._clock(), _program(settings)
        loop = self._space.training(settings).loop(self._devices)
        self._first_compiling = self._first_compiling or self._clock() - began
        if key not in self._paces:
            self._note_pace(settings, seconds_per_update({key: loop}, _CALIBRATION_SECONDS, False)[key])

    def note(self, settings: Settings, train_seconds: float, seconds: float) -> None:
        """A candidate took `seconds` in all, and `train_seconds` to train on each fold."""
        besides = max(seconds - self._folds * train_seconds, 0)
        if _program(settings) in self._known:
            self._scorings.append(besides)
        else:
            self._compiling = max(self._compiling, besides + (0 if self._known else self._first_compiling))
        self._known.add(_program(settings))
        if train_seconds:
            self._note_pace(settings, train_seconds / settings["updates"])

    def work(self, settings: Settings) -> float:
        """That of one update."""
        if (key := _program(settings)) not in self._works:
            self._works[key] = self._space.training(settings).cost("work")
        return self._works[key]

    def pace(self, settings: Settings) -> float:
        """In seconds per update."""
        return self._paces.get(_program(settings)) or self._seconds_per_work * self.work(settings)

    @property
    def _scoring(self) -> float:
        return statistics.mean(self._scorings or [0])

    def _training(self, settings: Settings) -> float:
        return self._folds * settings["updates"] * self.pace(settings)

    def _note_pace(self, settings: Settings, pace: float) -> None:
        self._paces[_program(settings)] = pace
        self._seconds_per_work = pace / self.work(settings)


def _program(settings: Settings) -> str:
    """Candidates that agree in this run the same compiled code."""
    return json.dumps([settings.get(key) for key in ("hidden", "sampler", "k")], sort_keys=True)
