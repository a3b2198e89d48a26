"""Whether the leader is the best entry, and if that is not shown, which entries could be."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Generic

from rbmjax.comparison.standings import Standing
from rbmjax.comparison.statistics import Difference, critical_t, difference, level_at, paired
from rbmjax.comparison.trials import AnyTrial

# The normal quantile of the 80% power that a forecast of seeds aims at.
_POWER = 0.84
MOST_FORECAST_SEEDS = 1000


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
