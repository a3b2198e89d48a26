import dataclasses
import math

import numpy as np
import pytest

import rbmjax
from rbmjax.comparison.searching.folds import folds_of
from rbmjax.comparison.searching.journal import Journal
from rbmjax.comparison.searching.procedure import Search
from rbmjax.comparison.searching.space import Space
from rbmjax.comparison.stores import Memory
from rbmjax.comparison.trials import Trial
from rbmjax.data.rejoining import with_validation_in_training
from rbmjax.training.resolving import Training
from tests.helpers import random_bits, same_model
from tests.oracle import Oracle

# The search has the start, the penalty and the rate left to choose, which share one compiled program.
QUICK = {"hidden": 4, "sampler": "pcd", "optimizer": "adam", "batch": 8, "updates": 200}


def echoes(seed, rows):
    """Three random bits, and a noisy copy of each."""
    bits = random_bits(seed, rows, 3, 0.5)
    return np.hstack([bits, bits ^ random_bits(seed + 1, rows, 3, 0.05)])


class World:
    """Trainings that take simulated time, and score by a formula whose best is 256 units at half the first penalty."""

    def __init__(self, monkeypatch, flaw=lambda spec, is_final: {}):
        self.now, self.jobs, self.flaw = 0.0, [], flaw
        rows = np.tile(echoes(0, 1400), 12)
        self.data = rbmjax.data.Dataset(rows[:1000], rows[1000:1100], "", valid=rows[1100:])
        self.space = Space(rbmjax.Spec(), with_validation_in_training(self.data))
        monkeypatch.setattr(Memory, "run", lambda _, jobs: self.run(jobs))
        monkeypatch.setattr(Training, "loop", lambda training, _: self.pace(training.spec))
        monkeypatch.setattr("rbmjax.comparison.searching.timetable.seconds_per_update", lambda paces, *_: paces)

    def pace(self, spec):
        return spec.hidden * 5e-6

    def run(self, jobs):
        self.jobs += jobs
        return [self.trial(job.training.spec, job.is_tuning) for job in jobs]

    def trial(self, spec, is_tuning):
        self.now += (seconds := spec.updates * self.pace(spec))
        best_penalty = self.space.first["l1_squared"] / 2 * (1.3 if is_tuning else 1)
        score = -20 - abs(math.log2(spec.hidden / 256)) - abs(math.log2(spec.l1_squared / best_penalty))
        score -= 1000 / spec.updates + (spec.init_weights == "normal") + (spec.k != 4) * 3
        found = {"status": "finished", "score": score, "train_score": score + 1, "reliable": True}
        found |= self.flaw(spec, not is_tuning)
        return Trial(seed=0, updates=spec.updates, train_seconds=seconds, **found)

    def search(self, journal):
        return Search(self.space, self.data, self, journal, lambda _: None, clock=lambda: self.now).conduct()


def test_a_search_climbs_trains_the_best_for_longer_and_keeps_to_its_budget(monkeypatch):
    world, journal = World(monkeypatch), Journal(100)
    chosen = world.search(journal).settings
    assert (chosen["hidden"], chosen["l1_squared"]) == (256, world.space.first["l1_squared"] / 2)
    assert 80 < world.now < 100
    *candidates, final = world.jobs
    assert 1.5 * journal.length < journal.leader.settings["updates"] < chosen["updates"] / 2
    assert len(final.training.data.train) == 1300 and final.training.data.valid is None
    assert all(np.array_equal(job.training.data.test, world.data.train) for job in candidates)

    tried, world.jobs, world.now = list(journal.candidates), [], 0
    assert world.search(journal.for_budget(100)).settings == chosen and len(world.jobs) == 1
    world.jobs, world.now, larger = [], 0, journal.for_budget(400)
    assert world.search(larger).settings["updates"] > 3 * chosen["updates"] and world.now < 400
    assert larger.candidates[: len(tried)] == tried and world.jobs[0].training.spec.hidden == 256


@pytest.mark.parametrize("flaw", [{"reliable": False}, {"status": "diverged", "score": None}])
def test_a_flawed_candidate_is_never_chosen(monkeypatch, flaw):
    world, journal = World(monkeypatch, lambda spec, _: flaw if spec.hidden == 256 else {}), Journal(100)
    assert world.search(journal).settings["hidden"] == 128
    assert any(candidate.settings["hidden"] == 256 for candidate in journal.candidates)


