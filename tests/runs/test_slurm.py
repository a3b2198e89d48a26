"""A sweep on a stand-in for Slurm, whose queue the test runs by hand."""

import json
import os
import signal
import subprocess
import time

import pytest

from tests.helpers import finish, spawn, tiny

STAND_INS = {
    "sbatch": 'cp "$1" "$QUEUE/job.tmp" && mv "$QUEUE/job.tmp" "$QUEUE/job.sh" && echo "Submitted batch job 7"',
    "srun": "while [[ $1 == --* ]]; do [[ $1 == --unbuffered ]] || shift; shift; done\n"
    'echo $$ > "$QUEUE/pid"; exec "$@"',
    "scontrol": 'echo "$@" >> "$QUEUE/scontrol.log"',
    "sacct": 'echo "JobID|State|NodeList"; echo "7|PENDING|"',
}


def wait_for(path, process):
    deadline = time.monotonic() + 200
    while not path.exists():
        assert process.poll() is None and time.monotonic() < deadline, finish(process, 1)
        time.sleep(0.05)


@pytest.mark.thorough
def test_a_queued_job_outlives_ctrl_c_and_is_requeued_when_preempted(tmp_path):
    for name, script in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    cluster = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "QUEUE": str(tmp_path)}
    settings = tiny("-m", "hydra/launcher=slurm", "updates=2000000000", "eval.every=1000000000", "sampler=cd")
    # A suite that a shell runs in the background ignores Ctrl-C, and its children would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sweep = spawn("run", *settings, cwd=tmp_path, **cluster)
    wait_for(tmp_path / "job.sh", sweep)
    time.sleep(1)  # It moves the job's files into place once it has an id.
    sweep.send_signal(signal.SIGINT)
    code, output = finish(sweep)
    assert code == 130 and "submitted go on" in output, output

    def preempted():
        slurm = {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_NTASKS": "1", "WANDB_SERVICE": ""}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        job = subprocess.Popen(["bash", "job.sh"], cwd=tmp_path, env=os.environ | cluster | slurm, **pipes)
        next(line for line in job.stdout if line.startswith("Training"))
        time.sleep(0.5)
        for number in (signal.SIGTERM, signal.SIGUSR2):  # As Slurm sends them.
            os.kill(int((tmp_path / "pid").read_text()), number)
        output = finish(job)[1]
        (path,) = tmp_path.glob("out/cd-*/summary.json")
        summary = json.loads(path.read_text())
        assert summary["status"] == "interrupted", output
        return summary

    first, second = preempted(), preempted()
    assert second["updates"] > second["resumed_from"] == first["updates"] > 0
    assert (tmp_path / "scontrol.log").read_text() == "requeue 7\n" * 2
