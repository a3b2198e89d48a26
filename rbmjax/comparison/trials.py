"""What a ranking is made from: one trial for each entry and seed."""

import dataclasses
from typing import Generic

from typing_extensions import TypeVar


@dataclasses.dataclass(frozen=True, kw_only=True)
class Trial:
    """`status` is finished, diverged or unfinished. `score` is a log-likelihood, and None unless it finished."""

    seed: int
    status: str
    score: float | None = None
    reliable: bool = False
    # How many nats an unreliable log Z may have flattered the score.
    doubt: float = 0.0
    # The effort of that estimate.
    max_steps: int = 0
    warnings: tuple[str, ...] = ()
    lr: float | None = None
    updates: int = 0
    train_seconds: float = 0.0
    sweeps: float = 0.0
    work: float | None = None
    device: str = ""
    # What its sampler ran: "native", "partly native" or "jax".
    code: str = "jax"
    # Whether its seconds are an equal share of those of several seeds.
    shared_a_vmap: bool = False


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

    @property
    def planned(self) -> int:
        return len(self.trials) + self.absent


@dataclasses.dataclass(frozen=True)
class Group(Generic[AnyTrial]):
    """Contestants with the same rows and model size, which are ranked together.

    `baseline` is the score of independent columns, if it is known.
    """

    title: str
    split: str
    contestants: list[Contestant[AnyTrial]]
    baseline: float | None = None

    @staticmethod
    def title_for(hidden: object, data: str, split: str) -> str:
        return f"{hidden} hidden units on {data}" + (", validation rows" if split == "valid" else "")