@pytest.mark.parametrize(
    ("flaw", "words"),
    [({"reliable": False}, "unreliable"), ({"status": "diverged"}, "diverged"), ({"train_score": -40}, "worse")],
)
def test_a_flawed_final_model_gives_way_to_the_length_that_was_tried(monkeypatch, flaw, words):
    world, journal = World(monkeypatch, lambda spec, _: flaw if spec.updates > 15_000 else {}), Journal(100)
    outcome = world.search(journal)
    assert outcome.settings == journal.leader.settings and words in outcome.warnings[0]


def test_with_no_reliable_estimate_the_model_is_small_enough_to_enumerate(monkeypatch):
    assert (
        World(monkeypatch, lambda spec, _: {"reliable": spec.hidden <= 16}).search(Journal(20)).settings["hidden"] == 16
    )
    with pytest.raises(rbmjax.InputError, match=r"no model that can be trusted.*unreliable"):
        World(monkeypatch, lambda *_: {"reliable": False}).search(Journal(20))


def test_a_training_that_overfits_is_not_made_longer(monkeypatch):
    def overfit(spec, _):
        return {"score": -30, "train_score": -10} if spec.updates > 4000 else {}

    journal = Journal(100)
    assert World(monkeypatch, overfit).search(journal).settings["updates"] == journal.length


def test_a_budget_that_is_too_short_gives_the_first_guess_and_says_so(monkeypatch):
    world = World(monkeypatch)
    outcome = world.search(Journal(0.5))
    assert world.now < 0.5 and len(world.jobs) == 1 and "left no time" in outcome.warnings[0]
    assert (world.space.first["init_weights"], outcome.settings["init_weights"]) == ("neighbours", "normal")


def test_few_rows_are_split_several_times_with_each_group_on_one_side():
    rows = np.unpackbits(np.arange(120, dtype=np.uint8)[:, None], axis=1)
    data = rbmjax.data.Dataset(rows, rows, "", train_groups=np.arange(120) // 2, train_weights=np.ones(120))
    folds = folds_of(data, 120)
    assert [fold.held_out for fold in folds] == [24] * 5 and len({fold.data.fingerprint for fold in folds}) == 5
    for fold in folds:
        train, valid = (np.packbits(np.asarray(own), axis=1).ravel() // 2 for own in (fold.data.train, fold.data.valid))
        assert len(train) == 120 and not set(train) & set(valid)
        assert fold.data.train_weights.sum() == pytest.approx(96) and fold.share == pytest.approx(0.8)


def test_no_fold_counts_relatives_among_the_test_rows():
    train, valid = random_bits(0, 60, 40), random_bits(1, 100, 40)
    weights = [
        folds_of(rbmjax.data.Dataset(train, test, "", valid=valid).weighted_by_similarity(), 160)[0].data.valid_weights
        for test in (valid[:50].copy(), random_bits(2, 50, 40))
    ]
    assert np.array_equal(*weights)


def test_every_fold_keeps_a_known_cell_of_a_nearly_empty_column():
    rows = random_bits(0, 40, 12).astype(np.float32)
    rows[np.arange(40) != 22, 0] = np.nan
    folds = folds_of(rbmjax.data.Dataset(rows, rows, ""), 40)
    assert len(folds) == 5 and all(np.isfinite(fold.data.train[:, 0]).any() for fold in folds)


def test_other_test_rows_change_no_choice():
    data = rbmjax.data.Dataset(echoes(0, 300), echoes(2, 100), "", valid=echoes(4, 100))
    found = rbmjax.search(data, 3600, **QUICK)
    other = rbmjax.search(dataclasses.replace(data, test=random_bits(6, 100, 6)), 3600, **QUICK)
    assert found.chosen == other.chosen and same_model(found.rbm, other.rbm)
    assert [(own.settings, own.merit) for own in found.candidates] == [(o.settings, o.merit) for o in other.candidates]

    score = found.scores.log_likelihoods["test"]
    assert score == pytest.approx(Oracle(found.rbm).log_likelihood(data.test), abs=1e-4)
    assert score > found.scores.baseline + 1 > other.scores.log_likelihoods["test"]
    assert found.chosen.items() >= QUICK.items() and found.chosen["lr"] > 0.003 and "Chosen from" in repr(found)
    assert same_model(found.rbm, rbmjax.train(np.vstack([data.train, data.valid]), likelihood="never", **found.chosen))
