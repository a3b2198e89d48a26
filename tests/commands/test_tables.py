"""The commands on a table of words, numbers and missing cells."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbmjax
from experiments.settings.data import pairs_of
from rbmjax.data.for_training import training_data
from tests.library.applications.test_tables import FRAME, RBM, table_model

QUIET = ("model=model.npz", "progress=false", "out=out")
GAPS = FRAME.mask(np.random.default_rng(0).random(FRAME.shape) < 0.2).reset_index(drop=True)


def test_predict_needs_neither_the_column_nor_a_header(command):
    rbmjax.save_model("model.npz", RBM)
    GAPS.drop(columns="age").assign(town=GAPS.town.replace("Oslo", "Bonn"), id=range(200)).to_csv("x.csv", index=False)
    summary = command("predict", *QUIET, "data.path=x.csv", "column=age").summary()
    assert summary["unseen_cells"] == (GAPS.town == "Oslo").sum()
    expected = rbmjax.predict(RBM, GAPS.assign(town=GAPS.town.replace("Oslo", None)), "age")
    pd.testing.assert_frame_equal(pd.read_csv("out/predictions.csv"), expected)
    assert "no modelled column" in command("predict", *QUIET, "data.path=x.csv", "column=id").refusal()

    rbmjax.save_model("model.npz", table_model(training_data(FRAME.to_numpy()).schema))
    for table in (GAPS, GAPS.drop(columns="group")):
        table.to_csv("x.csv", index=False, header=False)
        command("predict", *QUIET, "data.path=x.csv", "column=1").summary()
        pd.testing.assert_frame_equal(pd.read_csv("out/predictions.csv"), rbmjax.predict(RBM, GAPS, "group"))


def test_inpaint_writes_the_files_own_words_and_decimal_mark(command):
    rbmjax.save_model("model.npz", RBM)
    GAPS.to_csv("x.csv", sep=";", decimal=",", index=False)
    summary = command("inpaint", *QUIET, "data.path=x.csv", "wandb.mode=disabled").summary()
    filled = pd.read_csv("out/filled.csv", sep=";", decimal=",").replace("'=Pune", "=Pune")
    pd.testing.assert_frame_equal(filled, rbmjax.impute(RBM, GAPS), check_dtype=False)
    assert summary["missing_cells"] == GAPS.isna().sum(axis=None).sum()
    masked = command("inpaint", *QUIET, "data.path=x.csv", "mask=random", "wandb.mode=disabled").summary()
    assert 0 < masked["error"] < 1 and 0 < masked["number_error"] < 3


def test_sample_given_values(command):
    rbmjax.save_model("model.npz", RBM)
    command("sample", *QUIET, "given={town:=Pune, savings:12.5}", "chains=50").summary()
    rows = pd.read_csv("out/samples.csv")
    assert list(rows) == list(FRAME) and set(rows.town) == {"'=Pune"} and set(rows.savings) == {12.5}
    assert rows.age.dtype == np.int64 and rows.age.between(FRAME.age.min(), FRAME.age.max()).all()
    assert "'old', 'young'" in command("sample", *QUIET, "given={group:olde}").refusal()
    assert pairs_of("given", "{mass (g):>5, 'a,b': 'x:y'}") == {"mass (g)": ">5", "a,b": "x:y"}


@pytest.mark.thorough
def test_from_a_file_to_scores_and_checked_synthetic_rows(command, run):
    GAPS.assign(zip=[1, 2, 3, 4] * 50).to_csv("x.csv", index=False)
    settings = (
        "data=file",
        "data.path=x.csv",
        "data.kinds={zip:categorical}",
        "updates=400",
        "lr=0.03",
        "figures=true",
    )
    summary = run(*settings, "eval.every=400").summary()
    assert summary["test_log_likelihood"] > summary["baseline"] + 0.3 and "[town, zip]" in summary["data"]
    assert command("run", "resume=out").code == 0 and Path("out/figures/synthetic_rows.png").exists()
    evaluated = command("evaluate", "model=out", "out=e").summary("e")
    assert evaluated["test_log_likelihood"] == pytest.approx(summary["test_log_likelihood"], abs=1e-4)
    mean = (9 * summary["train_log_likelihood"] + summary["test_log_likelihood"]) / 10
    assert command("score", "model=out", "out=p").summary("p")["mean_log_probability"] == pytest.approx(mean, abs=1e-4)
    assert (
        command("sample", "model=out", "checks=true", "out=s").summary("s")["quality"]["samples"]["nearest_distance"]
        > 0
    )
    assert Path("s/samples.png").exists()
