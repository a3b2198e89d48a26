"""The statistics of a comparison, on simulated scores."""

import numpy as np
import pytest
import scipy.stats

from rbmjax.comparison.budget import Budget
from rbmjax.comparison.ranking import all_differences, rank
from rbmjax.comparison.simulation import study_of
from rbmjax.comparison.statistics import interval, joint_differences, level_at
from rbmjax.comparison.tables import ranking_table
from rbmjax.comparison.trials import Contestant, Group, Trial
from rbmjax.comparison.tuning import best_trial
from rbmjax.comparison.verdict import verdict_lines

STUDIES = 400
ALLOWED = 0.05 + 3 * np.sqrt(0.05 * 0.95 / STUDIES)


def contestant(label, scores, **details):
    """None is a diverged seed."""
    trials = [
        Trial(
            seed=seed, status="diverged" if score is None else "finished", score=score, **{"reliable": True} | details
        )
        for seed, score in enumerate(scores)
    ]
    return Contestant(label, trials)


def ranked(*contestants, baseline=-20, margin=None):
    return rank([Group("", "test", list(contestants), baseline)], margin)[0]


def verdict(ranking):
    return " ".join(verdict_lines(ranking))


@pytest.mark.parametrize(
    ("means", "seeds", "is_sequential", "collapses"),
    [
        ([0, 0], 2, False, 0),
        ([0, 0], 20, True, 0),
        ([0] * 5, 5, False, 0),
        ([0, 0, -9], 20, True, 0),
        ([0, 0], 5, False, 0.1),
        ([0, 0], 5, False, 0.3),
        ([0, 0], 20, True, 0.1),
    ],
)
def test_tied_entries_seldom_give_a_winner_or_lose_their_place(means, seeds, is_sequential, collapses):
    generator, errors = np.random.default_rng(0), []
    for _ in range(STUDIES):
        # Seeds share an effect, and entries differ in their spread.
        noise = generator.normal(size=(len(means), seeds)) * np.arange(1, len(means) + 1)[:, None]
        scores = np.array(means)[:, None] + generator.normal(size=seeds) + noise
        ranking = study_of(np.where(generator.random(scores.shape) < collapses, -1000, scores), is_sequential, margin=0)
        errors.append([ranking.winner is not None, "0" not in ranking.contender_labels])
        assert ranking.outcome == "all failed" or (len(ranking.contenders) == 1) == (ranking.winner is not None)
    assert np.mean(errors, 0).max() <= ALLOWED


def test_looks_share_five_percent_wherever_the_cap_lies():
    for cap in range(5, 200):
        looks = {cap} | {seeds for seeds in (5, 10, 20, 40, 80, 160) if seeds < cap}
        assert sum(level_at(seeds, True) for seeds in looks) <= 0.05


def test_groups_share_five_percent():
    pair = [contestant("a", [-10, -10, -10, -10]), contestant("b", [-10.3, -11, -11.5, -10.8])]
    assert [ranking.winner for count in (1, 4) for ranking in rank([Group("", "test", pair)] * count)[:1]] == [
        "a",
        None,
    ]


def test_auto_finds_a_leader_and_spends_nothing_on_the_hopeless():
    generator = np.random.default_rng(0)
    means = np.array([0] + [-3] * 9 + [-50])[:, None]
    rankings = [study_of(means + generator.normal(size=(11, 20)), True) for _ in range(50)]
    assert np.mean([ranking.winner == "0" for ranking in rankings]) >= 0.8
    assert {len(ranking.standings[-1].scores) for ranking in rankings} == {5}
    assert {5, 10} <= {len(ranking.leader.scores) for ranking in rankings}


def test_a_clear_leader_wins_although_intervals_for_all_pairs_overlap():
    # hmc's leads over ten rivals in a real study on MNIST, and how far Bonferroni intervals for 55 pairs reach.
    leads = [4.20, 4.34, 4.40, 4.50, 5.82, 7.26, 12.45, 19.48, 26.71, 29.79]
    reaches = [4.57, 3.87, 2.03, 4.98, 7.03, 11.14, 4.96, 7.40, 17.14, 4.50]
    unit = (np.arange(5) - 2) / scipy.stats.sem(np.arange(5)) / scipy.stats.t.isf(0.025 / 55, 4)
    rivals = [contestant(str(lead), -135.4 - lead - unit * reach) for lead, reach in zip(leads, reaches, strict=True)]
    assert ranked(contestant("hmc-1", [-135.4] * 5), *rivals, baseline=-206).winner == "hmc-1"


