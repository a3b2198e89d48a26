"""What commit 5ba2ca5 stored opens whole, and goes on under the command that began it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import rbmjax
from tests.helpers import ROOT, contents, metrics
from tests.oracle import Oracle

FIXTURES = ROOT / "tests" / "fixtures"
STORED = FIXTURES / "5ba2ca5"
SHARED = "data=bars_and_stripes data.side=3 hidden=4 batch=8 wandb.mode=disabled progress=false"
OWN = {"default": "", "exact": "sampler=exact", "sghmc": "optimizer=sghmc optimizer.draws=2 chains=4"}
each_run = pytest.mark.parametrize("name", sorted(path.name for path in (STORED / "finished").iterdir()))


def typed(name):
    return f"{SHARED} updates=20 eval.every=10 figures=false {OWN.get(name, f'sampler={name} chains=4')}".split()


@each_run
def test_a_finished_run_is_found_by_its_old_name_and_left_alone(command, name):
    stored = json.loads((STORED / "finished" / name / "summary.json").read_text())
    folder = shutil.copytree(STORED / "finished" / name, Path("results", "runs", stored["name"]))
    before = contents("results")
    assert "nothing to train" in command("run", *typed(name)).out and contents("results") == before
    score = Oracle(rbmjax.load_model(folder).rbm).log_likelihood(rbmjax.data.bars_and_stripes(3).test)
    assert score == pytest.approx(stored["test_log_likelihood"], abs=1e-5)


@each_run
def test_an_interrupted_run_ends_where_the_unbroken_one_did(command, name):
    shutil.copytree(STORED / "interrupted" / name, "out")
    assert command("run", *typed(name), "out=out").summary().items() >= {"resumed_from": 10, "backend": "jax"}.items()
    with np.load("out/model.npz") as resumed, np.load(STORED / "finished" / name / "model.npz") as unbroken:
        for array in unbroken:  # Processors round differently.
            np.testing.assert_allclose(resumed[array], unbroken[array], atol=1e-5)
    for ours, theirs in zip(metrics(), metrics(STORED / "finished" / name), strict=True):
        for key in theirs.keys() - {"train_seconds"}:
            assert ours[key] == pytest.approx(theirs[key], abs=1e-4), key


def test_a_study_is_reported_and_takes_more_seeds(command):
    shutil.copytree(STORED / "study", "out")
    before, stored = contents("out/runs") | contents("out/tuning"), json.loads(Path("out/summary.json").read_text())
    study = f"{SHARED} samplers=[cd,pcd] chains=8 budget.sweeps=160 tune=true tuning.factors=[1,10] curve_points=2"
    settings = (*study.split(), "mixing_steps=0", "out=out")
    summary = command("compare", *settings, "seeds=2").summary()
    again = summary["ranking"]
    assert summary["baseline"] == pytest.approx(-9 * np.log(2)) and stored.keys() <= summary.keys()
    assert [(row["label"], row["mean"]) for row in again] == [(row["label"], row["mean"]) for row in stored["ranking"]]
    assert [row["finished"] for row in command("compare", *settings, "seeds=3").summary()["ranking"]] == [3, 3]
    assert before.items() < (contents("out/runs") | contents("out/tuning")).items()


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("format_*/*")), ids=lambda p: f"{p.parent.name}/{p.name}")
def test_folders_of_every_released_format_open_and_resume(command, fixture):
    shutil.copytree(fixture, "out")
    stored, rows = rbmjax.load_model("out"), metrics()
    assert Oracle(stored.rbm).log_likelihood(rbmjax.data.bars_and_stripes(3).test) == pytest.approx(
        rows[-1]["test_log_likelihood"], abs=1e-5
    )
    repeat = ("--config-path", "out", "--config-name", "config")
    assert "nothing to train" in command("run", *repeat, "out=out").out
    assert command("run", *repeat, "out=out", "updates=30").summary()["resumed_from"] == 20
    assert metrics()[: len(rows)] == rows
    command("run", *repeat, "out=whole", "updates=30", "++backend=jax").summary("whole")
    np.testing.assert_allclose(rbmjax.load_model("out").rbm.W, rbmjax.load_model("whole").rbm.W, atol=1e-3)


def test_ratings_models_and_stacks_of_format_1_open():
    folder = FIXTURES / "models_1"
    expected = json.loads((folder / "expected.json").read_text())
    recommender, stack = (
        rbmjax.ratings.load_recommender(folder / "ratings.npz"),
        rbmjax.load_stack(folder / "stack.npz"),
    )
    assert dict(recommender.top("user1", 3)) == pytest.approx(expected["top"], abs=1e-5)
    np.testing.assert_allclose(stack.features(np.eye(9)[:2]), expected["features"], atol=1e-5)
    assert stack.layers[0].image_shape == (3, 3)


def test_a_command_that_adjusts_the_default_sampler_still_gets_pcd(run):
    assert run("sampler.kernel._target_=rbmjax.Tempering").summary()["name"].startswith("pcd-")
