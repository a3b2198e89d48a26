"""The `accelerator` command. All of it runs in one process, since a TPU serves only one."""

import functools
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Literal

import jax
import numpy as np
from pydantic import BeforeValidator, Field
from tabulate import tabulate

import rbmjax
from experiments.commands.accelerator import checks
from experiments.commands.benchmark.cases import BATCH, Case
from experiments.commands.benchmark.race import failure, race
from experiments.commands.benchmark.suites import beside_peers
from experiments.outputs.console import say
from experiments.outputs.folder import Output
from experiments.outputs.runtime import device_name
from experiments.outputs.summary import write_summary
from experiments.settings.base import CommandSettings
from experiments.settings.configs import Json
from rbmjax._core.settings import Count, Counts, Positive, as_list
from rbmjax.errors import InputError
from rbmjax.io.storage import write_text
from rbmjax.samplers.names import named_sampler

_ROUNDS = 3
_PAGE = """# rbmjax on {device}

With jax {jax}, on the JAX backend, in {minutes:.1f} minutes. {rest}

{checks}

Microseconds per update of PCD-k with plain SGD, on MNIST at pixel > 127, with 100 rows and 100 chains.
Each is the median of three timings, taken in turn, with the quartiles in brackets.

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
    sizes = {f"{hidden} hidden units, k = {k}": (hidden, k) for hidden in settings.hidden for k in settings.k}
    results: Json = {"passed": False, "checks": [], "times": [], "left_out": [*sizes, *planned]}
    with rbmjax.backend("jax"), output.claimed("README.md", is_resumable=True) as folder:
        is_rehearsal = device_name() == "cpu"
        say(f"Checking {device_name()}." + " JAX sees no accelerator, so this is a rehearsal." * is_rehearsal)
        while True:  # A crash or a time limit may end this at any step, so each is saved.
            minutes = (time.monotonic() - began) / 60
            write_text(folder / "README.md", page := _page(results, minutes))
            write_summary(folder, {"command": "accelerator", "status": "running", "name": output.name} | results)
            if not results["left_out"] or minutes >= settings.minutes:
                break
            if (name := results["left_out"].pop(0)) in sizes:
                results["times"].append(_timed(settings, *sizes[name]))
                say(", ".join(f"{key}: {cell}" for key, cell in beside_peers(*results["times"][-1]).items()))
            else:
                results["checks"].append(_checked(name, planned[name]))
        say(f"\n{page}")
        failed = [each["check"] for each in results["checks"] if not each["passed"]]
        failed += ["rbmjax's timing"] * any(ours["status"] != "measured" for ours, *_ in results["times"])
        summary = output.finish(results | {"passed": not failed and not results["left_out"]})
    if failed:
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


def _checked(name: str, check: Callable[[], checks.Finding]) -> Json:
    try:
        passed, found = check()
    except Exception as error:
        passed, found = False, failure(error)
    say(f"{name}: {found}" + " (FAILED)" * (not passed))
    return {"check": name, "passed": bool(passed), "found": found}


def _timed(settings: AcceleratorSettings, hidden: int, k: int) -> list[Json]:
    cases = [Case(library, hidden, k, chains=BATCH, backend="jax") for library in ("rbmjax", *settings.peers)]
    with tempfile.TemporaryDirectory() as scratch:
        np.save(rows := Path(scratch, "rows.npy"), rbmjax.data.mnist().train)
        own_thread = functools.partial(ThreadPoolExecutor, 1)
        return race(cases, rows, jax.default_backend() == "gpu", _ROUNDS, settings.seconds, own_thread)


def _page(results: Json, minutes: float) -> str:
    return _PAGE.format(
        device=device_name(),
        jax=jax.__version__,
        minutes=minutes,
        rest=f"Left out: {'; '.join(results['left_out'])}." if results["left_out"] else "Nothing was left out.",
        checks=tabulate(results["checks"], "keys", "github"),
        times=tabulate([beside_peers(*heat) for heat in results["times"]], "keys", "github", disable_numparse=True),
    )
