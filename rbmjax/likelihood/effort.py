"""How much an estimate of log Z may spend."""

import dataclasses
import math
from time import monotonic

from rbmjax.errors import Message, require_between, whole_number


@dataclasses.dataclass(frozen=True)
class Effort:
    """An estimate goes on until it passes its checks with this standard `error`, or its `seconds` are spent.

    Plain AIS runs `chains` chains, and knows no `error`. `max_steps` limits its schedules. It limits a round of the
    adaptive method to as much work, `chains` times so many sweeps.
    """

    chains: int = 256
    max_steps: int | None = None
    progress: bool = False
    seconds: float = 300
    error: float = 0.035

    def __post_init__(self) -> None:
        object.__setattr__(self, "chains", whole_number("chains", self.chains, 8))
        if self.max_steps is not None:
            object.__setattr__(self, "max_steps", whole_number("max_steps", self.max_steps, 1))
        require_between("seconds", self.seconds, 0, strict=True)
        require_between("error", self.error, 0.001, 1)

    @property
    def sweeps(self) -> float:
        return self.chains * (self.max_steps or math.inf)

    def advice(self, doubt: str, is_late: bool) -> Message:
        """What to raise. An estimate `is_late` if the time stopped it."""
        name = "seconds" if is_late else "chains" if self.chains < 64 else "max_steps"
        return Message(f"{doubt}. Raise ``{name}`` (now {getattr(self, name):g}).")


# For curves and for ranking candidates. The clock is no limit, so that equal runs make equal choices.
ROUGH = Effort(max_steps=8000, seconds=1e9, error=0.15)


class Clock:
    """The time that an estimate has left, and the pace of its last piece of work."""

    def __init__(self, seconds: float) -> None:
        self._began = monotonic()
        self._end, self._pace = self._began + seconds, 0.0

    def did(self, work: float) -> None:
        """Note that this `work` was done since the last call."""
        now = monotonic()
        self._began, self._pace = now, (now - self._began) / work

    @property
    def affordable(self) -> float:
        """The work that still fits."""
        return (self._end - monotonic()) / max(self._pace, 1e-30)
