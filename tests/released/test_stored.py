"""What each release stored opens whole, and goes on with `resume=`."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import rbmjax
from rbmjax._native.backend import obstacle
from tests.helpers import ROOT, contents, metrics
from tests.oracle import Oracle

FIXTURES = ROOT / "tests" / "fixtures"
KILLED = {"5ba2ca5": "interrupted", "41a7962": "killed"}
RUNS = [(release, path.name) for release in KILLED for path in sorted((FIXTURES / release / "finished").iterdir())]
each_run, each_release = pytest.mark.parametrize(("release", "name"), RUNS), pytest.mark.parametrize("release", KILLED)
pytestmark = pytest.mark.usefixtures("no_figures")
BARS = rbmjax.data.bars_and_stripes(3)


def summary_of(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def moved_data(folder):
    """A run on a file names the place where that file once lay."""
    lines = Path(folder, "config.yaml").read_text().splitlines()
    return [f"data.path={FIXTURES}/41a7962/data/{Path(line).name}" for line in lines if line.startswith("  path: ")]


def assert_same_arrays(first, second):
    ours, theirs = (rbmjax.load_model(folder).rbm for folder in (first, second))
    for name in "Wbc":  # Processors round differently.
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-5)


@each_run
def test_a_finished_run_opens_and_is_left_alone(command, release, name):
    shutil.copytree(FIXTURES / release / "finished" / name, "out")
    before, data = contents("out"), moved_data("out")
    assert "nothing to train" in command("run", "resume=out", *data).out and contents("out") == before
    assert command("evaluate", "model=out", "out=scored", *data).summary("scored")[
        "test_log_likelihood"
    ] == pytest.approx(summary_of("out")["test_log_likelihood"], abs=1e-4)


@each_run
def test_a_killed_run_ends_where_the_unbroken_one_did(command, release, name):
    unbroken = FIXTURES / release / "finished" / name
    if summary_of(unbroken).get("backend") == "native" and obstacle():
        pytest.skip("It began on the native backend.")
    shutil.copytree(FIXTURES / release / KILLED[release] / name, "out")
    assert command("run", "resume=out", *moved_data("out")).summary()["resumed_from"] == 10
    assert_same_arrays("out", unbroken)
    for ours, theirs in zip(metrics(), metrics(unbroken), strict=True):
        for key in theirs.keys() - {"train_seconds", "mean_error", "correlation_error"}:
            assert ours[key] == pytest.approx(theirs[key], abs=1e-4), key


@each_release
def test_the_command_that_began_a_run_is_refused_with_a_line_that_works(command, release):
    shutil.copytree(FIXTURES / release / KILLED[release] / "default", "out")
    line = command("run", "data=bars_and_stripes", "data.side=3", "out=out").refusal().splitlines()[-1]
    assert line == "python -m experiments.run resume=out" and command("run", *line.split()[3:]).code == 0


def test_equal_settings_are_the_same_run_in_any_release(command):
    shutil.copytree(FIXTURES / "5ba2ca5" / "finished" / "pt", "out")
    typed = "data=bars_and_stripes data.side=3 hidden=4 batch=8 updates=20 figures=false sampler=pt chains=4"
    earlier_defaults = "optimizer=adam step_limit=0 l1_squared=0"
    assert "nothing to train" in command("run", *typed.split(), *earlier_defaults.split(), "out=out").out


@each_release
def test_a_killed_study_finishes_takes_more_seeds_and_says_how_to_repeat_it(command, release):
    shutil.copytree(FIXTURES / release / "killed_study", "out")
    tuned, stored = contents("out/tuning"), summary_of(FIXTURES / release / "study")
    summary = command("compare", "resume=out").summary()
    assert stored.keys() <= summary.keys() and not summary["problems"] and contents("out/tuning") == tuned
    means = {row["label"]: pytest.approx(row["mean"], abs=1e-5) for row in stored["ranking"]}
    assert {row["label"]: row["mean"] for row in summary["ranking"]} == means
    exact = shlex.split(json.loads(Path("out/study.json").read_text())["exact_command"])[3:]
    assert {row["label"]: row["mean"] for row in command("compare", *exact, "out=b").summary("b")["ranking"]} == means
    before = contents("out/runs")
    assert [row["finished"] for row in command("compare", "resume=out", "seeds=3").summary()["ranking"]] == [3, 3]
    assert before.items() < contents("out/runs").items()
    assert "lr cannot be set" in command("compare", "resume=out", "lr=0.5").refusal()
    assert "sweeps was 160.0, now 320.0" in command("compare", "resume=out", "budget.sweeps=320").refusal()


@pytest.mark.parametrize(
    ("name", "keys", "seeds"),
    [("best_study", "", [7, 7]), ("killed_before_its_start", "", [0, 0]), ("killed_in_tuning", "seeds=1", [0])],
)
def test_a_study_whose_settings_are_hard_to_piece_together_finishes(command, name, keys, seeds):
    shutil.copytree(FIXTURES / "5ba2ca5" / "finished" / "pcd", "start")
    shutil.copytree(FIXTURES / "41a7962" / name, "out")
    outcome = command("compare", "resume=out", "mixing_steps=0", *keys.split())
    assert not outcome.summary()["problems"] and ("take their defaults" in outcome.out) == bool(keys)
    assert [int(re.search(r"seed(\d+)", run.name)[1]) for run in Path("out/runs").iterdir()] == seeds


@each_release
def test_a_finished_study_is_reported(command, release):
    shutil.copytree(FIXTURES / release / "study", "out")
    printed = command("report", "runs=out", "mixing_steps=0").out
    assert all(f"{row['label']} " in printed for row in summary_of("out")["ranking"]) and "edge of the" in printed


@each_release
@pytest.mark.parametrize("name", ["stack", "killed_stack"])
def test_a_stack_ends_as_it_did(command, release, name):
    shutil.copytree(FIXTURES / release / name, "out")
    stored = FIXTURES / release / "stack"
    bound = command("stack", "resume=out", "samples=4").summary()["lower_bound"]
    assert bound == pytest.approx(summary_of(stored)["lower_bound"], abs=1e-4)
    features = rbmjax.load_stack(stored).features(BARS.test)
    np.testing.assert_allclose(rbmjax.load_stack("out").features(BARS.test), features, atol=1e-5)
    np.testing.assert_allclose(np.load(stored / "features.npy"), features, atol=1e-5)


@each_release
def test_a_ratings_folder_gives_the_list_that_it_gave(command, release):
    folder = FIXTURES / release / "ratings"
    top = command("recommend", f"model={folder}", "user=user1", "top=3", "out=out", "wandb.mode=disabled").summary()
    assert top["top"] == [pytest.approx(item, abs=1e-5) for item in summary_of(folder)["top"]]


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
