import errno
import functools
import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import rbmjax
from experiments.outputs.locking import claimed
from experiments.runs.writer import RunWriter
from rbmjax.io.checkpoint import load_checkpoint
from tests.helpers import SAMPLERS, contents, finish, metrics, random_bits, same_model, spawn, thorough_except, tiny


def timeless(folder):
    return [{key: value for key, value in row.items() if key != "train_seconds"} for row in metrics(folder)]


def assert_same_run(first, second):
    assert same_model(rbmjax.load_model(first).rbm, rbmjax.load_model(second).rbm)
    assert timeless(first) == timeless(second)


@pytest.fixture
def interrupted(run, monkeypatch):
    """A run that gets a signal once it has passed update 20."""

    def call(*settings, number=signal.SIGINT):
        after_chunk = RunWriter.after_chunk

        def signalling(self, update):
            after_chunk(self, update)
            if update >= 20:
                os.kill(os.getpid(), number)

        with monkeypatch.context() as patch:
            patch.setattr(RunWriter, "after_chunk", signalling)
            return run(*settings)

    return call


# The others are also resumed from stored checkpoints, in tests/released.
USUAL = ("cd", "pt", "jump", "langevin", "ptt_reservoir", "ucd")


@pytest.mark.parametrize("name", thorough_except(USUAL, SAMPLERS))
def test_every_sampler_resumes_to_the_same_bits(run, interrupted, name):
    settings = (f"sampler={name}", "eval.every=25", "snapshots=8", "updates=37")
    run(*settings, "out=whole").summary("whole")
    stopped = interrupted(*settings)
    assert stopped.code == 130 and "saved at update" in stopped.err
    resumed = run(*settings)
    assert 20 <= resumed.summary()["resumed_from"] < 37 and "Resuming" in resumed.out
    assert_same_run("whole", "out")


@pytest.mark.thorough
def test_sghmc_resumes_with_its_key_and_its_draws(run, interrupted):
    settings = ("optimizer=sghmc", "optimizer.draws=4", "optimizer.burn_in=0")
    whole = run(*settings, "out=whole").summary("whole")["ensemble"]
    assert interrupted(*settings).code == 130
    assert run(*settings).summary()["ensemble"] == whole and whole["updates"] == [10, 20, 30, 40]
    assert "unless draws are kept" in run(*settings, "updates=50").refusal()


def test_sigterm_saves_and_ends_a_whole_sweep(interrupted):
    assert interrupted("-m", "seed=0,1", number=signal.SIGTERM).code == 143
    (folder,) = Path("out").iterdir()
    assert load_checkpoint(folder / "checkpoint.npz").update == 20


@pytest.mark.thorough
def test_sigkill_loses_nothing(run, tmp_path):
    settings = ("sampler=fpcd", "updates=6000", "eval.every=20", "checkpoint.seconds=0.02")
    run(*settings, "out=whole").summary("whole")
    for rows in (3, 60, 150):
        process, deadline = spawn("run", *tiny(*settings), cwd=tmp_path), time.monotonic() + 120
        while process.poll() is None and time.monotonic() < deadline:
            if Path("out/metrics.jsonl").exists() and Path("out/metrics.jsonl").read_bytes().count(b"\n") >= rows:
                break
            time.sleep(0.003)
        process.kill()
        assert finish(process)[0] == -signal.SIGKILL
    assert run(*settings).summary()["resumed_from"] > 0
    assert_same_run("whole", "out")


def test_a_finished_run_is_left_alone_or_only_scored_again(run):
    first, before = run().summary(), contents("out")
    assert "nothing to train" in run("eval.every=3", "checkpoint.seconds=1").out
    assert contents("out") == before
    again = run("ais.error=0.01").summary()
    assert all(again[key] == first[key] for key in ("train_seconds", "resumed_from", "test_log_likelihood"))


def test_a_constant_schedule_may_grow(run):
    run = functools.partial(run, "l1_squared=0.1")
    run("schedule=constant", "updates=70", "out=whole")
    run("schedule=constant")
    earlier = rbmjax.load_model("out").rbm
    assert run("schedule=constant", "updates=70").summary()["resumed_from"] == 40
    assert_same_run("whole", "out")
    assert same_model(rbmjax.load_model("out/snapshots/update_000000040.npz").rbm, earlier)
    for updates in (20, 30):
        outcome = run("schedule=constant", f"updates={updates}", "out=null")
    assert "from update 20 of 30" in outcome.out
    assert "never shrink" in run("schedule=constant", "updates=60").refusal()


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("lr=0.1", "lr was 0.003, now 0.1"),
        ("sampler=pt", "sampler was jump, now pt"),
        ("updates=50", "Only schedule=constant"),
        ("data.side=3", "data.side was 4, now 3"),
    ],
)
def test_other_settings_are_refused(run, setting, words):
    run()
    before = contents("out")
    assert words in run(setting).refusal()
    assert contents("out") == before


