import numpy as np
import pytest

import rbmjax
from experiments.runs.writer import RunWriter
from tests.helpers import metrics, random_bits, same_model

OVERFITS = ("data=file", "data.path=rows.npy", "hidden=8", "updates=400", "eval.every=100", "lr=0.03")


@pytest.fixture(autouse=True)
def rows(command):
    np.save("rows.npy", random_bits(0, 40, 20))


@pytest.mark.thorough
def test_the_best_model_survives_a_resume(run, command, monkeypatch):
    settings = (*OVERFITS, "keep=best", "checkpoint.seconds=0")
    whole = run(*settings, "out=whole").summary("whole")
    assert whole["kept_update"] < 200
    assert whole["valid_log_likelihood"] == pytest.approx(max(row["valid_log_likelihood"] for row in metrics("whole")))
    after_chunk = RunWriter.after_chunk

    def fails_halfway(writer, update):
        after_chunk(writer, update)
        if update == 200:
            raise OSError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(RunWriter, "after_chunk", fails_halfway)
        assert run(*settings).code == 1
    assert run(*settings).summary()["resumed_from"] == 200
    assert same_model(rbmjax.load_model("out").rbm, rbmjax.load_model("whole").rbm)
    again = command("evaluate", "model=out", "out=scored").summary("scored")
    assert again["test_log_likelihood"] == pytest.approx(whole["test_log_likelihood"])


@pytest.mark.thorough
def test_a_warning_comes_while_training_goes_on(run):
    printed = run(*OVERFITS[:4], "lr=0.03", "data.valid_fraction=0.3", "eval.every=40").out
    assert "Warning at update" in printed and "keep=best" in printed


def test_the_best_model_needs_a_likelihood(run):
    assert "eval.likelihood=never" in run("keep=best", "eval.likelihood=never").refusal()
