"""How much an estimate of log Z may spend."""

import dataclasses

from rbmjax.errors import Message, whole_number


@dataclasses.dataclass(frozen=True)
class Effort:
    """AIS runs `chains` chains for up to `max_steps` steps. The proposal spreads as many sweeps over more chains."""

    chains: int = 128
    max_steps: int = 16_000
    progress: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "chains", whole_number("chains", self.chains, 8))
        object.__setattr__(self, "max_steps", whole_number("max_steps", self.max_steps, 1))

    @property
    def sweeps(self) -> int:
        return self.chains * self.max_steps

    def advice(self, doubt: str) -> Message:
        setting = f"``chains`` (now {self.chains})" if self.chains < 64 else f"``max_steps`` (now {self.max_steps})"
        return Message(f"{doubt}. Raise {setting}.")
