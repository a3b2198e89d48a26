"""Timing contestants in turn, so that a slow spell of the machine falls on all alike."""

import contextlib
import dataclasses
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from experiments.commands.benchmark import worker
from experiments.commands.benchmark.cases import Case
from experiments.settings.configs import Json

# Thread pools spin for a while after their work, and would slow the next contestant.
_PAUSE_SECONDS = 0.04


class _Contestant:
    def __init__(self, case: Case, process: ProcessPoolExecutor) -> None:
        self.case, self._process, self._count, self.times = case, process, 1, list[float]()
        self.result: Json = dataclasses.asdict(case) | {"status": "measured"}

    def ask(self, question: Callable[..., float], *arguments: object) -> float:
        """The worker's answer, or 0 once it has failed."""
        try:
            return self._process.submit(question, *arguments).result() if self.result["status"] == "measured" else 0
        except Exception as error:
            self.result["status"] = f"failed: {type(error).__name__}: {str(error)[:200]!r}"
            return 0

    def warm_up(self, rows: Path, use_gpu: bool, seconds: float) -> None:
        self.result["setup_seconds"] = self.ask(worker.set_up, self.case, rows, use_gpu)
        for _ in range(3):
            if took := self.ask(worker.seconds_for, self.case, self._count):
                self._count = max(1, min(20 * self._count, round(self._count * seconds / took)))
        if self.case.min_updates:
            self.ask(worker.seconds_for, self.case, self.case.min_updates)

    def time_once(self) -> None:
        time.sleep(_PAUSE_SECONDS)
        if took := self.ask(worker.seconds_for, self.case, self._count):
            self.times.append(1e6 * took / self._count)
            self.result["peak_megabytes"] = self.ask(worker.peak_memory) / 1e6


def race(cases: list[Case], rows: Path, use_gpu: bool, rounds: int, seconds: float) -> list[Json]:
    """For each case: the median and quartiles of microseconds per update, set-up time and peak memory."""
    with contextlib.ExitStack() as stack:
        contestants = [_Contestant(case, stack.enter_context(ProcessPoolExecutor(1))) for case in cases]
        for contestant in contestants:
            contestant.warm_up(rows, use_gpu, seconds)
        for contestant in contestants * rounds:
            contestant.time_once()
    for contestant in contestants:
        if contestant.result["status"] == "measured":
            quartiles = np.percentile(contestant.times, [25, 50, 75]).tolist()
            contestant.result |= dict(zip(("low", "microseconds", "high"), quartiles, strict=True))
    return [contestant.result for contestant in contestants]
