"""One contestant in a process of its own. It reads a case, then numbers of updates, and answers in JSON."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from experiments.speed.cases import Case, prepare


def peak_memory() -> int:
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would include the parent's peak.
        return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    usage = psutil.Process().memory_info()
    return getattr(usage, "peak_wset", usage.rss)


def tiled_rows(path: str, count: int) -> np.ndarray:
    """Allocated as rbmjax's readers do it, on a boundary that JAX can use without a copy."""
    source = np.load(path)
    buffer = np.empty(count * source.shape[1] + 64, np.uint8)
    rows = buffer[-buffer.ctypes.data % 64 :][: count * source.shape[1]].reshape(count, -1)
    for start in range(0, count, len(source)):
        rows[start : start + len(source)] = source[: count - start]
    return rows


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Whatever a library prints must stay out of the answers.
    request = json.loads(sys.argv[1])
    case = Case(**request["case"])
    rows = tiled_rows(request["rows"], case.rows)
    if case.library in ("rbmjax", "matmuls"):
        import experiments.speed.ours  # noqa: F401 (so that importing is not billed as compiling)
    print("{}", file=answers)
    input()
    began = time.perf_counter()
    run = prepare(case, rows, request["use_gpu"])
    run(1)
    print(json.dumps({"setup_seconds": time.perf_counter() - began}), file=answers)
    for line in sys.stdin:
        print(json.dumps({"seconds": run(int(line)), "peak_bytes": peak_memory()}), file=answers)


if __name__ == "__main__":
    main()
