"""The settings of `compare`: its own keys, and those of `run` that every entry starts from."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from experiments.settings.base import CommandSettings, Count, Counts, Natural, NonNegative, Positive, Section, as_list
from experiments.settings.configs import Json
from rbmjax.comparison.budget import DEFAULT_SECONDS, Budget
from rbmjax.comparison.procedure import Rules
from rbmjax.comparison.statistics import FIRST_LOOK
from rbmjax.errors import InputError

_MaxSeeds = Annotated[Count, Field(ge=FIRST_LOOK, le=10_000)]


class BudgetSettings(Section):
    seconds: Positive | None = None
    work: Positive | None = None
    sweeps: Positive | None = None

    def given(self) -> list[Budget]:
        return [Budget(unit, amount) for unit, amount in self.model_dump().items() if amount]


class Tuning(Section):
    factors: Annotated[list[Positive], Field(min_length=2)]
    valid_fraction: Annotated[Positive, Field(lt=1)]


class StudySettings(CommandSettings):
    samplers: Annotated[list[object], BeforeValidator(as_list), Field(min_length=1)]
    seeds: Annotated[list[Natural], Field(min_length=1)]
    # Set by seeds=auto, whose `seeds` are then all that a contender may get.
    is_sequential: bool = False
    max_seeds: _MaxSeeds
    margin: NonNegative | None
    hidden: Counts
    k: Annotated[list[Count | None], BeforeValidator(as_list), Field(min_length=1)]
    budget: BudgetSettings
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
        if own["seeds"] == "auto":
            own |= {"is_sequential": True, "seeds": _Cap.parse({"max_seeds": own["max_seeds"]}).max_seeds}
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
        if len(budgets := self.budget.given()) > 1:
            raise InputError(f"Give budget.{budgets[0].unit} or budget.{budgets[1].unit}, not both.")
        has_updates = self.invocation.sets("updates") or any(
            isinstance(entry, dict) and "updates" in entry for entry in self.samplers
        )
        if budgets and has_updates:
            raise InputError("A budget decides each entry's number of updates. Give a budget or updates, not both.")
        if budgets or has_updates:
            return self
        return self.model_copy(update={"budget": BudgetSettings(seconds=DEFAULT_SECONDS)})

    @property
    def rules(self) -> Rules:
        return Rules(
            self.seeds,
            self.is_sequential,
            next(iter(self.budget.given()), None),
            self.margin,
            self.tuning.factors if self.tune else (),
            self.retimings,
            self.leader_ais_steps,
        )


class _Cap(Section):
    max_seeds: _MaxSeeds


class _Seeds(Section):
    seed: Natural
    seeds: Annotated[Count, Field(le=10_000)]
