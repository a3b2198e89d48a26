"""Training groups of runs side by side, in one process per core. A small model cannot keep two cores busy."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.queues import SimpleQueue

import jax

from experiments.job.plan import Plan, make_plan
from experiments.job.signals import Stopped
from experiments.job.together import train_together
from experiments.job.training import execute
from experiments.runtime import enable_compilation_cache, usable_cores
from experiments.settings.run import RunSettings
from rbmjax.errors import InputError

# Each worker holds its own JAX and its own copy of the data, in about 1 GB.
_MOST_BY_DEFAULT = 4


def default_workers() -> int:
    return min(len(usable_cores()), _MOST_BY_DEFAULT) if jax.default_backend() == "cpu" else 1


def train_side_by_side(groups: list[list[Plan]], workers: int) -> Iterator[int]:
    """Yields the size of each group as it ends. The results are in the run folders."""
    context, cores = multiprocessing.get_context("spawn"), usable_cores()
    shares = context.SimpleQueue()
    for worker in range(workers):
        shares.put(cores[worker::workers] or cores)
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, context, _start_worker, (shares,)) as pool:
        try:
            for done in as_completed([pool.submit(_train, [plan.settings for plan in own]) for own in groups]):
                yield done.result()
        except BrokenProcessPool:
            raise InputError("A worker died, perhaps for want of memory. Repeat the command with workers=1.") from None
        except BaseException:
            for process in set(multiprocessing.active_children()) - others:
                process.terminate()  # A training saves before it ends.
            raise


def _start_worker(shares: "SimpleQueue[list[int]]") -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, shares.get())
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Between trainings, Ctrl-C is for the parent to handle.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    enable_compilation_cache()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _train(runs: list[RunSettings]) -> int:
    first = make_plan(runs[0])
    plans = [first, *(make_plan(run, first.data) for run in runs[1:])]
    try:
        train_together(plans)
        for plan in plans:
            execute(plan, quiet=True)
    except Stopped:
        os._exit(1)  # It has saved, and must not take the next group.
    return len(plans)
