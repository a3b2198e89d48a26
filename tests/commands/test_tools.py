"""`evaluate`, `sample` and `audit`."""

from pathlib import Path

import numpy as np
import pytest

import rbmjax
from tests.helpers import ROOT, contents, random_bits, random_rbm
from tests.oracle import Oracle, index_of, standard_errors_off

QUICK_AUDIT = ("correctness.chains=2000", "gradient.ks=[1,2]", "gradient.repeats=8", "mixing.steps=200", "out=out")


@pytest.fixture
def theirs(command):
    rbm = random_rbm(0, scale=1.5)
    np.savez("theirs.npz", W=rbm.W, b=rbm.b, c=rbm.c)
    return Oracle(rbm)


def test_evaluate_scores_every_row_of_a_lone_file(command, theirs):
    np.save("x.npy", rows := random_bits(0, 40, 5))
    summary = command("evaluate", "model=theirs.npz", "data.path=x.npy", "out=out").summary()
    assert summary["test_log_likelihood"] == pytest.approx(theirs.log_likelihood(rows), abs=1e-5)


def test_evaluate_by_ais_without_data(command, theirs):
    summary = command("evaluate", "model=theirs.npz", "method=ais", "out=out").summary()
    assert summary["reliable"] and summary["test_log_likelihood"] is None
    assert abs(summary["log_z"] - theirs.log_z) < 4.5 * summary["log_z_error"]
    assert {"gap", "effective_sample_size", "log_z_reverse"} <= summary["ais"].keys()
    rushed = command("evaluate", "model=theirs.npz", "data=none", "method=ais", "ais.max_steps=1", "out=out")
    assert rushed.summary()["reliable"] is False and "Raise ais.max_steps" in rushed.out


def test_evaluate_agrees_with_a_run_and_matches_columns_by_name(command, run):
    rows = random_bits(0, 60, 4) * np.uint8([1, 1, 1, 0])
    np.savetxt("x.csv", rows, "%d", ",", header="a,b,c,d")
    np.savetxt("reversed.csv", rows[:, ::-1], "%d", ",", header="d,c,b,a")
    np.savetxt("new.csv", rows[:9, ::-1], "%d", ",", header="d,c,b,a")
    trained = run("data=file", "data.path=x.csv").summary()["test_log_likelihood"]
    before = contents("out")

    def score(*data):
        return command("evaluate", "model=out", *data, "out=scored").summary("scored")["test_log_likelihood"]

    assert score() == score("data.path=reversed.csv") == trained
    assert score("data.path=new.csv") == pytest.approx(
        Oracle(rbmjax.load_model("out").rbm).log_likelihood(rows[:9]), abs=1e-5
    )
    assert "results of `run`" in command("evaluate", "model=out", "out=out").refusal()
    assert contents("out") == before


def test_evaluate_binarizes_as_the_training_did(command, run):
    np.save("x.npy", np.random.default_rng(0).integers(0, 17, (60, 4)))
    np.save("new.npy", [[0, 7, 9, 12]])
    run("data=file", "data.path=x.npy", "data.binarize=threshold").summary()
    scored = command("evaluate", "model=out", "data.path=new.npy", "data.binarize=threshold", "out=b").summary("b")
    assert scored["test_log_likelihood"] == pytest.approx(
        Oracle(rbmjax.load_model("out").rbm).log_likelihood([[0, 0, 1, 1]]), abs=1e-5
    )


def test_other_peoples_files_are_neither_run_nor_replaced(command, run):
    run()
    config = Path("out/config.yaml")
    config.write_text(config.read_text().replace("rbmjax.data.bars_and_stripes", "builtins.dict"))
    assert "not run unasked" in command("evaluate", "model=out").refusal()
    Path("samples.npy").write_text("mine")
    assert "would be overwritten" in command("sample", "model=out", "out=.").refusal()


def test_bad_models_and_data_get_one_line(command, theirs):
    assert "784 columns, but the model has 5" in command("evaluate", "model=theirs.npz", "data=mnist").refusal()
    assert "model=... is required" in command("sample").refusal()
    Path("cut.npz").write_bytes(Path("theirs.npz").read_bytes()[:300])
    for name in ("evaluate", "sample", "audit"):
        assert "truncated" in command(name, "model=cut.npz").refusal()


def test_sample_draws_from_the_model(command, theirs):
    command("sample", "model=theirs.npz", "sampler=pt", "chains=3001", "steps=60", "out=out").summary()
    rows = np.load("out/samples.npy")
    assert rows.shape == (3001, 5) and standard_errors_off(index_of(rows), theirs.p_visible) < 4.5
    assert not Path("out/samples.png").exists()


def test_sample_draws_a_picture_of_images(command, run):
    run()
    command("sample", "model=out", "steps=5", "out=drawn").summary("drawn")
    assert Path("drawn/samples.png").stat().st_size > 1000


@pytest.mark.parametrize("name", ["cd", "fpcd", "exact"])
def test_sample_names_the_markov_kernels(command, theirs, name):
    assert (
        "gibbs, hmc, hmc_leapfrog, jump, langevin, pcd, pt"
        in command("sample", "model=theirs.npz", f"sampler={name}").refusal()
    )


def test_the_manuals_own_kernel_passes_its_audit_and_trains(command, run, theirs, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs" / "examples")
    own = ("--config-dir", ROOT / "docs" / "examples" / "conf", "sampler=metropolis")
    summary = command("audit", *own, "model=theirs.npz", *QUICK_AUDIT).summary()
    assert summary["passed"] is True and 0 < summary["mixing"]["info"]["acceptance"] < 1
    assert {path.stem for path in Path("out/figures").iterdir()} == {"correctness", "gradient", "mixing"}
    assert run(*own, "out=trained").summary("trained")["name"].startswith("metropolis-k10")


def test_audit_fails_a_wrong_kernel(command):
    summary = command("audit", "sampler.kernel._target_=tests.faults.TooHot", *QUICK_AUDIT).summary()
    assert (summary["passed"], summary["verdict"]) == (False, "wrong distribution")
    assert "Is it on PYTHONPATH?" in command("audit", "sampler.kernel._target_=absent.Kernel").refusal()


@pytest.mark.thorough
def test_sample_says_what_it_drew_and_whether_that_is_reliable(run, command):
    run("out=model").summary("model")
    cases = {
        (): ("exact draws", True),
        ("sampler=gibbs",): ("1,000 steps from uniform noise", None),
        ("steps=3", "start=data"): ("3 steps from rows of the data", None),
        ("steps=3", "start=equilibrium"): ("3 steps from the model's own draws", True),
    }
    for settings, expected in cases.items():
        summary = command("sample", "model=model", "out=out", *settings).summary()
        assert (summary["kind"], summary["reliable"]) == expected
    rbmjax.save_model("wide.npz", rbmjax.SavedModel(random_rbm(0, 40, 30, scale=2.5)))
    doubted = command("sample", "model=wide.npz", "ais.max_steps=3", "out=out")
    assert doubted.summary()["reliable"] is False and "Raise ais.max_steps" in doubted.out
    assert "needs rows" in command("sample", "model=wide.npz", "start=data", "out=out").refusal()
