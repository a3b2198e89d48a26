"""No command loses a model, and a folder stands alone."""

import errno
import fcntl
import io
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import rbmjax
from rbmjax._core import memory
from tests.helpers import ROOT, contents, random_bits, same_model

QUIET = ("wandb.mode=disabled", "progress=false", "out=out")


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    for command in ("recommend", "stack", "inpaint.command"):
        monkeypatch.setattr(f"experiments.commands.{command}.save", lambda _, path: path)


@pytest.mark.thorough
def test_recommend_keeps_the_model_of_ratings_that_have_changed(command):
    def trained(rating):
        Path("r.csv").write_text(f"user,item,rating\na,x,{rating}\na,y,2\nb,x,3\n")
        return command("recommend", "data.path=r.csv", "data.test_fraction=0", "hidden=2", "updates=2", *QUIET)

    trained(5)
    first = Path("out/model.npz").read_bytes()
    assert "kept as" not in trained(5).out and "kept as model.earlier-1.npz" in trained(1).out
    assert Path("out/model.earlier-1.npz").read_bytes() == first
    assert rbmjax.ratings.load_recommender("out").ratings.values[0] == 1


@pytest.mark.thorough
def test_stack_keeps_the_model_with_fewer_layers(command):
    settings = ("data=bars_and_stripes", "batch=8", "updates=2", "samples=2", "figures=false", *QUIET)
    command("stack", "layers=[4]", *settings).summary()
    assert "kept as" in command("stack", "layers=[4,2]", *settings).out
    assert [len(rbmjax.load_stack(f"out/{name}").layers) for name in ("model.earlier-1.npz", "model.npz")] == [1, 2]


def test_a_damaged_or_missing_model_is_mended_from_the_checkpoint(run):
    run()
    model = rbmjax.load_model("out").rbm
    for harm in (Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:200])):
        harm(Path("out/model.npz"))
        assert "written again from the checkpoint" in run().out and same_model(rbmjax.load_model("out").rbm, model)
    Path("out/checkpoint.npz").unlink()
    Path("out/model.npz").write_bytes(b"PK")
    assert "no checkpoint to mend" in run().refusal()


def test_a_copied_run_goes_on_where_it_lies(run, command):
    run("schedule=constant")
    shutil.copytree("out", "copy")
    before = contents("out")
    assert (
        command("run", "--config-path", "copy", "--config-name", "config", "updates=50").summary("copy")["updates"]
        == 50
    )
    assert contents("out") == before


@pytest.mark.thorough
def test_odd_names_are_kept_as_typed(run, command):
    Path("${x}").mkdir()
    Path("${x}/d.csv").write_text("'=1+1,a,b,it's\n" + "p,0,1,q\np,1,1,q\n" * 10)
    run("data=file", "data.path=${x}/d.csv", "data.drop_columns=[\"'=1+1\",it's]", "out=${y}")
    assert rbmjax.load_model("${y}").columns == ("a", "b")
    assert "${x}" not in command("evaluate", "model=${y}", "out=scored").err and Path("scored/summary.json").exists()
    assert "nothing to train" in command("run", "--config-path", "${y}", "--config-name", "config").out
    run("data=file", "data.path=${x}/d.csv", "data.drop_columns='=1+1,4", "out=h${hidden}").summary("h4")


@pytest.mark.thorough
def test_a_model_binarizes_new_rows_at_its_own_medians(run, command):
    values = np.random.default_rng(0).random((40, 4)) * [1, 10, 100, 1000]
    np.save("a.npy", values)
    np.save("b.npy", values[:5] + 2000)
    grey = ("data=file", "data.binarize=threshold", "data.threshold=median")
    run("data.path=a.npy", *grey)
    outcome = command("evaluate", "model=out", "data.path=b.npy", *grey, "out=scored")
    expected = rbmjax.evaluate(rbmjax.load_model("out").rbm, np.ones((1, 4))).log_likelihood
    assert outcome.summary("scored")["test_log_likelihood"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.thorough
def test_a_pipe_gets_plain_lines_and_any_terminal_prints(run, monkeypatch):
    outcome = run("progress=true", "data=file", f"data.path={ROOT}/tests/cases/bits_cp1251.csv")
    assert "\r" not in outcome.out + outcome.err and "Update 40 of 40" in outcome.out
    assert outcome.out.count("set data.encoding") == 1
    np.save("spins.npy", 2 * random_bits(0, 20, 4).astype(int) - 1)
    monkeypatch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert run("data=file", "data.path=spins.npy", "out=spins").code == 0 and b"-1/1" in terminal.buffer.getvalue()


def test_an_interrupted_job_of_a_sweep_is_not_called_failed(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("experiments.commands.run.execute", interrupt)
    outcome = run("-m", "seed=0,1")
    assert outcome.code == 130 and "interrupted" in outcome.out and "fail" not in outcome.out.lower()


def test_a_file_system_without_locks_is_worked_on_with_a_warning(run, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    outcome = run()
    assert outcome.summary()["status"] == "finished" and "cannot be locked" in outcome.out


def test_the_memory_limit_of_a_slurm_job_is_seen(tmp_path, monkeypatch):
    (tmp_path / "slurm/job_7/step_0").mkdir(parents=True)
    (tmp_path / "slurm/job_7/memory.max").write_text("123456789\n")
    (tmp_path / "slurm/job_7/step_0/memory.max").write_text("max\n")
    (tmp_path / "own").write_text("0::/slurm/job_7/step_0\n")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    assert memory.host_memory() == 123456789
