"""The settings of a study, beside those of its trainings. Each default stands here."""

from typing import Annotated, Literal, Self

from pydantic import Field

from rbmjax._core.settings import Count, NonNegative, Positive, Section, Whole
from rbmjax.comparison.budget import Budget
from rbmjax.comparison.statistics import FIRST_LOOK
from rbmjax.errors import InputError
from rbmjax.training.resolving import VALID_FRACTION

_DEFAULT_SECONDS = 10.0


class Rules(Section):
    """How a study goes.

    Args:
        seeds: How many each entry gets, or a list of them. "auto" gives contenders more, until there is an answer.
        max_seeds: The most seeds that "auto" gives an entry.
        margin: Entries within this many nats are equal. None is 1% of the leader's gain over independent columns.
        seconds: A budget for each run, in training time. With no budget and no `updates`, it is 10.
        work: Or in all of the training's arithmetic, counted in Gibbs sweeps of one chain.
        sweeps: Or in the sampler's own sweeps.
        retimings: How often an entry that misses its seconds by 15%, or its work by 5%, may be trained again.
        tune: First choose each entry's learning rate on validation rows. "auto" does, unless you have set a rate.
        factors: The rates that this tries first, as multiples of the optimizer's.
        widenings: How many more it may try, one by one, while the best is the highest or the lowest.
        tuning_fraction: The share of the rows that it holds out, if there are no validation rows.
        leader_ais_steps: A contender with an unreliable log Z is scored again with up to this many steps.
    """

    seeds: Annotated[Count, Field(le=10_000)] | list[Whole] | Literal["auto"] = 5
    max_seeds: Annotated[Count, Field(ge=FIRST_LOOK, le=10_000)] = 20
    margin: NonNegative | None = None
    seconds: Positive | None = None
    work: Positive | None = None
    sweeps: Positive | None = None
    retimings: Whole = 3
    tune: bool | Literal["auto"] = "auto"
    factors: Annotated[list[Positive], Field(min_length=2)] = [0.3, 1, 3]
    widenings: Whole = 4
    tuning_fraction: Annotated[Positive, Field(lt=1)] = VALID_FRACTION
    leader_ais_steps: Whole = 1_000_000

    def checked(self, has_updates: bool, has_rate: bool) -> Self:
        """With one budget, or none for a study that `has_updates` stated. "auto" tunes unless it `has_rate` stated."""
        given = [*(budget.unit for budget in self._budgets()), *["updates"] * has_updates]
        if len(given) > 1:
            raise InputError(f"Give one budget: ``{given[0]}`` or ``{given[1]}``, not both.")
        if isinstance(self.seeds, list) and len(set(self.seeds)) < max(len(self.seeds), 1):
            raise InputError(f"``seeds={self.seeds}`` must hold at least one seed, and none twice.")
        rules = self.changed(tune=not has_rate) if self.tune == "auto" else self
        return rules if given else rules.changed(seconds=_DEFAULT_SECONDS)

    @property
    def budget(self) -> Budget | None:
        return next(iter(self._budgets()), None)

    def seeds_from(self, first: int) -> list[int]:
        """All that an entry may get, counted from `first`."""
        if isinstance(self.seeds, list):
            return self.seeds
        return list(range(first, first + (self.max_seeds if self.seeds == "auto" else self.seeds)))

    def _budgets(self) -> list[Budget]:
        return [Budget(unit, amount) for unit in ("seconds", "work", "sweeps") if (amount := getattr(self, unit))]
