"""The statistics of a comparison, on simulated scores."""

import numpy as np
import pytest
import scipy.stats

from rbmjax.comparison.ranking import rank
from rbmjax.comparison.statistics import interval, paired_differences
from rbmjax.comparison.trials import Contestant, Group, Trial
from rbmjax.comparison.tuning import Candidate, best_candidate


def contestant(label, scores, reliable=True):
    """None is a diverged seed."""
    trials = [
        Trial(seed, "diverged" if score is None else "finished", score, reliable, 1.0, 1.0, "cpu", False)
        for seed, score in enumerate(scores)
    ]
    return Contestant(label, trials)


def ranked(*contestants):
    return rank([Group("", "test", list(contestants))])[0]


@pytest.mark.parametrize(("entries", "seeds", "sizes"), [(2, 2, 1), (2, 5, 1), (5, 5, 1), (2, 5, 3)])
def test_with_no_true_difference_at_most_one_study_in_twenty_has_a_winner(entries, seeds, sizes):
    generator, studies, winners = np.random.default_rng(0), 1000, 0
    for _ in range(studies):
        # Seeds share an effect, and entries differ in their spread.
        scores = (
            generator.normal(size=seeds)
            + generator.normal(size=(sizes, entries, seeds)) * np.arange(1, entries + 1)[:, None]
        )
        groups = [Group("", "test", [contestant(str(n), row) for n, row in enumerate(table)]) for table in scores]
        winners += any(ranking.winner for ranking in rank(groups))
    assert winners / studies <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / studies)


def test_intervals_and_tests_match_scipy():
    a, b, c = np.random.default_rng(1).normal(size=(3, 6)) + np.array([[3], [1], [0]])
    assert interval(a)[1:] == pytest.approx(tuple(scipy.stats.ttest_1samp(a, 0).confidence_interval()))
    pairs = [(a, c), (a, b), (b, c)]
    raw = np.array([scipy.stats.ttest_rel(*pair).pvalue for pair in pairs])
    found = np.array(
        [d.p_value for d in paired_differences([(dict(enumerate(x)), dict(enumerate(y))) for x, y in pairs])]
    )
    np.testing.assert_allclose(found[raw.argsort()], np.minimum(np.maximum.accumulate(np.sort(raw) * [3, 2, 1]), 1))


HIGH, NEAR, LOW = [-10.0, -10.2, -9.9], [-10.1, -10.0, -10.1], [-15.0, -15.1, -15.05]


def test_a_clear_lead_wins_and_a_small_one_is_tied():
    assert ranked(contestant("low", LOW), contestant("high", HIGH)).winner == "high"
    tied = ranked(contestant("low", LOW), contestant("high", HIGH), contestant("near", NEAR))
    assert tied.winner is None and "high and near are tied" in tied.verdict and "ahead of low" in tied.verdict
    assert ranked(contestant("a", HIGH), contestant("b", HIGH)).winner is None


def test_what_cannot_win():
    doubtful = ranked(contestant("high", HIGH, reliable=False), contestant("low", LOW))
    assert doubtful.winner is None and "unreliable" in doubtful.verdict
    diverged = ranked(contestant("high", [*HIGH[:2], None]), contestant("low", LOW))
    assert [(s.label, s.mean is None) for s in diverged.standings] == [("low", False), ("high", True)]
    single = ranked(contestant("high", HIGH[:1]), contestant("low", LOW[:1]))
    assert single.winner is None and "one seed" in single.verdict and single.standings[0].low is None


def test_tuning_marks_an_unreliable_score_down_without_ruling_it_out():
    def chosen(doubt):
        return best_candidate([Candidate(0, -110, True), Candidate(1, -105, False, doubt), Candidate(2, None)])

    assert chosen(2)[0].lr == 1 and "unreliable" in chosen(2)[1]
    assert chosen(7)[0].lr == 0
