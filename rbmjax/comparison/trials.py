"""What a ranking is made from: one trial for each entry and seed."""

import dataclasses
from typing import Generic

from typing_extensions import TypeVar


@dataclasses.dataclass(frozen=True)
class Trial:
    """`status` is finished, diverged or unfinished. `score` is a log-likelihood, and None unless it finished."""

    seed: int
    status: str
    score: float | None
    reliable: bool
    train_seconds: float
    sweeps: float
    device: str
    # Whether its seconds are an equal share of those of several seeds.
    shared_a_vmap: bool


AnyTrial = TypeVar("AnyTrial", bound=Trial, default=Trial, covariant=True)


@dataclasses.dataclass(frozen=True)
class Contestant(Generic[AnyTrial]):
    label: str
    trials: list[AnyTrial]
    # Seeds that were planned, and that have no trial.
    absent: int = 0

    @property
    def finished(self) -> list[AnyTrial]:
        return [trial for trial in self.trials if trial.status == "finished"]


@dataclasses.dataclass(frozen=True)
class Group(Generic[AnyTrial]):
    """Contestants with the same rows and model size, which are ranked together."""

    title: str
    split: str
    contestants: list[Contestant[AnyTrial]]
