import dataclasses
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from omegaconf import OmegaConf

import rbmjax
from experiments.__main__ import COMMANDS
from rbmjax.training.monitor import Point
from rbmjax.training.warnings import describe_fall
from tests.helpers import SAMPLERS, metrics, random_bits, same_model, thorough_except
from tests.oracle import Oracle

LOGGED = {
    "ucd": "coupled_steps unmet",
    "jump": "acceptance",
    "langevin": "acceptance step_size",
    "pt": "round_trips swap_rate",
    "pt_adaptive": "beta round_trips suggested_rungs swap_rate",
    "ptt": "checkpoints pace retreats swap_rate",
    "ptt_reservoir": "checkpoints pace retreats running_log_z swap_rate",
    "hmc": "crossing_rate",
    "hmc_leapfrog": "acceptance crossing_rate step_size",
}
FIGURES = {"learning_curves", "samples", "reconstructions", "receptive_fields"}


def test_a_run_folder_is_complete_and_its_numbers_are_right(run):
    summary = run("sampler=pt", "data.side=3", "figures=true", "updates=4e1").summary()
    oracle = Oracle(rbmjax.load_model("out").rbm)
    assert summary["test_log_likelihood"] == pytest.approx(
        oracle.log_likelihood(rbmjax.data.bars_and_stripes(3).test), abs=1e-5
    )
    assert summary["log_z"] == pytest.approx(oracle.log_z, abs=1e-5)
    expected = {
        "status": "finished",
        "updates": 40,
        "log_z_method": "exact",
        "resumed_from": 0,
        "reliable": True,
        "format_version": 1,
    }
    assert expected.items() <= summary.items()
    assert {
        "train_seconds",
        "compile_seconds",
        "versions",
        "device",
        "data_fingerprint",
        "log_z_error",
    } <= summary.keys()
    rows = metrics()
    assert [row["update"] for row in rows] == [10, 20, 30, 40]
    assert rows[-1]["test_log_likelihood"] == summary["test_log_likelihood"]
    assert {"reconstruction_error", "pseudo_log_likelihood", "free_energy_gap"} <= rows[0].keys()
    assert len(rows[-1]["swap_rate"]) == 9 and all(0.5 < rate <= 1 for rate in rows[-1]["swap_rate"])
    assert {path.stem for path in Path("out/figures").glob("*.png")} == FIGURES
    assert [path.name for path in Path().iterdir()] == ["out"]


@pytest.mark.thorough
def test_mnist_trains_and_keeps_its_log_z_for_score_and_sample(run, command, monkeypatch):
    summary = run("data=mnist", "hidden=24", "updates=300", "batch=100", "eval.every=300").summary()
    assert summary["log_z_method"] == "adaptive" and 0 < summary["log_z_error"] <= 0.035
    assert summary["reliable"] and summary["adaptive"]["chains"] >= 400
    monkeypatch.setattr("rbmjax.likelihood.kept.estimate_log_z", None)
    for name in ("score", "sample"):
        assert command(name, "model=out", f"out={name}").summary(name)["reliable"]
    assert command("score", "model=out", "out=score").summary("score")["log_z"] == summary["log_z"]
    assert -185 < summary["test_log_likelihood"] < -140


def test_the_model_depends_on_neither_evaluation_nor_the_runner(run, command):
    run("out=a", "eval.every=7", "snapshots=3", "lr=0.01").summary("a")
    command("run", "--config-path", "a", "--config-name", "config", "out=b", "eval.every=40").summary("b")
    plain = rbmjax.train(rbmjax.data.bars_and_stripes().train, 4, optimizer=rbmjax.Adam(0.01), updates=40, batch=8)
    assert same_model(rbmjax.load_model("a").rbm, plain) and same_model(rbmjax.load_model("b").rbm, plain)
    assert [path.name[-6:-4] for path in sorted(Path("a/snapshots").iterdir())] == ["03", "06", "16"]


@pytest.mark.parametrize("name", thorough_except(("cd", "pcd", "jump", "pt", "hmc", "exact"), SAMPLERS))
def test_every_sampler_learns(run, name):
    summary = run(f"sampler={name}", "updates=2000", "optimizer=natural", "eval.every=2000").summary()
    assert summary["test_log_likelihood"] > -10  # Independent pixels get -11.09.
    logged = metrics()[-1].keys() - {field.name for field in dataclasses.fields(Point)} - {"format_version"}
    assert logged == {"step_nats", "step_share", *LOGGED.get(name, "").split()}


def test_different_settings_never_share_a_run(run):
    settings = ["sampler=pcd step_limit=0", "", "keep=best", "keep=best eval.every=5", "sampler=jump"]
    printed = [run("out=null", *words.split()).out for words in settings]
    assert ["nothing to train" in text for text in printed] == [False, False, False, False, True]


