"""The settings of `compare`: its own keys, and those of `run` that every entry starts from."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from experiments.settings.base import CommandSettings, Count, Counts, Natural, Positive, Section, as_list
from experiments.settings.configs import Json
from rbmjax.errors import InputError

_DEFAULT_SECONDS = 10.0


class Budget(Section):
    seconds: Positive | None
    sweeps: Positive | None

    def describe(self) -> str:
        if self.seconds:
            return f"{self.seconds:g} s of training per run"
        return f"{self.sweeps:,.0f} Gibbs sweeps per run" if self.sweeps else "given numbers of updates"


class Tuning(Section):
    factors: Annotated[list[Positive], Field(min_length=2)]
    valid_fraction: Annotated[Positive, Field(lt=1)]


class StudySettings(CommandSettings):
    samplers: Annotated[list[object], BeforeValidator(as_list), Field(min_length=1)]
    seeds: Annotated[list[Natural], Field(min_length=1)]
    hidden: Counts
    k: Annotated[list[Count | None], BeforeValidator(as_list), Field(min_length=1)]
    budget: Budget
    tune: bool
    tuning: Tuning
    retimings: Natural
    leader_ais_steps: Natural
    curve_points: Count
    mixing_steps: Natural
    run: Json

    @classmethod
    def parse(cls, values: Json) -> Self:
        own = {key: value for key, value in values.items() if key in cls.model_fields}
        run = {key: value for key, value in values.items() if key not in own}
        if not isinstance(own["seeds"], list):
            start = _Seeds.parse({"seed": run["seed"], "seeds": own["seeds"]})
            own["seeds"] = list(range(start.seed, start.seed + start.seeds))
        return super().parse(own | {"run": run})._checked()

    def _checked(self) -> Self:
        for key in ("seeds", "hidden", "k"):
            if len(set(getattr(self, key))) < len(getattr(self, key)):
                raise InputError(f"{key}={getattr(self, key)} repeats a value.")
        if any(word.lstrip("+").startswith(("sampler=", "sampler.")) for word in self.invocation.typed):
            raise InputError(
                "compare takes a list: 'samplers=[cd,{sampler:pt,sampler.kernel.rungs:20}]', not sampler keys."
            )
        if self.run["distributed"]["coordinator"] is not None:
            raise InputError("A study does not span hosts. Spread its jobs with hydra/launcher=slurm.")
        if self.budget.seconds and self.budget.sweeps:
            raise InputError("Give budget.seconds or budget.sweeps, not both.")
        has_updates = self.invocation.sets("updates") or any(
            isinstance(entry, dict) and "updates" in entry for entry in self.samplers
        )
        if self.budget.seconds or self.budget.sweeps:
            if has_updates:
                raise InputError("A budget decides each entry's number of updates. Give a budget or updates, not both.")
            return self
        return (
            self if has_updates else self.model_copy(update={"budget": Budget(seconds=_DEFAULT_SECONDS, sweeps=None)})
        )


class _Seeds(Section):
    seed: Natural
    seeds: Annotated[Count, Field(le=10_000)]
