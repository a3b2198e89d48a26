"""The ranking of each group, and what may be concluded from it."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Generic

import numpy as np

from rbmjax.comparison.statistics import Difference, interval, paired_differences
from rbmjax.comparison.trials import AnyTrial, Contestant, Group

# Two entries that are each within 15% of one budget differ by at most this factor.
_EQUAL_SECONDS = 1.15 / 0.85
_EQUAL_SWEEPS = 1.05


@dataclasses.dataclass(frozen=True)
class Standing(Generic[AnyTrial]):
    """With a diverged seed there is no mean: an average of the survivors would flatter the entry."""

    contestant: Contestant[AnyTrial]
    scores: dict[int, float]
    mean: float | None
    low: float | None
    high: float | None
    diverged: int
    unreliable: int
    unfinished: int

    @property
    def label(self) -> str:
        return self.contestant.label

    @property
    def flaws(self) -> list[str]:
        counts = {"diverged": self.diverged, "with unreliable log Z": self.unreliable, "unfinished": self.unfinished}
        seeds = len(self.contestant.trials) + self.contestant.absent
        return [f"{count} of {seeds} seeds {flaw}" for flaw, count in counts.items() if count]

    def average(self, key: str) -> float | None:
        finished = self.contestant.finished
        return float(np.mean([getattr(run, key) for run in finished])) if finished else None


@dataclasses.dataclass(frozen=True)
class Ranking(Generic[AnyTrial]):
    group: Group[AnyTrial]
    standings: list[Standing[AnyTrial]]
    differences: Sequence[tuple[Standing, Standing, Difference]]
    winner: str | None
    verdict: str
    compute: str
    is_equal_compute: bool


def rank(groups: list[Group[AnyTrial]]) -> list[Ranking[AnyTrial]]:
    """Every pair in every group counts toward one correction, so that a whole study errs in at most 5% of cases."""
    tables = [sorted(map(_standing, group.contestants), key=_order) for group in groups]
    pairs = [list(itertools.combinations([s for s in table if s.mean is not None], 2)) for table in tables]
    tests = iter(paired_differences([(a.scores, b.scores) for table in pairs for a, b in table]))
    rankings = []
    for group, table, own in zip(groups, tables, pairs, strict=True):
        differences = [(a, b, next(tests)) for a, b in own]
        rankings.append(Ranking(group, table, differences, *_verdict(table, differences), *_compute(table)))
    return rankings


def _standing(contestant: Contestant[AnyTrial]) -> Standing[AnyTrial]:
    scores = {run.seed: run.score for run in contestant.trials if run.score is not None}
    diverged = sum(run.status == "diverged" for run in contestant.trials)
    unreliable = sum(not run.reliable for run in contestant.finished)
    unfinished = len(contestant.trials) + contestant.absent - len(scores) - diverged
    return Standing(
        contestant, scores, *interval([] if diverged else list(scores.values())), diverged, unreliable, unfinished
    )


def _order(standing: Standing) -> tuple[float, int]:
    return np.inf if standing.mean is None else -standing.mean, standing.diverged


def _listed(standings: Sequence[Standing]) -> str:
    *others, last = [standing.label for standing in standings]
    return f"{', '.join(others)} and {last}" if others else last


def _verdict(
    standings: Sequence[Standing], differences: Sequence[tuple[Standing, Standing, Difference]]
) -> tuple[str | None, str]:
    leader, *others = standings
    if leader.mean is None:
        return None, "No verdict: every entry diverged or is unfinished."
    if not others:
        return None, f"No verdict: {leader.label} is the only entry."
    if leader.flaws:
        return (
            None,
            f"No verdict: {leader.label} has the highest mean, but cannot win with {' and '.join(leader.flaws)}.",
        )
    against = [(second, difference) for first, second, difference in differences if first is leader]
    if len(leader.scores) < 2 or any(difference.seeds < 2 for _, difference in against):
        return (
            None,
            "No verdict: one seed cannot tell a sampler from luck. Every entry needs two or more of the same seeds.",
        )
    if waiting := [other for other in others if other.unfinished and not other.diverged]:
        return None, f"No verdict yet: {_listed(waiting)} has unfinished seeds."
    if tied := [
        other for other, difference in against if not (difference.is_significant and (difference.mean or 0) > 0)
    ]:
        beaten = [other for other, _ in against if other not in tied]
        behind = f" {leader.label} is ahead of {_listed(beaten)}." if beaten else ""
        return None, f"{_listed([leader, *tied])} are tied for first: the top one leads by no more than chance.{behind}"
    if not against:
        return leader.label, f"{leader.label} wins: it is the only entry with no diverged seed."
    runner_up, lead = against[0]
    return leader.label, f"{leader.label} wins, {lead.mean:.3g} nats per row ahead of {runner_up.label}."


def _compute(standings: Sequence[Standing]) -> tuple[str, bool]:
    finished = [standing for standing in standings if standing.scores]
    if len(finished) < 2:
        return "", True
    seconds, sweeps = (
        np.array([standing.average(key) for standing in finished]) for key in ("train_seconds", "sweeps")
    )
    trials = [trial for standing in finished for trial in standing.contestant.finished]
    devices, was_shared = {trial.device for trial in trials}, any(trial.shared_a_vmap for trial in trials)
    used = f"{seconds.min():.3g} to {seconds.max():.3g} s on {' and '.join(sorted(devices))}"
    used += f", and {sweeps.min():.3g} to {sweeps.max():.3g} sweeps"
    if was_shared:
        used += " (seeds that shared a vmap are billed equal shares of its time)"
    if sweeps.max() <= _EQUAL_SWEEPS * sweeps.min():
        return f"Compute was equal in sweeps. A run took {used}.", True
    if seconds.max() <= _EQUAL_SECONDS * seconds.min() and len(devices) == 1 and not was_shared:
        return f"Compute was about equal in seconds. A run took {used}.", True
    return f"Compute was unequal, so this ranks these runs and not their samplers. A run took {used}.", False
