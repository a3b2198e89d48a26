"""What is timed. Each contestant imports its own library only, so that its memory is its own."""

import dataclasses
import time
from collections.abc import Callable

BATCH = 100
LEARNING_RATE = 0.05
# Does some number of updates, and returns the seconds that they took.
Timed = Callable[[int], float]


@dataclasses.dataclass(frozen=True)
class Case:
    """`library` is rbmjax, a peer, or `matmuls` for the matrix products of rbmjax's update alone."""

    library: str
    hidden: int
    k: int | None = 1
    sampler: str = "pcd"
    chains: int | None = None
    optimizer: str = "sgd"
    # The data are repeated up to so many rows.
    rows: int | None = None
    # `update`, or `enumeration` or `ais` for one exact log Z or one AIS step.
    work: str = "update"
    min_updates: int = 0
    backend: str = "auto"
    step_limit: float = 0
    # Above 0, the rows are codes of so many values, and the visible units categorical.
    values: int = 0


def timed(work: Callable[[int], object]) -> Timed:
    def run(count: int) -> float:
        began = time.perf_counter()
        work(count)
        return time.perf_counter() - began

    return run
