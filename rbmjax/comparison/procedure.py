"""The course of a study: tune, train, mend missed budgets, and spend more only on the contenders."""

import bisect
import dataclasses
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Generic

from rbmjax._core.pytree import is_ours
from rbmjax.comparison.budget import seconds_per_update
from rbmjax.comparison.ranking import Ranking, rank
from rbmjax.comparison.rules import Rules
from rbmjax.comparison.statistics import FIRST_LOOK
from rbmjax.comparison.stores import Decisions, Job, Store, Stored
from rbmjax.comparison.trials import Contestant, Group
from rbmjax.comparison.tuning import TUNING_SEED, learning_rates, rate_past_the_edge, tuned_from
from rbmjax.data.dataset import Dataset
from rbmjax.errors import InputError
from rbmjax.likelihood.evaluation import independent_log_likelihood
from rbmjax.training.resolving import Training, resolve
from rbmjax.training.spec import Spec

Seeds = Mapping[str, Sequence[int]]


@dataclasses.dataclass(frozen=True)
class Entry:
    label: str
    training: Training

    @classmethod
    def of(cls, label: str, spec: Spec, data: Dataset) -> "Entry":
        """Whatever one entry cannot run is refused here, before any other has trained."""
        training = resolve(spec, data)
        training.check_sampler()
        return cls(label, training)

    @property
    def key(self) -> str:
        return f"{self.label} ({self.training.spec.hidden} hidden)"

    def decided(self, decisions: Decisions) -> Spec:
        """Its settings, with the updates and the learning rate chosen so far."""
        spec = self.training.spec.changed(updates=decisions.updates[self.key])
        return spec.changed(lr=tuned.lr) if (tuned := decisions.tuning.get(self.key)) else spec


def reader_of(specs: Sequence[Spec]) -> Spec:
    """The entry that the rows are read for: one with a starting model, whose schema must encode them."""
    return next((spec for spec in specs if spec.init_from is not None), specs[0])


def fair_backend(asked: str, entries: Sequence[Entry]) -> str:
    """A user's own sampler has no native code, and would lose on time for that alone."""
    are_ours = all(is_ours(entry.training.trainer.sampler) for entry in entries)
    return "jax" if asked == "auto" and not are_ours else asked


def first_decisions(entries: Sequence[Entry], rules: Rules, progress: bool, devices: int | str = 1) -> Decisions:
    """Each entry gets the updates that it can afford."""
    trainings = {entry.key: entry.training for entry in entries}
    if (budget := rules.budget) is None:
        return Decisions({key: each.spec.updates for key, each in trainings.items()})
    if budget.unit == "seconds":
        loops = {key: each.loop(devices) for key, each in trainings.items()}
        return Decisions(budget.updates(seconds_per_update(loops, budget.amount, progress)))
    return Decisions(budget.updates({key: each.cost(budget.unit) for key, each in trainings.items()}))


def more_seeds(seeds: Seeds, contending: Mapping[str, Ranking], available: Sequence[int]) -> Seeds:
    """The seeds of the next look, or nothing if there is none.

    The contenders of an unresolved ranking get twice as many as before. One that had been dropped catches up first.
    """
    grown = {}
    for key, ranking in contending.items():
        counts = {standing.contestant.planned for standing in ranking.contenders}
        wanted = available[: max(counts) * (2 if len(counts) == 1 else 1)]
        if ranking.outcome == "unresolved" and len(wanted) > len(seeds[key]):
            grown[key] = wanted
    return {**seeds, **grown} if grown else {}


