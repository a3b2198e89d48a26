"""The course of a study: tune, train, mend missed budgets, and spend more only on the contenders."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from rbmjax._core.pytree import is_ours
from rbmjax.comparison.budget import Budget
from rbmjax.comparison.ranking import Ranking, rank
from rbmjax.comparison.statistics import FIRST_LOOK
from rbmjax.comparison.trials import AnyTrial, Contestant, Group, Trial
from rbmjax.comparison.tuning import best_trial, learning_rates
from rbmjax.errors import Message
from rbmjax.samplers.base import Sampler


@dataclasses.dataclass(frozen=True)
class Rules:
    """With `is_sequential`, every entry gets the first five `seeds`, and only contenders get the others."""

    seeds: Sequence[int]
    is_sequential: bool = False
    budget: Budget | None = None
    margin: float | None = None
    # Of the learning rates to try. With none, nothing is tuned.
    factors: Sequence[float] = ()
    retimings: int = 3
    # The effort of log Z for a contender whose first estimate is unreliable.
    longest_steps: int = 64_000


@dataclasses.dataclass(frozen=True)
class Heat:
    """Entries that are ranked together: their labels, by their keys."""

    title: str
    split: str
    baseline: float
    labels: dict[str, str]


class Arena(Protocol[AnyTrial]):
    """Where a study's runs take place: in memory, or in folders that can be resumed. Entries go by their keys."""

    def heats(self) -> list[Heat]: ...

    def untuned_rates(self) -> dict[str, float]:
        """The learning rate of each entry that has not been tuned yet."""

    def try_rates(self, rates: dict[str, list[float]]) -> Mapping[str, Sequence[AnyTrial]]:
        """One run at each rate, scored on validation rows."""

    def adopt(self, key: str, best: Trial, tried: Sequence[Trial], warning: Message | None, updates: int) -> None:
        """Keep the rate of `best` and these `updates` for the final runs."""

    def train(self, seeds: dict[str, Sequence[int]]) -> Mapping[str, Sequence[AnyTrial]]:
        """The final runs of these seeds. Those that exist are not trained again."""

    def restart(self, key: str, updates: int) -> None:
        """Set an entry's runs aside, and give it other updates."""

    def rescore(self, key: str, seed: int, max_steps: int) -> bool:
        """Estimate one run's log Z with more effort. False if it has had that much."""


def fair_backend(asked: str, samplers: Iterable[Sampler]) -> str:
    """A user's own sampler has no native code, and would lose on time for that alone."""
    return "jax" if asked == "auto" and not all(map(is_ours, samplers)) else asked


def conduct(arena: Arena[AnyTrial], rules: Rules) -> list[Ranking[AnyTrial]]:
    if rules.factors:
        _tune(arena, rules)
    first = rules.seeds[:FIRST_LOOK] if rules.is_sequential else rules.seeds
    seeds = {key: first for heat in arena.heats() for key in heat.labels}
    _meet_budget(arena, rules, seeds)
    while True:
        trials, heats = arena.train(seeds), arena.heats()
        rankings = rank([_group(heat, trials, seeds) for heat in heats], rules.margin, rules.is_sequential)
        contending = {
            key: ranking
            for heat, ranking in zip(heats, rankings, strict=True)
            for key, label in heat.labels.items()
            if label in ranking.contender_labels
        }
        doubted = [(key, t.seed) for key in contending for t in trials[key] if t.score is not None and not t.reliable]
        if sum(arena.rescore(key, seed, rules.longest_steps) for key, seed in doubted):
            continue
        wanted = seeds | {key: _next_seeds(ranking, rules) for key, ranking in contending.items()}
        if all(len(wanted[key]) <= len(seeds[key]) for key in seeds):
            return rankings
        seeds = {key: max(seeds[key], wanted[key], key=len) for key in seeds}


def _tune(arena: Arena, rules: Rules) -> None:
    rates = {key: learning_rates(lr, rules.factors) for key, lr in arena.untuned_rates().items()}
    for key, trials in arena.try_rates(rates).items():
        best, warning = best_trial(trials)
        updates = rules.budget.updates_at_pace(best.updates, trials) if rules.budget else best.updates
        arena.adopt(key, best, trials, warning, updates)


def _meet_budget(arena: Arena, rules: Rules, seeds: dict[str, Sequence[int]]) -> None:
    """Train again the entries that missed the budget. No score is consulted."""
    if (budget := rules.budget) is None:
        return
    shares: dict[str, dict[int, float]] = {key: {} for key in seeds}
    for _ in range(rules.retimings):
        for key, trials in arena.train(seeds).items():
            if len(trials) == len(seeds[key]) and (share := budget.missed_by(trials)):
                used = trials[0].updates
                shares[key][used] = share
                if (updates := budget.corrected(shares[key])) != used:
                    arena.restart(key, updates)


def _group(heat: Heat, trials: Mapping[str, Sequence[AnyTrial]], seeds: dict[str, Sequence[int]]) -> Group[AnyTrial]:
    contestants = [
        Contestant(label, list(trials[key]), len(seeds[key]) - len(trials[key])) for key, label in heat.labels.items()
    ]
    return Group(heat.title, heat.split, contestants, heat.baseline)


def _next_seeds(ranking: Ranking, rules: Rules) -> Sequence[int]:
    """Twice as many as before. A contender that had been dropped catches up first."""
    if ranking.outcome != "unresolved":
        return ()
    counts = {standing.contestant.planned for standing in ranking.contenders}
    return rules.seeds[: max(counts) * (2 if len(counts) == 1 else 1)]
