"""The commands read a later file as the model's own was read, and read back what they write."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import rbmjax
from tests.helpers import ROOT
from tests.library.data.test_schema import CASES, REAL, WORDS, model_of, read, scores

QUIET = ("wandb.mode=disabled", "progress=false")


def saved(name, **options):
    rbmjax.save_model("m.npz", rbm := model_of(read(name, **options)))
    return rbm


def evaluated(command, model, path):
    return command("evaluate", f"model={model}", f"data.path={path}", "out=e").summary("e")


@pytest.mark.parametrize(
    ("name", "options", "later"),
    [
        ("threshold_train.csv", {"threshold": 2, "drop_columns": ["c"]}, "threshold_new.csv"),
        ("threshold_train.csv", {"threshold": "median"}, "threshold_new.csv"),
        ("recode_train.csv", WORDS, "recode_second.csv"),
        ("column_order.csv", {}, "column_order.csv"),
    ],
)
def test_nothing_is_typed_again(command, name, options, later):
    rbm, frame = saved(name, **options), pd.read_csv(CASES / later)
    frame[frame.columns[::-1]].to_csv("later.csv", index=False)
    expected = rbmjax.evaluate(rbm, frame).log_likelihood
    assert evaluated(command, "m.npz", "later.csv")["test_log_likelihood"] == pytest.approx(expected)
    assert command("score", "model=m.npz", "data.path=later.csv", "out=out").summary()[
        "mean_log_probability"
    ] == pytest.approx(expected)


def test_a_run_is_scored_on_its_held_out_rows_also_in_a_copy_of_its_file(command, run):
    path = CASES / "weighted_family.fasta"
    trained = run("data=file", f"data.path={path}", "data.row_weights=similarity", "sampler=cd").summary()
    for file in (path, shutil.copy(path, "copy.fasta")):
        summary = evaluated(command, "out", file)
        assert summary["test_rows"] == 15
        assert summary["test_log_likelihood"] == pytest.approx(trained["test_log_likelihood"], abs=1e-4)
    Path("part.fasta").write_text("".join(path.read_text().splitlines(True)[:100]))
    assert "was trained on some" in command("evaluate", "model=out", "data.path=part.fasta", "out=e").out
    assert rbmjax.load_model("out").rbm.schema == rbmjax.data.from_file(path).schema


def test_the_values_of_an_array_file_are_not_taken_for_codes(command):
    np.save("x.npy", pd.read_csv(CASES / "half_steps.csv")[:1].to_numpy())
    model = CASES / "half_steps_model.npz"
    assert "values or their codes" in command("evaluate", f"model={model}", "data.path=x.npy").refusal()
    assert evaluated(command, model, CASES / "half_steps.csv")["test_log_likelihood"] == pytest.approx(-1.347, abs=1e-3)


def test_inpaint_changes_only_the_gaps(command):
    def filled(model, path, name="filled.csv"):
        command("inpaint", f"model={model}", f"data.path={path}", "out=i", *QUIET).summary("i")
        return Path("i", name).read_text().splitlines()

    saved("escape_train.csv", **REAL)
    lines = filled("m.npz", CASES / "escape_gaps.csv")
    assert lines[1].endswith(",1600,4.7,-1.5E-05") and lines[2].endswith(",5.1,-2.5E-01")
    assert command("score", "model=m.npz", "data.path=i/filled.csv", "out=out").summary()["rows"] == 3
    Path("votes.csv").write_text("vote,party\n?,a\ny,\n?,?\n")
    lines = filled(CASES / "question_mark_model.npz", "votes.csv")
    assert [line[0] for line in lines[1:]] == ["?", "y", "?"] and {line[2] for line in lines[1:]} <= {"a", "b"}
    _, sequence = filled(CASES / "no_gap_model.npz", CASES / "unknown_letter.fasta", "filled.fasta")
    assert sequence[:2] + sequence[3:] == "ACDEF" and sequence[2] not in "X-"


@pytest.mark.parametrize(("name", "kind"), [("signed_labels.csv", WORDS), ("large_offset.csv", REAL)])
def test_samples_are_read_back(command, name, kind):
    rbm = saved(name, **kind)
    command("sample", "model=m.npz", "out=s").summary("s")
    log_z = command("score", "model=m.npz", "data.path=s/samples.csv", "out=out").summary()["log_z"]
    np.testing.assert_allclose(np.load("out/scores.npy") + log_z, scores(rbm, np.load("s/samples.npy")), atol=1e-4)
    assert ("'-ve" if kind == WORDS else "17000000") in Path("s/samples.csv").read_text()


def test_a_folder_of_format_1_supplies_the_threshold_that_its_model_lacks(command):
    stored = ROOT / "tests" / "fixtures" / "41a7962"
    folder, frame = stored / "finished" / "threshold", pd.read_csv(stored / "data" / "numbers.csv")[:30]
    frame.to_csv("new.csv", index=False)
    rbm = rbmjax.load_model(folder).rbm
    threshold = yaml.safe_load((folder / "config.yaml").read_text())["data"]["threshold"]
    expected = rbmjax.evaluate(rbm, frame[list(rbm.schema.names)] > threshold).log_likelihood
    assert evaluated(command, folder, "new.csv")["test_log_likelihood"] == pytest.approx(expected)


def test_a_folder_of_format_1_whose_file_is_now_read_otherwise_says_so(command):
    stored = ROOT / "tests" / "fixtures" / "41a7962"
    shutil.copytree(stored / "finished" / "threshold", "old")
    pd.read_csv(stored / "data" / "numbers.csv")[1:].to_csv("other.csv", index=False)
    config = yaml.safe_load(Path("old/config.yaml").read_text())
    config["data"]["path"] = str(Path("other.csv").resolve())
    Path("old/config.yaml").write_text(yaml.safe_dump(config))
    Path("old/checkpoint.npz").unlink()  # It remembers the path that the fixture had.
    assert "an earlier release read it otherwise" in command("run", "resume=old").refusal()


def test_a_model_file_is_scored_on_mnist_only_if_it_was_trained_on_that(command):
    records = ROOT / "results" / "records"
    rbm = rbmjax.load_model(records / "mnist_16.npz").rbm
    np.savez("theirs.npz", W=rbm.W, b=rbm.b, c=rbm.c)
    assert command("evaluate", "model=theirs.npz", "out=out").summary()["test_log_likelihood"] is None
    assert command("evaluate", f"model={records / 'mnist_16.npz'}", "out=out").summary()["test_rows"] == 10_000
