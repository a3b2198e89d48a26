"""The ranking of each group, and what may be concluded from it."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Generic

import numpy as np

from rbmjax.comparison.contest import Contest
from rbmjax.comparison.standings import Standing
from rbmjax.comparison.statistics import LEVEL, Difference, joint_differences, paired
from rbmjax.comparison.trials import AnyTrial, Group

# The default margin, as a share of the leader's gain over independent columns.
_MARGIN_SHARE = 0.01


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
