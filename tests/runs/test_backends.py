"""A run and a study keep their backend, and do without a compiler."""

import json
import shutil
from pathlib import Path

import pytest

import rbmjax
from experiments.commands import accelerator
from experiments.commands.benchmark import peers
from rbmjax._native.backend import obstacle
from tests.helpers import ROOT, finish, same_model, spawn, tiny

needs_native = pytest.mark.skipif(bool(obstacle()), reason=str(obstacle()))


@needs_native
@pytest.mark.thorough
def test_a_run_resumes_on_the_backend_that_it_began_with(run):
    models = {}
    for began, later in (("jax", "native"), ("native", "jax")):
        run("sampler=pcd", "schedule=constant", "updates=20", f"backend={began}", f"out={began}")
        outcome = run("sampler=pcd", "schedule=constant", f"backend={later}", f"out={began}")
        assert outcome.summary(began)["backend"] == began and f"began with backend={began}" in outcome.out
        run("sampler=pcd", "schedule=constant", f"backend={began}", f"out=whole_{began}")
        models[began] = rbmjax.load_model(began).rbm
        assert same_model(models[began], rbmjax.load_model(f"whole_{began}").rbm)
    assert not same_model(*models.values())


def test_without_a_compiler_a_run_says_that_it_uses_jax(tmp_path):
    code, output = finish(spawn("run", *tiny("sampler=cd"), cwd=tmp_path, CXX="no-such-compiler", RBMJAX_BACKEND=None))
    assert code == 0 and output.count("Using JAX and not the faster native kernels: no C++ compiler") == 1, output
    assert json.loads((tmp_path / "out/summary.json").read_text())["backend"] == "jax"


@needs_native
@pytest.mark.thorough
def test_a_finished_native_run_needs_no_compiler(run, monkeypatch):
    run("sampler=cd", "backend=native", "out=out")
    monkeypatch.setattr("experiments.outputs.runtime.obstacle", lambda: "no C++ compiler was found")
    said = run("sampler=cd", "out=out").out
    assert "already finished" in said and "JAX" not in said


def test_asking_for_a_backend_that_cannot_run_is_refused(run, monkeypatch):
    monkeypatch.setattr("rbmjax._native.backend.obstacle", lambda: "no C++ compiler was found")
    assert "Use backend=jax" in run("backend=native").refusal() and not Path("out").exists()
    assert "backend=cuda is not valid" in run("backend=cuda").refusal()


@needs_native
@pytest.mark.thorough
def test_a_study_says_what_ran_natively_and_is_fair_to_a_users_kernel(command, monkeypatch):
    monkeypatch.setattr("experiments.reporting.sections.saved", lambda *_: None)
    monkeypatch.syspath_prepend(ROOT / "docs/examples")
    shared = (
        "data=bars_and_stripes",
        "batch=8",
        "hidden=4",
        "seeds=1",
        "updates=4",
        "tune=false",
        "mixing_steps=0",
        "progress=false",
    )
    settings = (
        "--config-dir",
        ROOT / "docs/examples/conf",
        "samplers=[pcd,metropolis]",
        "wandb.mode=disabled",
        *shared,
    )
    for extra, codes in (((), {"jax"}), (("backend=native",), {"native", "partly native"})):
        assert {row["code"] for row in command("compare", *settings, *extra, "out=out").summary()["ranking"]} == codes
        assert ("pcd-1 ran native code" in Path("out/report.html").read_text()) == bool(extra)
        shutil.rmtree("out")


@pytest.mark.thorough
def test_the_accelerator_command_outlives_a_failing_peer_and_saves_as_it_goes(command, monkeypatch):
    def out_of_memory(*_):
        raise RuntimeError("CUDA out of memory")

    saved = []
    monkeypatch.setattr(peers, "obstacle_to", lambda case: "missing" if case.library == "learnergy" else None)
    monkeypatch.setattr(peers, "rbms", out_of_memory)
    monkeypatch.setattr(accelerator, "resume_is_exact", out_of_memory)
    monkeypatch.setattr(
        accelerator, "log_z_is_right", lambda _: (True, saved.append(Path("out/README.md").read_text()))
    )
    settings = ("samplers=[]", "hidden=8", "k=1", "seconds=0.01", "out=out")
    assert "failed on cpu: resume." in command("accelerator", *settings).refusal()
    summary = json.loads(Path("out/summary.json").read_text())
    ours, failing, missing = summary["times"][0]
    assert ours["microseconds"] > 0 and "CUDA out of memory" in failing["status"] and missing["status"] == "missing"
    assert [check["passed"] for check in summary["checks"]] == [False, True, True, True] and not summary["passed"]
    assert saved[0].count("CUDA out of memory") == 2 and "Left out: log Z, exact; " in saved[0]


def test_the_accelerators_check_of_log_z_sees_weights_of_lower_precision(monkeypatch):
    assert accelerator.log_z_is_right("exact")[0]
    evaluate = rbmjax.evaluate

    def in_bfloat16(rbm, **options):
        return evaluate(rbm.replace(W=rbm.W.astype("bfloat16").astype("float32")), **options)

    monkeypatch.setattr(rbmjax, "evaluate", in_bfloat16)
    assert not accelerator.log_z_is_right("exact")[0]


@pytest.mark.thorough
def test_the_accelerators_checks_pass_on_a_cpu(command):
    settings = ("samplers=[gibbs]", "chains=1000", "hidden=8", "k=1", "peers=[]", "seconds=0.01", "out=out")
    assert [check["passed"] for check in command("accelerator", *settings).summary()["checks"]] == [True] * 5