class Study(Generic[Stored]):
    """`split` names the rows that rank the entries. `is_sequential`: seeds were added after a look at the scores."""

    def __init__(
        self,
        entries: Sequence[Entry],
        rules: Rules,
        store: Store[Stored],
        decisions: Decisions,
        split: str = "test",
        is_sequential: bool = False,
    ) -> None:
        self._entries, self._rules = {entry.key: entry for entry in entries}, rules
        self._store, self._decisions, self._split = store, decisions, split
        self._is_sequential = is_sequential or rules.seeds == "auto"
        self._data, self._seeds = entries[0].training.data, rules.seeds_from(entries[0].training.spec.seed)
        # The final runs so far, by entry and seed.
        self.trials: dict[tuple[str, int], Stored | None] = {}

    def conduct(self) -> list[Ranking[Stored]]:
        """One ranking for each size of model."""
        if self._rules.tune:
            self._tune()
        first = self._seeds[:FIRST_LOOK] if self._rules.seeds == "auto" else self._seeds
        seeds: Seeds = dict.fromkeys(self._entries, first)
        self._meet_budget(seeds)
        while True:
            trials = self._train(seeds)
            sizes: dict[object, list[Entry]] = {}
            for entry in self._entries.values():
                sizes.setdefault(entry.training.spec.hidden, []).append(entry)
            groups = [self._group(size, own, trials, seeds) for size, own in sizes.items()]
            rankings = rank(groups, self._rules.margin, self._is_sequential)
            contending = {
                entry.key: ranking
                for own, ranking in zip(sizes.values(), rankings, strict=True)
                for entry in own
                if entry.label in ranking.contender_labels
            }
            if sum(self._rescore(key, trial) for key in contending for trial in trials[key]):
                continue
            if not (seeds := more_seeds(seeds, contending, self._seeds)):
                return rankings

    def _job(self, key: str, seed: int) -> Job:
        entry = self._entries[key]
        return Job(key, entry.label, resolve(entry.decided(self._decisions).changed(seed=seed), self._data))

    def _tune(self) -> None:
        rules, data = self._rules, self._data
        data = data if data.valid is not None else data.with_validation(rules.tuning_fraction)
        specs = {
            key: entry.decided(self._decisions).changed(seed=TUNING_SEED)
            for key, entry in self._entries.items()
            if key not in self._decisions.tuning
        }
        rates: dict[str, list[float]] = {}
        for key, spec in specs.items():
            if spec.lr is None:
                raise InputError("``tune=True`` cannot change the rate of an optax optimizer. Use rbmjax.Natural.")
            rates[key] = learning_rates(spec.lr, rules.factors)
        trials: dict[str, list[Stored]] = {key: [] for key in specs}
        for _ in range(1 + rules.widenings):
            # Entries take turns, since these runs also time them.
            turns = sorted(((turn, key, lr) for key in rates for turn, lr in enumerate(rates[key])), key=itemgetter(0))
            jobs = [
                Job(key, self._entries[key].label, resolve(specs[key].changed(lr=lr), data), is_tuning=True)
                for _, key, lr in turns
            ]
            for job, trial in zip(jobs, self._store.run(jobs), strict=True):
                if trial is None:
                    raise InputError(f"A tuning run of {job.key} did not finish. The same command tries it again.")
                bisect.insort(trials[job.key], trial, key=lambda trial: trial.lr or 0)
            if not (rates := {key: [lr] for key, own in trials.items() if (lr := rate_past_the_edge(own))}):
                break
        for key, own in trials.items():
            self._decisions.tuning[key] = tuned_from(own)
            if rules.budget:
                self._decisions.updates[key] = rules.budget.updates_at_pace(self._decisions.updates[key], own)
        self._store.keep(self._decisions)

    def _train(self, seeds: Seeds) -> dict[str, list[Stored]]:
        new = [(key, seed) for key, own in seeds.items() for seed in own if (key, seed) not in self.trials]
        if self._rules.seconds:  # Entries take turns, so that a slow spell of the machine falls on all alike.
            new.sort(key=lambda job: job[1])
        if new:
            self.trials.update(zip(new, self._store.run([self._job(*job) for job in new]), strict=True))
        return {key: [trial for seed in own if (trial := self.trials[key, seed])] for key, own in seeds.items()}

    def _meet_budget(self, seeds: Seeds) -> None:
        """Train again the entries that missed the budget. No score is consulted."""
        if (budget := self._rules.budget) is None:
            return
        shares: dict[str, dict[int, float]] = {key: {} for key in seeds}
        for _ in range(self._rules.retimings):
            for key, trials in self._train(seeds).items():
                if len(trials) == len(seeds[key]) and (share := budget.missed_by(trials)):
                    shares[key][trials[0].updates] = share
                    if (updates := budget.corrected(shares[key])) != trials[0].updates:
                        self._restart(key, seeds[key], updates)

    def _restart(self, key: str, seeds: Sequence[int], updates: int) -> None:
        self._store.set_aside([self._job(key, seed) for seed in seeds], updates)
        self.trials = {job: trial for job, trial in self.trials.items() if job[0] != key}
        self._decisions.updates[key] = updates
        self._store.keep(self._decisions)

    def _rescore(self, key: str, trial: Stored) -> bool:
        steps = self._rules.leader_ais_steps
        if is_due := trial.score is not None and not trial.reliable and trial.max_steps < steps:
            self.trials[key, trial.seed] = self._store.rescore(self._job(key, trial.seed), trial, steps)
        return is_due

    def _group(self, size: object, own: list[Entry], trials: dict[str, list[Stored]], seeds: Seeds) -> Group[Stored]:
        contestants = [Contestant(e.label, trials[e.key], len(seeds[e.key]) - len(trials[e.key])) for e in own]
        title = Group.title_for(size, self._data.description, self._split)
        return Group(title, self._split, contestants, independent_log_likelihood(self._data, self._split))
