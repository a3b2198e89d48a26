"""Timing contestants in turn, so that a slow spell of the machine falls on all alike."""

import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from experiments.speed.cases import Case

# Thread pools spin for a while after their work, and would slow the next contestant.
_PAUSE_SECONDS = 0.04


class _Contestant:
    def __init__(self, case: Case, rows: Path, use_gpu: bool, log: Path) -> None:
        self.case, self._log = case, log
        self.result: dict[str, Any] = dataclasses.asdict(case) | {"status": "measured"}
        self.times: list[float] = []
        self.count = 1
        request = json.dumps({"case": dataclasses.asdict(case), "rows": str(rows), "use_gpu": use_gpu})
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(str(Path(path).absolute()) for path in sys.path),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "experiments.speed.worker", request],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                bufsize=1,
                cwd=log.parent,
                env=environment,
            )

    def ask(self, line: object = None) -> dict[str, Any]:
        """The worker's next answer, or nothing once it has failed."""
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(OSError):
            if line is not None:
                print(line, file=self.process.stdin)
            if answer := self.process.stdout.readline():
                return json.loads(answer)
        self.result["status"] = f"failed: {(self._log.read_text().strip().splitlines() or ['it was killed'])[-1]}"
        return {}

    def stop(self) -> None:
        with contextlib.suppress(BrokenPipeError), self.process:
            self.process.kill()

    def warm_up(self, seconds: float) -> None:
        self.result |= self.ask("start")
        for _ in range(3):
            if answer := self.ask(self.count):
                self.count = max(1, min(20 * self.count, round(self.count * seconds / answer["seconds"])))
        if self.case.min_updates:
            self.ask(self.case.min_updates)

    def time_once(self) -> None:
        time.sleep(_PAUSE_SECONDS)
        if answer := self.ask(self.count):
            self.times.append(1e6 * answer["seconds"] / self.count)
            self.result["peak_megabytes"] = answer["peak_bytes"] / 1e6


def race(cases: list[Case], rows: Path, use_gpu: bool, rounds: int, seconds: float) -> list[dict[str, Any]]:
    """For each case: the median and quartiles of microseconds per update, set-up time and peak memory."""
    with contextlib.ExitStack() as stack:
        contestants = []
        for number, case in enumerate(cases):
            contestants.append(_Contestant(case, rows, use_gpu, rows.parent / f"worker{number}.log"))
            stack.callback(contestants[-1].stop)
        for contestant in contestants:
            contestant.ask()
        for contestant in contestants:
            contestant.warm_up(seconds)
        for _ in range(rounds):
            for contestant in contestants:
                contestant.time_once()
    for contestant in contestants:
        if contestant.result["status"] == "measured":
            quartiles = np.percentile(contestant.times, [25, 50, 75]).tolist()
            contestant.result |= dict(zip(("low", "microseconds", "high"), quartiles, strict=True))
    return [contestant.result for contestant in contestants]