def test_changed_data_is_refused_and_moved_data_is_not(run, interrupted):
    rows = random_bits(0, 30, 5)
    np.save("x.npy", rows)
    interrupted("data=file", "data.path=x.npy")
    np.save("x.npy", 1 - rows)
    assert "other data" in run("data=file", "data.path=x.npy").refusal()
    np.savetxt("moved.txt", rows)
    assert run("data=file", "data.path=moved.txt").summary()["resumed_from"] == 20


def test_a_busy_or_foreign_folder_is_refused(run):
    with claimed(Path("out")):
        assert "Another process" in run().refusal()
    Path("out").mkdir()
    for name, words in (("model.npz", "no run to continue"), ("config.yaml", "did not write it")):
        Path("out", name).write_text("mine: 1")
        assert words in run().refusal()
        assert Path("out", name).read_text() == "mine: 1"


def test_a_corrupt_checkpoint_is_refused_and_the_one_before_still_works(run, interrupted):
    run("out=whole")
    interrupted()
    Path("out/checkpoint.npz").write_bytes(Path("out/checkpoint.npz").read_bytes()[:-100])
    before = contents("out")
    assert "rename checkpoint.previous.npz" in run().refusal()
    assert contents("out") == before
    Path("out/checkpoint.previous.npz").replace("out/checkpoint.npz")
    run().summary()
    assert_same_run("whole", "out")


def test_a_full_disk_leaves_the_last_checkpoint(run, interrupted, monkeypatch):
    run("out=whole")
    interrupted()
    before = Path("out/checkpoint.npz").read_bytes()

    def fill_up(file, **arrays):
        file.write(b"PK half a file")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fill_up)
        assert "checkpoint.npz: No space left" in run().refusal()
    assert Path("out/checkpoint.npz").read_bytes() == before and not list(Path("out").glob("*.partial"))
    run().summary()
    assert_same_run("whole", "out")


@pytest.mark.thorough
def test_init_from_starts_at_any_model(run, command):
    np.savez("theirs.npz", W=np.full((16, 3), 0.5), b=np.zeros(16), c=np.zeros(3))
    settings = [word for word in tiny("init_from=theirs.npz", "lr=1e-6") if not word.startswith("hidden")]
    command("run", *settings).summary()
    np.testing.assert_allclose(rbmjax.load_model("out").rbm.W, np.full((16, 3), 0.5), atol=1e-3)
    np.savez("theirs.npz", W=np.ones((16, 3)), b=np.zeros(16), c=np.zeros(3))
    assert "another init_from model" in command("run", *settings).refusal()
    assert "init_from has 3 hidden" in run("init_from=theirs.npz", "out=b").refusal()
    assert "9 columns, but the model has 16" in run("init_from=theirs.npz", "data.side=3", "out=b").refusal()


@pytest.mark.parametrize("name", ["config.yaml", "summary.json", "checkpoint.npz"])
def test_files_from_a_newer_version_are_refused(run, name):
    run()
    path = Path("out", name)
    if path.suffix == ".npz":
        np.savez(path, **dict(np.load(path)) | {"format_version": 99})
    else:
        path.write_text(
            path.read_text()
            .replace('format_version": 1', 'format_version": 99')
            .replace("format_version: 2", "format_version: 99")
        )
    assert "format version 99" in run().refusal()


@pytest.mark.thorough
def test_the_chains_of_missing_cells_resume_to_the_same_bits(run, interrupted):
    np.save("gaps.npy", np.where(random_bits(1, 60, 6, 0.2), np.nan, random_bits(0, 60, 6)))
    settings = "data=file", "data.path=gaps.npy"
    run(*settings, "out=whole").summary("whole")
    assert interrupted(*settings).code == 130
    assert "fills" in load_checkpoint(Path("out/checkpoint.npz")).arrays
    assert run(*settings).summary()["resumed_from"] == 20
    assert_same_run("whole", "out")
