"""Timing contestants in turn, so that a slow spell of the machine falls on all alike."""

import contextlib
import dataclasses
import os
import time
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from joblib.externals.loky import ProcessPoolExecutor

from experiments.commands.benchmark import peers
from experiments.commands.benchmark.cases import Case, Timed, timed

# A case's fields and its `status`. One that was "measured" has its figures too.
Result = dict[str, Any]
# Thread pools spin for a while after their work, and would slow the next contestant.
_PAUSE_SECONDS = 0.04
# In the process where a contestant runs.
_prepared: dict[Case, Timed] = {}


def own_process() -> Executor:
    return ProcessPoolExecutor(1, initializer=_be_silent)


def race(
    cases: list[Case], rows: Path, use_gpu: bool, rounds: int, seconds: float, place: Callable[[], Executor]
) -> list[Result]:
    """For each case: the median and quartiles of microseconds per update, set-up time and peak memory.

    Each runs in a `place` of its own. One that is missing or fails says so, and the others go on.
    """
    with contextlib.ExitStack() as stack:
        contestants = [_Contestant(case, stack.enter_context(place())) for case in cases]
        for contestant in contestants:
            contestant.warm_up(rows, use_gpu, seconds)
        for contestant in contestants * rounds:
            contestant.time_once()
    _prepared.clear()
    for contestant in contestants:
        if contestant.result["status"] == "measured":
            quartiles = np.percentile(contestant.times, [25, 50, 75]).tolist()
            contestant.result |= dict(zip(("low", "microseconds", "high"), quartiles, strict=True))
    return [contestant.result for contestant in contestants]


def failure(error: Exception) -> str:
    return f"failed: {type(error).__name__}: {str(error)[:200]!r}"


class _Contestant:
    def __init__(self, case: Case, place: Executor) -> None:
        self.case, self._place, self._count, self.times = case, place, 1, list[float]()
        self.result: Result = dataclasses.asdict(case) | {"status": peers.obstacle_to(case) or "measured"}

    def ask(self, question: Callable[..., float], *arguments: object) -> float:
        """The answer from its own place, or 0 once it has failed."""
        try:
            return self._place.submit(question, *arguments).result() if self.result["status"] == "measured" else 0
        except Exception as error:
            self.result["status"] = failure(error)
            return 0

    def warm_up(self, rows: Path, use_gpu: bool, seconds: float) -> None:
        self.result["setup_seconds"] = self.ask(_set_up, self.case, rows, use_gpu)
        for _ in range(3):
            if took := self.ask(_seconds_for, self.case, self._count):
                self._count = max(1, min(20 * self._count, round(self._count * seconds / took)))
        if self.case.min_updates:
            self.ask(_seconds_for, self.case, self.case.min_updates)

    def time_once(self) -> None:
        time.sleep(_PAUSE_SECONDS)
        if took := self.ask(_seconds_for, self.case, self._count):
            self.times.append(1e6 * took / self._count)
            self.result["peak_megabytes"] = self.ask(_peak_memory) / 1e6


def _be_silent() -> None:
    for stream in (1, 2):  # Some libraries print at every call.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def _set_up(case: Case, path: Path, use_gpu: bool) -> float:
    """Returns the seconds up to the end of the first update."""
    if case.library in peers.PACKAGES:
        began, rows = time.perf_counter(), np.load(path).astype(np.float32)
        _prepared[case] = timed(getattr(peers, case.library)(case, rows, use_gpu))
    else:
        from experiments.commands.benchmark import ours  # Here, so that JAX is no part of a peer's memory.

        began = time.perf_counter()
        _prepared[case] = ours.prepare(case, np.load(path))
    _prepared[case](1)
    return time.perf_counter() - began


def _seconds_for(case: Case, count: int) -> float:
    return _prepared[case](count)


def _peak_memory() -> int:
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would include the parent's peak.
        return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    usage = psutil.Process().memory_info()
    return getattr(usage, "peak_wset", usage.rss)
