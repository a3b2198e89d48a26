"""Several simulated devices, and several real processes on loopback."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest

import rbmjax
from tests.helpers import ROOT, SAMPLERS, finish, spawn, tiny

ON_CPU = {"JAX_PLATFORMS": "cpu"}


USUAL = {"cd", "pcd", "pt", "jump", "hmc", "categorical"}
OTHERS = (SAMPLERS.keys() | {"gaussian", "missing"}) - USUAL


@pytest.mark.parametrize("names", [USUAL, pytest.param(OTHERS, marks=pytest.mark.thorough)], ids=["usual", "others"])
@pytest.mark.thorough
def test_every_sampler_gives_the_same_updates_on_eight_devices(names):
    environment = os.environ | ON_CPU | {"JAX_NUM_CPU_DEVICES": "8"}
    result = subprocess.run(
        [sys.executable, "-m", "tests.eight_devices", *names], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert report.keys() == names
    for name, found in report.items():
        assert found["difference"] < 1e-5 < found["moved"] and found["is_split"], (name, found)


def host(number, port, *settings, cwd, processes=2):
    group = (
        f"distributed.coordinator=127.0.0.1:{port}",
        f"distributed.processes={processes}",
        f"distributed.process_id={number}",
    )
    return spawn("run", *tiny(*group, *settings), cwd=cwd, **ON_CPU)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.thorough
def test_two_processes_continue_one_model_and_one_writes(run, tmp_path):
    settings = ("sampler=pt", "chains=7", "optimizer=sgd", "schedule=constant")
    run(*settings, "out=whole").summary("whole")
    run(*settings, "updates=15").summary()
    (tmp_path / "elsewhere").mkdir()
    port = free_port()
    hosts = [host(0, port, *settings, cwd=tmp_path), host(1, port, *settings, cwd=tmp_path / "elsewhere")]
    for code, output in [finish(process) for process in hosts]:
        assert code == 0 and "2 × cpu" in output, output
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["resumed_from"] == 15
    assert not list((tmp_path / "elsewhere").iterdir())
    np.testing.assert_allclose(rbmjax.load_model("out").rbm.W, rbmjax.load_model("whole").rbm.W, atol=1e-5)


@pytest.mark.thorough
def test_hosts_with_other_settings_are_refused(tmp_path):
    port = free_port()
    for code, output in [finish(process) for process in [host(n, port, f"seed={n}", cwd=tmp_path) for n in (0, 1)]]:
        assert code == 1 and "Process 1 has other settings" in output, output


def test_a_host_that_never_joins_is_named(run):
    group = (f"distributed.coordinator=127.0.0.1:{free_port()}", "distributed.processes=3", "distributed.timeout=0.3")
    assert "process 1, 2 of 3 did not join" in run(*group).refusal()
    assert "process 0, the coordinator" in run(*group, "distributed.process_id=2").refusal()
