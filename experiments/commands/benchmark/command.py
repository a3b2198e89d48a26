"""The `benchmark` command."""

import importlib.util
import os
import platform
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Annotated, Literal

import jax
import numpy as np
from pydantic import BeforeValidator, Field
from tabulate import tabulate

import rbmjax
from experiments.commands.benchmark import suites
from experiments.commands.benchmark.peers import PACKAGES
from experiments.commands.benchmark.race import own_process, race
from experiments.commands.benchmark.startup import measure_startup
from experiments.figures.speed import speed_figure
from experiments.figures.style import save
from experiments.outputs.console import print_table, say
from experiments.outputs.folder import Output
from experiments.outputs.runtime import device_name, usable_cores
from experiments.outputs.summary import read_summary
from experiments.settings.base import AbsolutePath, CommandSettings
from experiments.settings.configs import Json
from experiments.settings.suggestions import nearest
from rbmjax._core.progress import progress_bar
from rbmjax._core.settings import Count, Counts, Positive, as_list
from rbmjax._native.backend import current
from rbmjax.errors import InputError
from rbmjax.io.storage import write_text
from rbmjax.samplers.names import SAMPLERS

Suite = Literal["peers", "proteins", "backends", "samplers", "scaling", "likelihood", "startup"]
_METHOD = """The data are MNIST at pixel > 127, unless a title names others. Batches have 100 rows, in float32.
All {cores} cores of {processor} are used
({device}, backend {backend}).
Each contestant has a process of its own. They take turns for {rounds} rounds of about {seconds:g} s each, after
compiling and warming up. Times are medians, with the quartiles in brackets. rbmjax's clock is the `train_seconds`
of a run. Memory is the process's peak on the host, with its libraries and the data. "Matmuls alone" are the
dense matrix products of the same update in JAX, with nothing between them. The speed-up is over the fastest peer.
Versions: {versions}."""


class BenchmarkSettings(CommandSettings):
    suites: Annotated[list[Suite], BeforeValidator(as_list), Field(min_length=1)]
    hidden: Counts
    k: Counts
    peers: Annotated[list[Literal["sklearn", "rbms", "learnergy"]], BeforeValidator(as_list)]
    samplers: Annotated[list[str], BeforeValidator(as_list)]
    rounds: Count
    seconds: Positive
    kunitz: AbsolutePath | None


def main(values: Json) -> Json:
    settings = BenchmarkSettings.parse(values)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # The contestants need the GPU's memory.
    heats = [(name, heat) for name in settings.suites if name != "startup" for heat in _heats(name, settings) if heat]
    output, results = Output("benchmark", settings), Json()
    with output.claimed("README.md", "benchmark.png") as folder, tempfile.TemporaryDirectory() as scratch:
        np.save(images := Path(scratch, "rows.npy"), rbmjax.data.mnist().train)
        sequences = _saved_kunitz(settings, Path(scratch, "kunitz.npy")) if "proteins" in settings.suites else None
        heats = [(name, heat) for name, heat in heats if name != "proteins" or sequences]
        for name, heat in progress_bar("Timing", settings.progress, heats, unit="heat", leave=True):
            rows = sequences if sequences and name == "proteins" else images
            found = race(heat, rows, jax.default_backend() == "gpu", settings.rounds, settings.seconds, own_process)
            results.setdefault(name, []).append(found)
        if "startup" in settings.suites:
            results["startup"] = measure_startup(Path(scratch))

        method, page, earlier = _method(settings), ["# Benchmark\n"], read_summary(folder)
        if earlier.get("method") == method:  # So that one suite can be measured again without the others.
            results = {name: earlier[name] for name in suites.TITLES if name in earlier} | results
        page.append(f"{method}\n")
        if "peers" in results:
            save(speed_figure(results["peers"]), folder / "benchmark.png")
            page.append("![Time per update beside other libraries](benchmark.png)\n")
        for name, title in (item for item in suites.TITLES.items() if item[0] in results):
            table = suites.table(name, results[name])
            say(f"\n{title}")
            print_table(list(table[0]), [list(row.values()) for row in table])
            page.append(f"## {title}\n\n{tabulate(table, 'keys', 'github', disable_numparse=True)}\n")
        write_text(folder / "README.md", "\n".join(page))
        return output.finish({"method": method} | results)


def _saved_kunitz(settings: BenchmarkSettings, path: Path) -> Path | None:
    try:
        np.save(path, rbmjax.data.kunitz(settings.kunitz).train)
    except InputError as error:
        say(f"The suite proteins is left out. {error.message.marked.replace('``path``', 'kunitz=FILE')}")
        return None
    return path


def _heats(suite: str, settings: BenchmarkSettings) -> suites.Heats:
    for name in set(settings.samplers) - SAMPLERS.keys():
        raise InputError(f"There is no sampler {name!r}.{nearest(name, SAMPLERS)}")
    return {
        "peers": suites.peers(settings.hidden, settings.k, settings.peers),
        "proteins": suites.peers(settings.hidden, settings.k, ["rbms"], values=21),
        "backends": suites.backends(settings.hidden),
        "samplers": suites.samplers(settings.hidden, settings.k, settings.samplers),
        "scaling": suites.scaling(settings.samplers),
        "likelihood": suites.likelihood(),
    }[suite]


def _method(settings: BenchmarkSettings) -> str:
    modules = {"jax": "jax"} | {name: PACKAGES[name] for name in settings.peers} | {"torch": "torch"}
    versions = [
        f"{package} {metadata.version(package)}" for name, package in modules.items() if importlib.util.find_spec(name)
    ]
    info = Path("/proc/cpuinfo").read_text().splitlines() if Path("/proc/cpuinfo").exists() else []
    return _METHOD.format(
        cores=len(usable_cores()),
        processor=next(
            (line.split(":")[1].strip() for line in info if line.startswith("model name")), platform.machine()
        ),
        device=device_name(),
        backend=current(),
        rounds=settings.rounds,
        seconds=settings.seconds,
        versions=", ".join(versions),
    )
