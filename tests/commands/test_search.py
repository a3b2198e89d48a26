import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbmjax
from rbmjax.comparison.stores import Memory
from tests.helpers import contents, same_model
from tests.library.comparison.test_searching import QUICK, echoes

QUIET = ("out=out", "wandb.mode=disabled", "progress=false")


@pytest.fixture
def search(command):
    for name, seed, rows in (("train", 0, 300), ("test", 2, 100), ("valid", 4, 100)):
        np.save(f"{name}.npy", echoes(seed, rows))
    files = ("data.path=train.npy", "data.test_path=test.npy", "data.valid_path=valid.npy")

    def call(*arguments):
        given = {argument.split("=")[0] for argument in arguments}
        usual = (*files, *QUIET, "budget.seconds=3600", *(f"{key}={value}" for key, value in QUICK.items()))
        return command("search", *(word for word in usual if word.split("=")[0] not in given), *arguments)

    return call


def test_a_search_resumes_and_its_command_trains_the_same_model(search, command, monkeypatch):
    really_run, jobs = Memory.run, []

    def stops_once(store, own):
        jobs.extend(own)
        if len(jobs) == 3:
            raise KeyboardInterrupt
        return really_run(store, own)

    monkeypatch.setattr(Memory, "run", stops_once)
    assert search().code == 130 and len(json.loads(Path("out/search.json").read_text())["journal"]["candidates"]) == 2
    outcome = command("search", "resume=out")
    summary, model = outcome.summary(), rbmjax.load_model("out").rbm
    assert len(summary["candidates"]) == len(jobs) - 1 > 4 and Path("out/figures/search.png").exists()
    (leader,) = (row for row in summary["candidates"] if row["is_leader"])
    assert summary["chosen"]["hidden"] == 4 and summary["chosen"]["lr"] == leader["lr"] > 0.003
    assert summary["reliable"] and summary["test_log_likelihood"] > summary["baseline"] + 1

    assert summary["run_command"] in outcome.out
    words = shlex.split(summary["run_command"])[3:]
    command("run", *words, "out=again", "figures=false", "eval.likelihood=never", *QUIET[1:]).summary("again")
    assert same_model(model, rbmjax.load_model("again").rbm)
    scored = command("evaluate", "model=out", "out=scored").summary("scored")
    assert scored["test_log_likelihood"] == pytest.approx(summary["test_log_likelihood"], abs=1e-4)

    trained, before = len(jobs), contents("out/runs")
    assert search().summary()["chosen"] == summary["chosen"]
    assert len(jobs) == trained and contents("out/runs") == before
    assert len(search("budget.seconds=7200").summary()["candidates"]) == len(jobs) - 1
    assert "hidden was 4, now 5" in search("hidden=5").refusal()
    assert "results of `search`" in command("run", *words, "out=out").refusal()


def test_a_budget_that_is_too_short_still_gives_a_model(search):
    outcome = search("budget.seconds=0.01", "updates=null", "ais.error=0.035")
    summary = outcome.summary()
    assert "error: 0.035" in Path("out/config.yaml").read_text() and summary["settings"]["ais"]["seconds"] is None
    assert "budget.seconds=0.01 left no time" in outcome.out and not summary["candidates"]
    assert summary["test_log_likelihood"] > summary["baseline"]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("budget.seconds=0", "budget.seconds=0 is not valid"),
        ("hidden=-1", "hidden=-1 is not valid"),
        ("recipe=mnist_16", "nothing to search"),
        ("data.train_on_valid=maybe", "must be true or false"),
    ],
)
def test_a_bad_search_is_refused_before_any_training(command, search, setting, words):
    outcome = command("search", setting, *QUIET) if "recipe" in setting else search(setting)
    assert words in outcome.refusal() and not Path("out").exists()


@pytest.mark.thorough
def test_a_search_in_which_everything_diverges_hands_back_no_model(search):
    assert "it diverged. Lower lr" in search("optimizer=sgd", "lr=1000", "weight_decay=1").refusal()
    assert not Path("out/model.npz").exists()


@pytest.mark.thorough
@pytest.mark.parametrize("units", ["visible=mixed", "visible=gaussian", "visible=categorical", "hidden=relu"])
def test_every_kind_of_unit_is_searched_with_missing_cells(command, units):
    generator = np.random.default_rng(0)
    cells = echoes(0, 600).astype(float)
    if units in ("visible=mixed", "visible=gaussian"):
        cells[:, :2] += 0.3 * generator.normal(size=(600, 2))
    cells[generator.choice(600, 20), 0] = np.nan
    pd.DataFrame(cells, columns=list("abcdef")).to_csv("table.csv", index=False)
    keys = (f"units.{units}", "data.path=table.csv", "hidden=6", "updates=500", "k=1", "budget.seconds=3600")
    summary = command("search", *keys, *QUIET).summary()
    assert len(summary["candidates"]) > 3 and summary["test_log_likelihood"] > summary["baseline"] + 0.3


@pytest.mark.thorough
@pytest.mark.parametrize("setting", ["keep=best", "data.train_on_valid=false", "eval.test=false"])
def test_validation_rows_that_have_a_job_stay_out_of_the_final_model(search, setting):
    summary = search(setting).summary()
    assert summary["valid_log_likelihood"] > -4 and setting in summary["run_command"]
    assert ("test_log_likelihood" in summary) == (setting != "eval.test=false")
