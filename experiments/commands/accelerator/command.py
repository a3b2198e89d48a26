"""The `accelerator` command. All of it runs in one process, since a TPU serves only one."""

import functools
import os
import statistics
import time
from collections.abc import Callable
from typing import Annotated, Literal

import jax
import numpy as np
from pydantic import BeforeValidator, Field
from tabulate import tabulate

import rbmjax
from experiments.commands.accelerator import checks
from experiments.commands.benchmark.cases import BATCH, Case, prepare
from experiments.commands.benchmark.command import obstacle_to
from experiments.outputs.console import say
from experiments.outputs.folder import Output
from experiments.outputs.runtime import device_name
from experiments.settings.base import CommandSettings, Count, Counts, Positive, as_list
from experiments.settings.configs import Json
from rbmjax.errors import InputError
from rbmjax.io.storage import write_text
from rbmjax.samplers.names import named_sampler

_ROUNDS = 3
_LEFT_OUT = "left out for lack of time"
_PAGE = """# rbmjax on {device}

With jax {jax}, on the JAX backend, in {minutes:.1f} minutes.

{checks}

Microseconds per update of PCD-k with plain SGD, on MNIST at pixel > 127, with 100 rows and 100 chains.
Each is the median of three timings, taken in turn.

{times}
"""


class AcceleratorSettings(CommandSettings):
    samplers: Annotated[list[str], BeforeValidator(as_list)]
    chains: Annotated[Count, Field(ge=1000)]
    hidden: Counts
    k: Counts
    peers: Annotated[list[Literal["rbms", "learnergy"]], BeforeValidator(as_list)]
    seconds: Positive
    minutes: Positive


def main(values: Json) -> Json:
    settings = AcceleratorSettings.parse(values)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # The peers need the GPU's memory too.
    planned, output, began = _planned_checks(settings), Output("accelerator", settings), time.monotonic()

    def has_time() -> bool:
        return time.monotonic() - began < 60 * settings.minutes

    with rbmjax.backend("jax"), output.claimed("README.md") as folder:
        say(
            f"Checking {device_name()}."
            + " JAX sees no accelerator, so this is a rehearsal." * (device_name() == "cpu")
        )
        rows = rbmjax.data.mnist().train
        sizes = [{"hidden": hidden, "k": k} for hidden in settings.hidden for k in settings.k]
        times = [size | (_timed(settings, rows, **size) if has_time() else {"rbmjax": _LEFT_OUT}) for size in sizes]
        found: list[Json] = []
        for name, check in planned.items():
            passed, detail = check() if has_time() else (None, _LEFT_OUT)
            found.append({"check": name, "passed": passed, "found": detail})
            say(f"{name}: {detail}" + " (FAILED)" * (passed is False))
        page = _PAGE.format(
            device=device_name(),
            jax=jax.__version__,
            minutes=(time.monotonic() - began) / 60,
            checks=tabulate(found, "keys", "github"),
            times=tabulate(times, "keys", "github", intfmt=",", floatfmt=".1f"),
        )
        write_text(folder / "README.md", page)
        say(f"\n{page}")
        summary = output.finish({"passed": all(each["passed"] for each in found), "checks": found, "times": times})
    if failed := [each["check"] for each in found if each["passed"] is False]:
        raise InputError(f"These checks failed on {device_name()}: {', '.join(failed)}.")
    return summary


def _planned_checks(settings: AcceleratorSettings) -> dict[str, Callable[[], checks.Finding]]:
    planned: dict[str, Callable[[], checks.Finding]] = {"resume": checks.resume_is_exact}
    for method in ("exact", "proposal", "ais"):
        planned[f"log Z, {method}"] = functools.partial(checks.log_z_is_right, method)
    for name in settings.samplers:
        if (kernel := named_sampler(name).markov_kernel) is None:
            raise InputError(f"samplers has {name}, which is no Markov kernel. Leave it out.")
        planned[f"audit of {name}"] = functools.partial(checks.kernel_is_right, kernel, settings.chains)
    return planned


def _timed(settings: AcceleratorSettings, rows: np.ndarray, hidden: int, k: int) -> Json:
    cases = [Case(library, hidden, k, chains=BATCH, backend="jax") for library in ("rbmjax", *settings.peers)]
    runs = {
        case.library: prepare(case, rows, jax.default_backend() == "gpu") for case in cases if not obstacle_to(case)
    }
    counts = {name: max(1, round(3 * settings.seconds / min(run(3), run(3)))) for name, run in runs.items()}
    rounds = [{name: run(counts[name]) / counts[name] for name, run in runs.items()} for _ in range(_ROUNDS)]
    medians = {name: 1e6 * statistics.median(each[name] for each in rounds) for name in runs}
    ours, *peers = medians.values()
    cells = {case.library: round(medians[case.library]) if case.library in runs else "missing" for case in cases}
    return cells | {"speed-up": min(peers) / ours if peers else None}