def test_intervals_and_tests_match_scipy():
    a, b, c = np.random.default_rng(1).normal(size=(3, 6)) + np.array([[3], [1], [0]])
    assert interval(a)[1:] == pytest.approx(tuple(scipy.stats.ttest_1samp(a, 0).confidence_interval()))
    pairs = [(a, c), (a, b), (b, c)]
    raw = np.array([scipy.stats.ttest_rel(*pair).pvalue for pair in pairs])
    found = np.array([difference.p_value for difference in joint_differences([x - y for x, y in pairs])])
    np.testing.assert_allclose(found[raw.argsort()], np.minimum(np.maximum.accumulate(np.sort(raw) * [3, 2, 1]), 1))
    lead, expected = ranked(contestant("a", a), contestant("c", c)).leads["c"], scipy.stats.ttest_rel(a, c)
    assert (lead.p_value, lead.low, lead.high) == pytest.approx((expected.pvalue, *expected.confidence_interval()))


HIGH, NEAR, LOW = [-10.0, -10.2, -9.9], [-10.1, -10.0, -10.1], [-15.0, -15.1, -15.05]


def test_a_clear_lead_wins_and_a_small_one_is_equal_only_within_the_margin():
    clear = ranked(contestant("low", LOW), contestant("high", HIGH))
    assert clear.winner == "high" and "high leads low by 5.02 nats" in verdict(clear)
    entries = contestant("low", LOW), contestant("high", HIGH), contestant("near", NEAR)
    close = ranked(*entries)
    assert (close.winner, close.contender_labels, close.outcome) == (None, ["high", "near"], "unresolved")
    assert close.margin == pytest.approx(0.01 * (20 + np.mean(HIGH))) and f"{close.more_seeds} more" in verdict(close)
    assert "Use high or near: they are equal within 1.00" in verdict(ranked(*entries, margin=1))


def test_noise_is_never_called_equal():
    noisy = ranked(contestant("high", HIGH), contestant("wild", [-10, -19, -14]), margin=1)
    ((_, _, difference),) = all_differences([noisy])[0]
    assert noisy.outcome == noisy.result_of(difference) == "unresolved" and "equal" not in verdict(noisy)


def test_the_forecast_of_seeds_is_about_right():
    generator = np.random.default_rng(0)
    first = 0.6 + scipy.stats.zscore(generator.normal(size=5), ddof=1)
    seeds = 5 + study_of(np.array([first, 0 * first]), False, margin=0).more_seeds
    wins = [study_of([[1], [0]] * generator.normal(0.6, 1, seeds), False).winner == "0" for _ in range(STUDIES)]
    assert 0.72 < np.mean(wins) < 0.9


def test_a_collapsed_entry_fails_and_blocks_nobody():
    ranking = ranked(contestant("high", HIGH), contestant("sunk", [-25, -900, -30], warnings=("It fell.",)))
    assert ranking.winner == "high" and "Failed: sunk (298 below independent columns)" in verdict(ranking)
    _, line, sunk = ranking_table(ranking).rows
    assert line[1] == "independent columns" and "FAILED" in sunk[-1] and "3 of 3 seeds warned" in sunk[-1]
    assert float(sunk[4]) == -900
    unlucky = ranked(contestant("high", HIGH), contestant("unlucky", [-9.9, -900, -10]))
    assert unlucky.winner is None and unlucky.standings[1].failed
    assert ranked(contestant("high", HIGH * 2), contestant("both", [*LOW, -900, -15, -15])).winner == "high"
    twice = ranked(contestant("high", HIGH * 2), contestant("twice", [*NEAR, -900, -900]), contestant("low", LOW * 2))
    assert twice.contender_labels == ["high", "twice"]
    often = ranked(contestant("high", HIGH * 2), contestant("often", [-10.1, -900, -25, -9000, -30, -40]))
    assert often.winner == "high"
    assert "Use none" in verdict(ranked(contestant("high", HIGH), contestant("low", LOW), baseline=-5))


def test_what_cannot_win():
    doubtful = ranked(contestant("high", HIGH, reliable=False), contestant("low", LOW))
    assert doubtful.winner is None and "unreliable" in verdict(doubtful) and len(doubtful.contenders) == 2
    diverged = ranked(contestant("high", [*HIGH[:2], None]), contestant("low", LOW))
    assert [(s.label, s.mean is None) for s in diverged.standings] == [("low", False), ("high", True)]
    single = ranked(contestant("high", HIGH[:1]), contestant("low", LOW[:1]))
    assert single.winner is None and "one seed" in verdict(single) and single.standings[0].low is None
    assert "every entry diverged" in verdict(ranked(contestant("a", [None]), contestant("b", [None])))


def test_work_that_grows_with_the_updates_is_met_between_two_misses():
    assert Budget("work", 1).corrected({100: 0.25}) == 400
    assert Budget("work", 1).corrected({100: 0.25, 400: 4}) == 200


def test_tuning_marks_an_unreliable_score_down_without_ruling_it_out():
    def chosen(doubt):
        tried = [{"score": -110, "reliable": True}, {"score": -105, "doubt": doubt}, {}]
        return best_trial([Trial(seed=0, status="", lr=lr, **details) for lr, details in enumerate(tried)])

    assert chosen(2)[0].lr == 1 and "unreliable" in chosen(2)[1]
    assert chosen(7)[0].lr == 0
