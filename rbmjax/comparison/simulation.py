"""Studies on made-up scores, which show how often the verdict is wrong."""

import numpy as np

from rbmjax.comparison.procedure import Seeds, more_seeds
from rbmjax.comparison.ranking import Ranking, rank
from rbmjax.comparison.statistics import FIRST_LOOK
from rbmjax.comparison.trials import Contestant, Group, Trial

BASELINE = -100.0


def study_of(scores: np.ndarray, is_sequential: bool, margin: float | None = None) -> Ranking:
    """`scores` is (entries, seeds). Entries are labelled by their number, and independent columns score -100."""

    def trial(key: str, seed: int) -> Trial:
        return Trial(seed=seed, status="finished", score=scores[int(key), seed], reliable=True)

    available = range(scores.shape[1])
    seeds: Seeds = dict.fromkeys(map(str, range(len(scores))), available[:FIRST_LOOK] if is_sequential else available)
    while seeds:
        contestants = [Contestant(key, [trial(key, seed) for seed in own]) for key, own in seeds.items()]
        (ranking,) = rank([Group("", "test", contestants, BASELINE)], margin, is_sequential)
        seeds = more_seeds(seeds, dict.fromkeys(ranking.contender_labels, ranking), available)
    return ranking
