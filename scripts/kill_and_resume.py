"""SIGKILL every sampler at random moments, and compare with an unbroken run: `python scripts/kill_and_resume.py`.

Each sampler is killed 7 times. Checkpoints are written all the time, so that some kills land inside a write.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from rbmjax.samplers.names import SAMPLERS

KILLS = 7
SETTINGS = (
    "data=bars_and_stripes hidden=8 updates=2400 eval.every=10 checkpoint.seconds=0 figures=false wandb.mode=disabled"
)


def start(sampler: str, out: Path) -> subprocess.Popen:
    command = [sys.executable, "-m", "experiments.run", f"sampler={sampler}", f"out={out}", "progress=false"]
    return subprocess.Popen([*command, *SETTINGS.split()], stdout=subprocess.DEVNULL)


def kill_once(sampler: str, out: Path, chance: random.Random) -> bool:
    """Kill a run shortly after it next saves. Returns whether it was still running."""
    checkpoint, began = out / "checkpoint.npz", time.time()
    with start(sampler, out) as process:
        while process.poll() is None and not (checkpoint.exists() and checkpoint.stat().st_mtime > began):
            time.sleep(0.005)
        time.sleep(chance.uniform(0, 0.4))
        process.kill()
    if process.returncode > 0:
        sys.exit(f"{sampler} failed to resume.")
    return process.returncode < 0


def result(out: Path) -> tuple[list[bytes], list[dict]]:
    rows = [json.loads(line) | {"train_seconds": None} for line in (out / "metrics.jsonl").read_text().splitlines()]
    with np.load(out / "model.npz") as model:
        return [model[name].tobytes() for name in "Wbc"], rows


def main() -> None:
    chance, failed = random.Random(0), False
    with tempfile.TemporaryDirectory() as scratch:
        for sampler in sys.argv[1:] or SAMPLERS:
            whole, broken = Path(scratch, sampler, "whole"), Path(scratch, sampler, "broken")
            start(sampler, whole).wait()
            kills = sum(kill_once(sampler, broken, chance) for _ in range(KILLS))
            start(sampler, broken).wait()
            is_same = result(whole) == result(broken)
            failed |= not is_same
            print(f"{sampler}: {kills} kills, {'the same' if is_same else 'DIFFERENT'} model and metrics", flush=True)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
