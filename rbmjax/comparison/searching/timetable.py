"""How a search shares out its seconds, and what it expects a training to cost."""

import json
from collections.abc import Callable

from rbmjax.comparison.budget import seconds_per_update
from rbmjax.comparison.searching.space import Settings, Space

# The second round trains this many times as long as the first.
GROWTH = 3
# The plan, in lengths of one training of the first round.
_FIRST_ROUND, _SECOND_ROUND, _FINAL = 12, 3 * GROWTH, 24
# The share of the budget that is kept for scoring the final model.
_CLOSING = 0.15
_CALIBRATION_SECONDS = 0.2


class Timetable:
    """Costs are measured as the search goes. A program that has not run yet is judged by its work."""

    def __init__(
        self, space: Space, folds: int, budget: float, spent: float, devices: int | str, clock: Callable[[], float]
    ) -> None:
        self._space, self._folds, self._budget, self._devices = space, folds, budget, devices
        self._clock, self._began = clock, clock() - spent
        self.closing = _CLOSING * budget
        self.unit = (budget - self.closing) / (folds * (_FIRST_ROUND + _SECOND_ROUND) + _FINAL)
        self.final = _FINAL * self.unit
        # What must be left after each round.
        self.reserves = (self.closing + self.final + folds * _SECOND_ROUND * self.unit, self.closing + self.final)
        self._paces: dict[str, float] = {}
        self._works: dict[str, float] = {}
        self._compiled: set[str] = set()
        self._seconds_per_work = self._compiling = self._scoring = 0.0

    @property
    def spent(self) -> float:
        return self._clock() - self._began

    @property
    def left(self) -> float:
        return self._budget - self.spent

    def prepare(self, settings: Settings) -> None:
        """Compile the training on all rows, and time it unless its pace is known."""
        began, key = self._clock(), _program(settings)
        loop = self._space.training(settings).loop(self._devices)
        self._compiling = max(self._compiling, self._clock() - began)
        if key not in self._paces:
            self._note_pace(settings, seconds_per_update({key: loop}, _CALIBRATION_SECONDS, False)[key])

    def note(self, settings: Settings, train_seconds: float, seconds: float) -> None:
        """A candidate took `seconds` in all, and `train_seconds` to train on each fold."""
        besides = seconds - self._folds * train_seconds
        if _program(settings) in self._compiled:
            self._scoring = besides
        else:
            self._compiling = max(self._compiling, besides - self._scoring)
        self._compiled.add(_program(settings))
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

    def cost(self, settings: Settings) -> float:
        """The seconds that a candidate will take."""
        compiling = 0 if _program(settings) in self._compiled else self._compiling
        return compiling + self._folds * settings["updates"] * self.pace(settings) + self._scoring

    def _note_pace(self, settings: Settings, pace: float) -> None:
        self._paces[_program(settings)] = pace
        self._seconds_per_work = pace / self.work(settings)


def _program(settings: Settings) -> str:
    """Candidates that agree in this run the same compiled code."""
    return json.dumps([settings.get(key) for key in ("hidden", "sampler", "k")], sort_keys=True)
