"""How long a command takes before it does anything."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

_RUN = [sys.executable, "-m", "experiments.run"]
_REPEATS = 3


def measure_startup(scratch: Path) -> dict[str, float]:
    cold, *warm = (_seconds_to_first_update(scratch, seed) for seed in range(1 + _REPEATS))
    return {
        "--help": statistics.median(_seconds_to_help() for _ in range(_REPEATS)),
        "first update, nothing cached": cold,
        "first update, same shape with another seed and lr": statistics.median(warm),
    }


def _seconds_to_help() -> float:
    began = time.perf_counter()
    subprocess.run([*_RUN, "--help"], capture_output=True, check=True)
    return time.perf_counter() - began


def _seconds_to_first_update(scratch: Path, seed: int) -> float:
    """Until the first checkpoint, which follows the first update."""
    out, began = scratch / f"startup{seed}", time.perf_counter()
    command = [*_RUN, "sampler=pt", f"seed={seed}", f"lr={0.001 * (seed + 1)}", f"out={out}", "wandb.mode=disabled"]
    environment = os.environ | dict.fromkeys(
        ("JAX_COMPILATION_CACHE_DIR", "RBMJAX_NATIVE_CACHE"), str(scratch / "cache")
    )
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not (out / "checkpoint.npz").exists():
            if process.poll() is not None:
                raise subprocess.CalledProcessError(process.returncode, command)
            time.sleep(0.01)
        seconds = time.perf_counter() - began
        process.kill()
    return seconds
