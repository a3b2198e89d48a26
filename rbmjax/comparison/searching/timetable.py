"""How a search shares out its seconds, and what it expects a training to cost."""

import json
import math
from collections.abc import Callable, Sequence

from rbmjax.comparison.budget import seconds_per_update
from rbmjax.comparison.searching.space import Settings, Space

# The second round trains this many times as long as the first.
GROWTH = 3
# The plan, in lengths of one training of the first round: both rounds on one fold, and the final training.
_ROUNDS, _FINAL = 21, 21
# Fewer updates say too little about a long training. Several folds mean few rows, which are learned sooner.
_SHORTEST = (1000, 500)
# The share of the budget that is kept for scoring the final model.
_CLOSING = 0.12
_CALIBRATION_SECONDS = 0.2


class Timetable:
    """Costs are measured as the search goes. A program that has not run yet is judged by its work."""

    def __init__(
        self, space: Space, folds: int, budget: float, spent: float, devices: int | str, clock: Callable[[], float]
    ) -> None:
        self._space, self._folds, self._budget, self._devices = space, folds, budget, devices
        self._clock, self._began = clock, clock() - spent
        self.closing = _CLOSING * budget
        self._paces: dict[str, float] = {}
        self._works: dict[str, float] = {}
        # The programs that have trained and scored a candidate.
        self._known: set[str] = set()
        self._seconds_per_work = self._first_compiling = self._compiling = self._scoring = 0.0

    @property
    def spent(self) -> float:
        return self._clock() - self._began

    @property
    def left(self) -> float:
        return self._budget - self.spent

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

    def prepare(self, settings: Settings) -> None:
        """Compile this training, and time it unless its pace is known."""
        began, key = self._clock(), _program(settings)
        loop = self._space.training(settings).loop(self._devices)
        self._first_compiling = self._first_compiling or self._clock() - began
        if key not in self._paces:
            self._note_pace(settings, seconds_per_update({key: loop}, _CALIBRATION_SECONDS, False)[key])

    def note(self, settings: Settings, train_seconds: float, seconds: float) -> None:
        """A candidate took `seconds` in all, and `train_seconds` to train on each fold."""
        besides = seconds - self._folds * train_seconds
        if _program(settings) in self._known:
            self._scoring = besides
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

    def _training(self, settings: Settings) -> float:
        return self._folds * settings["updates"] * self.pace(settings)

    def _note_pace(self, settings: Settings, pace: float) -> None:
        self._paces[_program(settings)] = pace
        self._seconds_per_work = pace / self.work(settings)


def _program(settings: Settings) -> str:
    """Candidates that agree in this run the same compiled code."""
    return json.dumps([settings.get(key) for key in ("hidden", "sampler", "k")], sort_keys=True)