def test_changing_the_default_samplers_kernel_changes_nothing_else(run):
    run("sampler.kernel._target_=rbmjax.Gibbs").summary()
    stored = OmegaConf.load("out/config.yaml").sampler
    assert (stored.name, stored._target_, stored.kernel._target_) == ("jump", "rbmjax.Jumping", "rbmjax.Gibbs")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("hiden=64", "Did you mean hidden?"),
        ("+hiden=64", "Did you mean hidden?"),
        ("++eval.evry=1", "Did you mean eval.every?"),
        ("sampler=PT", "Did you mean pt?"),
        ("sampler=pt rungs=4", "Did you mean sampler.kernel.rungs?"),
        ("sampler=pt +sampler.kernel.rung=4", "Did you mean sampler.kernel.rungs?"),
        ("sampler.kernel.rungs=4", "only with sampler=pt"),
        ("sampler=pt sampler.kernel.rungs=1", "rungs must be at least 2"),
        ("sampler.k=7", "Write k=7"),
        ("hidden=0", "hidden=0 is not valid"),
        ("hidden=2.5", "hidden=2.5 is not valid"),
        ("hidden=true", "hidden=true is not valid"),
        ("k=-1", "k=-1 is not valid"),
        ("lr=nan", "lr=nan is not valid"),
        ("schedule=cos", "'cosine', 'constant' or 'linear'"),
        ("sampler=exact data.side=5 hidden=21", "at most 20 units"),
        ("hidden=4,8", "Add -m"),
        ("hidden", "key=value"),
        ("devices=999", "JAX sees"),
        ("hidden=2000000000", "GB of memory"),
        ("data=none", "needs data"),
        ("data=file", "data.path=... is required"),
        ("data=file data.path=absent.csv", "absent.csv does not exist"),
        ("eval.test=false", "needs validation rows"),
        ("init.weights=neighbours units.hidden=relu", "needs binary units"),
    ],
)
def test_bad_settings_are_refused_before_any_work(run, settings, words):
    assert words in run(*settings.split()).refusal()
    assert not list(Path().iterdir())


def test_a_run_can_start_on_neighbouring_columns(run):
    run("init.weights=neighbours", "updates=1").summary()
    assert ((np.abs(rbmjax.load_model("out").rbm.W) > 1).sum(0) == 5).all()


def test_tuning_reads_validation_rows_only(run):
    summary = run("data.valid_fraction=0.25", "eval.test=false").summary()
    assert "valid_log_likelihood" in summary
    assert not any(key.startswith("test_log") for record in [summary, *metrics()] for key in record)


@pytest.mark.thorough
def test_a_file_with_an_awkward_path_and_awkward_names(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    name = "my data, (é) [1]=x's.csv"
    rows = [",".join([f"s{n}", *map(str, row)]) for n, row in enumerate(random_bits(0, 50, 3))]
    Path(name).write_text("\n".join(["sample id,<script>,=1+1,$\\bad{$", *rows]))
    outcome = run("data=file", f"data.path=~/{name}", "data.drop_columns=[sample id]", "out=~/a b,é", "figures=true")
    assert 0 < outcome.summary("a b,é")["correlation_error"] < 1
    assert "50 rows × 3 columns" in outcome.out
    assert rbmjax.load_model("a b,é").columns == ("<script>", "=1+1", "$\\bad{$")
    assert {path.stem for path in Path("a b,é/figures").glob("*.png")} == FIGURES | {"moments", "principal_components"}


def test_a_sweep_tabulates_names_its_failures_and_skips_what_is_finished(run):
    sweep = ("-m", "sampler=cd,pcd", "hidden=0,4")
    first = run(*sweep)
    assert first.code == 1 and first.out.count("FAILED") == 2
    assert "sampler=cd hidden=0) failed" in first.out and "sampler=pcd hidden=0) failed" in first.out
    folders = sorted(Path("out").iterdir())
    assert [OmegaConf.load(folder / "config.yaml").sampler.name for folder in folders] == ["cd", "pcd"]
    again = run("-m", "sampler=cd,pcd")
    assert again.code == 0 and again.out.count("already finished") == 2


def test_a_sweep_over_any_key_gives_each_job_a_folder(run):
    assert run("-m", "eval.every=10,20", "updates=20,40", "schedule=constant").code == 0
    assert sorted(len(metrics(folder)) for folder in Path("out").iterdir()) == [1, 2, 2, 4]


def test_a_falling_likelihood_is_reported(run):
    outcome = run(
        "sampler=cd",
        "data.side=3",
        "optimizer=sgd",
        "lr=1",
        "schedule=constant",
        "updates=20000",
        "eval.every=500",
        "batch=16",
    )
    assert any("likelihood fell from" in warning for warning in outcome.summary()["warnings"])
    assert "Warning: The training likelihood fell" in outcome.out
    assert describe_fall(list(enumerate([-200, -150, -141, -145, -140.5, -141, -142, -141.5]))) is None


def test_divergence_stops_and_keeps_the_last_good_checkpoint(run):
    assert "at update" in run("optimizer=sgd", "lr=1000", "weight_decay=1", "schedule=constant").refusal()
    with np.load("out/checkpoint.npz") as checkpoint:
        assert np.isfinite(checkpoint["rbm/W"]).all() and checkpoint["update"] > 0
    assert '"status": "diverged"' in Path("out/summary.json").read_text()


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_examples_and_imports_nothing_heavy(name):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "experiments", name, "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert f"python -m experiments.{name}" in result.stdout and "out: " in result.stdout
    assert not any(heavy in result.stderr for heavy in (" jax", "hydra", "numpy"))


def test_the_library_imports_no_runner():
    code = "import rbmjax, sys; print(list({'hydra', 'wandb', 'matplotlib', 'experiments'} & set(sys.modules)))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip() == "[]"
    )
