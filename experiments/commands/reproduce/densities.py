"""The density benchmarks: `search` on each set, as a command of its own, so that its time is the user's."""

import contextlib
import dataclasses
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from experiments.commands.reproduce.densities_page import Published, Result, write_page
from experiments.commands.reproduce.page import Page
from experiments.commands.reproduce.runner import Runner
from experiments.outputs.console import say
from experiments.outputs.runtime import usable_cores
from experiments.outputs.summary import read_json, read_summary, write_json
from experiments.settings.base import AbsolutePath
from experiments.settings.suggestions import nearest
from rbmjax._core.settings import Positive, Section, Whole
from rbmjax.errors import InputError
from rbmjax.io.storage import reporting_damage

FORMAT_VERSION = 1
_KEPT = ("test_log_likelihood", "test_error", "log_z_error", "reliable", "chosen")


class Design(Section):
    seconds: Positive
    seeds: list[Whole]
    only: list[str] | None
    path: AbsolutePath | None
    sets: dict[str, Published]
    sources: dict[str, str]


def build(design: Design, runner: Runner, page: Page) -> None:
    """Each finished search leaves a file in sets/, and the page shows all of those, whatever their budget."""
    for name in set(design.only or ()) - design.sets.keys():
        raise InputError(f"There is no density benchmark {name!r}.{nearest(name, design.sets)}")
    names = design.sets if design.only is None else design.only
    wanted = [_Search(design, name, seed, page.folder) for seed in dict.fromkeys(design.seeds) for name in names]
    waiting = [search for search in wanted if not search.record.exists()]
    runner.reused += len(wanted) - len(waiting)
    cores = usable_cores()
    shares = np.array_split(cores, min(runner.asked_workers or 1, len(cores)))
    pool = ThreadPoolExecutor(len(shares), initializer=_keep_to, initargs=(shares,))
    try:
        failures = [failure for failure in pool.map(_Search.run, waiting) if failure]
    finally:
        pool.shutdown(cancel_futures=True)
    if results := [_read(path) for path in sorted(page.folder.glob("sets/*.json"))]:
        write_page(page, results, design.sets, design.sources, failures)
    else:
        raise InputError(f"No search has a result. {' '.join(failures[:1])}")


@dataclasses.dataclass(frozen=True)
class _Search:
    design: Design
    name: str
    seed: int
    folder: Path

    @property
    def label(self) -> str:
        return f"{self.name}-{self.design.seconds:g}s-seed{self.seed}"

    @property
    def record(self) -> Path:
        return self.folder / "sets" / f"{self.label}.json"

    def run(self) -> str | None:
        """Returns what went wrong, if anything did."""
        design, out = self.design, self.folder / "runs" / self.label
        keys = [f"data={self.name}", f"budget.seconds={design.seconds}", f"seed={self.seed}", f"out={out}"]
        keys += [f"data.path={Path(design.path, design.sets[self.name].folder)}"] if design.path else []
        is_resumed, began = out.exists(), time.monotonic()
        command = [sys.executable, "-m", "experiments.search", *keys, "wandb.mode=disabled"]
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        if ended.returncode:
            reason = "".join(ended.stderr.strip().splitlines()[-1:]).replace("data.path", "study.path")
            say(failure := f"{self.label} has no result. {reason}")
            return failure
        seconds, summary = None if is_resumed else time.monotonic() - began, read_summary(out)
        found = {key: summary[key] for key in _KEPT}
        found |= {"candidates": len(summary["candidates"]), "device": summary["device"], "cores": len(usable_cores())}
        result = Result(set=self.name, budget=design.seconds, seed=self.seed, seconds=seconds, **found)
        self.record.parent.mkdir(exist_ok=True)
        write_json(self.record, vars(result), FORMAT_VERSION)
        say(f"{self.label}: {result.test_log_likelihood:.3f}")
        return None


def _keep_to(shares: list[np.ndarray]) -> None:
    """Give this thread, and so the searches that it starts, cores that no other has."""
    with contextlib.suppress(AttributeError):  # Only Linux can.
        os.sched_setaffinity(0, shares.pop().tolist())


def _read(path: Path) -> Result:
    stored = read_json(path, FORMAT_VERSION)
    with reporting_damage(path, KeyError):
        return Result(**{field.name: stored[field.name] for field in dataclasses.fields(Result)})
