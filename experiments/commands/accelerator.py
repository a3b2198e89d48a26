"""The first thing to run on a GPU or TPU. All of it runs in one process, since a TPU serves only one."""

import functools
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Literal

import jax
import jax.numpy as jnp
import numpy as np
from pydantic import BeforeValidator, Field
from scipy.linalg import block_diag
from scipy.special import logsumexp
from tabulate import tabulate

import rbmjax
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
from rbmjax.diagnostics.correctness import PASSED
from rbmjax.errors import InputError
from rbmjax.io.checkpoint import load_checkpoint, save_checkpoint
from rbmjax.io.storage import write_text
from rbmjax.samplers.names import SAMPLERS, named_sampler
from rbmjax.training.loop import TrainingLoop

_ROUNDS = 3
_PAGE = """# rbmjax on {device}

With jax {jax}, on the JAX backend, in {minutes:.1f} minutes. {rest}

{checks}

Microseconds per update of PCD-k with plain SGD, on MNIST at pixel > 127, with 100 rows and 100 chains.
Each is the median of three timings, taken in turn, with the quartiles in brackets.

{times}
"""
# Whether a check passed, and what it found.
Finding = tuple[bool, str]
_VISIBLE, _HIDDEN = 200, 12
_TOLERANCE = 0.01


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


def _planned_checks(settings: AcceleratorSettings) -> dict[str, Callable[[], Finding]]:
    planned: dict[str, Callable[[], Finding]] = {"resume": resume_is_exact}
    for method in ("exact", "adaptive", "ais"):
        planned[f"log Z, {method}"] = functools.partial(log_z_is_right, method)
    for name in settings.samplers:
        if (kernel := named_sampler(name).markov_kernel) is None:
            raise InputError(f"samplers has {name}, which is no Markov kernel. Leave it out.")
        planned[f"audit of {name}"] = functools.partial(kernel_is_right, kernel, settings.chains)
    return planned


def _checked(name: str, check: Callable[[], Finding]) -> Json:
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


def kernel_is_right(kernel: rbmjax.Kernel, chains: int) -> Finding:
    verdict = rbmjax.audit_correctness(kernel, chains=chains).verdict
    return verdict == PASSED, verdict


def log_z_is_right(method: str) -> Finding:
    """Against float64 on the host, on models side by side. Matmuls of lower precision would miss it."""
    generator, parts, truth = np.random.default_rng(0), [], 0.0
    states = (np.arange(2**_HIDDEN)[:, None] >> np.arange(_HIDDEN)) & 1
    for _ in range(1 if method == "exact" else 3):
        W = generator.normal(0, 0.3, (_VISIBLE, _HIDDEN)).astype(np.float32)
        b, c = -W.sum(1) / 2, -W.sum(0) / 2
        truth += float(logsumexp(states @ c + np.logaddexp(0, b + states @ W.T.astype(float)).sum(1)))
        parts.append((W, b, c))
    weights, *biases = zip(*parts, strict=True)
    rbm = rbmjax.RBM(jnp.asarray(block_diag(*weights)), *(jnp.concatenate(bias) for bias in biases))
    found = rbmjax.evaluate(rbm, method=method, max_steps=4000)
    is_close = abs(found.log_z - truth) <= 4 * found.log_z_error + _TOLERANCE
    return found.reliable and is_close, f"{found.log_z:.3f} ± {found.log_z_error:.3f}, where float64 gives {truth:.3f}"


def resume_is_exact() -> Finding:
    data = rbmjax.data.clusters()
    trainer = rbmjax.Trainer(SAMPLERS["jump"], data.marginals, updates=200)
    unbroken, resumed = (TrainingLoop(trainer, data.train, 32, seed=0) for _ in range(2))
    list(unbroken.chunks_until(77))
    with tempfile.TemporaryDirectory() as folder:
        save_checkpoint(path := Path(folder, "checkpoint.npz"), unbroken.state, {})
        resumed.state = load_checkpoint(path).restore(resumed.state)
    for loop in (unbroken, resumed):
        list(loop.chunks_until(200))
    is_same = all(map(np.array_equal, jax.tree.leaves(unbroken.state), jax.tree.leaves(resumed.state)))
    return is_same, "the same bits" if is_same else "other bits than the unbroken run's"
