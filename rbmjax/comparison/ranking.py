"""The ranking of each group, the tests behind it, and what may be concluded from them."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Generic

import numpy as np

from rbmjax.comparison.statistics import LEVEL, Difference, critical_t, difference, joint_differences, level_at, paired
from rbmjax.comparison.trials import AnyTrial, Group, Standing

# The default margin, as a share of the leader's gain over independent columns.
_MARGIN_SHARE = 0.01
# The normal quantile of the 80% power that a forecast of seeds aims at.
_POWER = 0.84
MOST_FORECAST_SEEDS = 1000


@dataclasses.dataclass(frozen=True)
class Ranking(Generic[AnyTrial]):
    """`contenders` begins with the leader. `leads` holds the leader's lead over each rival that has a mean.

    `outcome` is "winner", "equal" or "unresolved", or else says why the scores allow no verdict: "no scores",
    "all failed", "only entry", "unfinished", "one seed" or "unreliable".
    """

    group: Group[AnyTrial]
    standings: list[Standing[AnyTrial]]
    outcome: str
    contenders: list[Standing[AnyTrial]] = dataclasses.field(default_factory=list)
    leads: dict[str, Difference] = dataclasses.field(default_factory=dict)
    margin: float = 0.0
    # How many more seeds would probably settle an unresolved ranking.
    more_seeds: int | None = None
    is_sequential: bool = False

    @property
    def leader(self) -> Standing[AnyTrial]:
        return (self.contenders or self.standings)[0]

    @property
    def winner(self) -> str | None:
        return self.leader.label if self.outcome == "winner" else None

    @property
    def contender_labels(self) -> list[str]:
        return [standing.label for standing in self.contenders]

    def result_of(self, found: Difference) -> str:
        """What a jointly adjusted difference shows."""
        if found.p_value is None:
            return "no verdict"
        return "differ" if found.p_value < LEVEL else "equal" if found.is_within(self.margin) else "unresolved"


def rank(
    groups: Sequence[Group[AnyTrial]], margin: float | None = None, is_sequential: bool = False
) -> list[Ranking[AnyTrial]]:
    """The groups share one 5%, so that a whole study names a false winner no more often than that."""
    share = 1 / max(1, sum(len(group.contestants) > 1 for group in groups))
    return [_ranking(group, margin, is_sequential, share) for group in groups]


def all_differences(rankings: Sequence[Ranking]) -> list[list[tuple[Standing, Standing, Difference]]]:
    """Every pair of every ranking, under one correction. No verdict rests on these."""
    pairs = [list(itertools.combinations([s for s in each.standings if s.mean is not None], 2)) for each in rankings]
    samples = [paired(first.scores, second.scores) for own in pairs for first, second in own]
    tests = iter(joint_differences(samples, any(ranking.is_sequential for ranking in rankings)))
    return [[(first, second, next(tests)) for first, second in own] for own in pairs]


def _ranking(group: Group[AnyTrial], margin: float | None, is_sequential: bool, share: float) -> Ranking[AnyTrial]:
    standings = sorted((Standing.of(contestant, group.baseline) for contestant in group.contestants), key=_order)
    if standings[0].mean is None:
        return Ranking(group, standings, "no scores")
    contest = Contest(standings, group.baseline, is_sequential, share)
    contenders = contest.contenders()
    leader = contenders[0]
    if margin is None:
        margin = 0.0 if group.baseline is None else _MARGIN_SHARE * max((leader.mean or 0) - group.baseline, 0)
    rivals = [standing for standing in standings if standing is not leader and standing.mean is not None]
    leads = {rival.label: contest.lead(leader, rival) for rival in rivals}

    more_seeds = None
    if outcome := _obstacle(leader, standings, [leads[rival.label] for rival in contenders[1:]]):
        # Nothing has been shown, so nothing that might still finish well is ruled out.
        waiting = [s for s in standings if s.unfinished and not s.diverged and s not in contenders]
        contenders += waiting
    elif len(contenders) == 1:
        outcome = "winner"
    elif contest.are_equal(contenders, margin):
        outcome = "equal"
    else:
        outcome, needed = "unresolved", contest.seeds_to_settle(contenders, margin)
        more_seeds = needed and needed - len(leader.scores)
    return Ranking(group, standings, outcome, contenders, leads, margin, more_seeds, is_sequential)


def _obstacle(leader: Standing, standings: Sequence[Standing], leads: Sequence[Difference]) -> str | None:
    obstacles = {
        "only entry": len(standings) == 1,
        "unfinished": any(standing.unfinished and not standing.diverged for standing in standings),
        "all failed": all(standing.failed for standing in standings),
        "unreliable": leader.unreliable > 0,
        "one seed": len(leader.scores) < 2 or any(lead.seeds < 2 for lead in leads),
    }
    return next((name for name, holds in obstacles.items() if holds), None)


def _order(standing: Standing) -> tuple[float, int]:
    return np.inf if standing.mean is None else -standing.mean, standing.diverged


@dataclasses.dataclass(frozen=True)
class Contest(Generic[AnyTrial]):
    """The tests among one group's standings, which come in the order of their means.

    `share` is this group's part of the study's 5%. `is_sequential` says that seeds were added after looking.
    """

    standings: Sequence[Standing[AnyTrial]]
    baseline: float | None
    is_sequential: bool
    share: float

    def contenders(self) -> list[Standing[AnyTrial]]:
        """The leader, then every entry that could still be the best.

        To verify a leader, each test against a rival needs no correction (Sood 2025). To rule an entry out while the
        leader is not verified, it does: any of the others might have beaten it by chance (Hsu 1984).
        """
        eligible = [standing for standing in self.standings if standing.mean is not None]
        beaten = {standing.label for standing in eligible if self._is_ruled_out(standing, eligible)}
        leader = next((standing for standing in eligible if standing.label not in beaten), eligible[0])
        # An entry that was dropped at an earlier look stays out.
        dropped = {
            standing.label
            for standing in eligible
            if self.is_sequential and standing.label in beaten and len(standing.scores) < len(leader.scores)
        }
        rivals = [standing for standing in eligible if standing is not leader and standing.label not in dropped]
        unbeaten = {rival.label for rival in rivals if leader.unreliable or not self._beats(leader, rival)}
        if not unbeaten:
            return [leader]
        return [leader, *(rival for rival in rivals if rival.label in unbeaten or rival.label not in beaten)]

    def lead(self, first: Standing, second: Standing) -> Difference:
        sample = paired(first.scores, second.scores)
        return difference(sample, self._level(len(sample)))

    def are_equal(self, contenders: Sequence[Standing], margin: float) -> bool:
        return all(self.lead(*pair).is_within(margin) for pair in itertools.combinations(contenders, 2))

    def seeds_to_settle(self, contenders: Sequence[Standing], margin: float) -> int | None:
        """The seeds in all that would probably show each lead to be positive, or within `margin`, if it stays."""
        leader, *rivals = contenders
        samples = [paired(leader.scores, rival.scores) for rival in rivals]
        # The hardest rival's distance from 0, or from the margin, in standard deviations.
        size = min(max(abs(each.mean()), margin - abs(each.mean())) / (each.std(ddof=1) or 1e-12) for each in samples)
        for seeds in range(len(leader.scores) + 1, MOST_FORECAST_SEEDS + 1):
            if size * math.sqrt(seeds) > critical_t(seeds, self._level(seeds)) + _POWER:
                return seeds
        return None

    def _is_ruled_out(self, standing: Standing, eligible: Sequence[Standing]) -> bool:
        # An unreliable log Z flatters, so such an entry rules nobody out.
        others = (other for other in eligible if other is not standing and not other.unreliable)
        return any(self._beats(other, standing, tests=len(eligible) - 1) for other in others)

    def _beats(self, first: Standing, second: Standing, tests: int = 1) -> bool:
        """A t-test hardly sees a few collapses, however far they fell: one gives t = 1, and would shield `second`."""
        seeds = first.scores.keys() & second.scores.keys()
        level, floor = self._level(len(seeds)) / tests, -math.inf if self.baseline is None else self.baseline
        trials = [(second.scores, level)]
        if second.collapsed and not first.collapsed:
            # Both of these only flatter `second`.
            lifted = {seed: max(score, floor) for seed, score in second.scores.items()}
            survivors = {seed: second.scores[seed] for seed in seeds if second.scores[seed] >= floor}
            # Equal entries would put all these collapses on one side with this chance, as in Fisher's exact test.
            fallen = len(seeds) - len(survivors)
            chance = math.comb(len(seeds), fallen) / math.comb(2 * len(seeds), fallen)
            trials += [(lifted, level), (survivors, min(level / chance, 1))]
        return any(difference(paired(first.scores, scores), own).is_positive for scores, own in trials)

    def _level(self, seeds: int) -> float:
        return self.share * level_at(seeds, self.is_sequential)
