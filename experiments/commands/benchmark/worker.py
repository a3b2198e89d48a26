"""One contestant, in a process of its own."""

import importlib
import os
import time
from pathlib import Path

import numpy as np
import psutil

from experiments.commands.benchmark.cases import Case, Timed, prepare

_prepared: dict[Case, Timed] = {}


def set_up(case: Case, path: Path, use_gpu: bool) -> float:
    """Returns the seconds up to the end of the first update."""
    for stream in (1, 2):  # Some libraries print at every call.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    rows = _tiled_rows(path, case.rows)
    if case.library in ("rbmjax", "matmuls"):  # So that importing is not billed as compiling.
        importlib.import_module("experiments.commands.benchmark.ours")
    began = time.perf_counter()
    _prepared[case] = prepare(case, rows, use_gpu)
    _prepared[case](1)
    return time.perf_counter() - began


def seconds_for(case: Case, count: int) -> float:
    return _prepared[case](count)


def peak_memory() -> int:
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage would include the parent's peak.
        return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    usage = psutil.Process().memory_info()
    return getattr(usage, "peak_wset", usage.rss)


def _tiled_rows(path: Path, count: int) -> np.ndarray:
    """Allocated as rbmjax's readers do it, on a boundary that JAX can use without a copy."""
    source = np.load(path)
    buffer = np.empty(count * source.shape[1] + 64, np.uint8)
    rows = buffer[-buffer.ctypes.data % 64 :][: count * source.shape[1]].reshape(count, -1)
    for start in range(0, count, len(source)):
        rows[start : start + len(source)] = source[: count - start]
    return rows
