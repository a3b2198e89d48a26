"""What training gives with nothing set but the data: `python scripts/measure_defaults.py FOLDER PART [SET ...]`.

FOLDER has one subfolder of files per published set. Each PART has its table in results/defaults/, whose rows are not
measured again.
"""

import argparse
import csv
import functools
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np

import rbmjax

RESULTS = Path(__file__).parents[1] / "results" / "defaults"
FOLDERS = {"audio": "baudio", "netflix": "bnetflix", "kunitz": "proteins", "lattice_proteins": "proteins"}
BENCHMARKS = ["mnist", "silhouettes", "genomes", "mushrooms", "plants", "audio", "netflix", "accidents", "dna", "nips"]
_LARGE: dict[str, Any] = {"hidden": 500, "sampler": "flip"}
# Adam's rate and updates. 15,000 take twice as long as the natural step's 6,000.
_ADAM = ((0.003, 26_000), (0.01, 15_000), (0.003, 15_000), (0.03, 15_000))
SETTINGS: dict[str, dict[str, Any]] = {
    "defaults": {},
    "adam": {"optimizer": "adam", "step_limit": 1, "l1_squared": 0},
    "natural, 500 units": _LARGE | {"updates": 6000},
    **{
        f"adam at {lr}, 500 units, {updates} updates": _LARGE | {"updates": updates, "optimizer": "adam", "lr": lr}
        for lr, updates in _ADAM
    },
}
# A training: the set, how many of its rows (0 for all), the name of its settings, and the seed.
Design = tuple[str, int, str, int]
PARTS: dict[str, list[Design]] = {
    "benchmarks": [(name, 0, "defaults", seed) for seed in range(3) for name in BENCHMARKS],
    "cuts": [(name, rows, "defaults", 0) for rows in (50, 200, 1000) for name in ["noise", "wide_noise", *BENCHMARKS]],
    "proteins": [(name, 0, own, 0) for name in ("kunitz", "lattice_proteins") for own in ("defaults", "adam")],
    "large": [("mnist_validation", 0, own, 0) for own in SETTINGS if "500" in own],
    "time": [(name, 0, "defaults", 0) for name in ("nltcs", "accidents", "mnist", "kunitz")],
}


@functools.cache
def dataset(folder: Path, name: str) -> rbmjax.data.Dataset:
    if name.endswith("noise"):
        generator, columns = np.random.default_rng(7), 40 if name == "noise" else 784
        rows = (generator.random((4000, columns)) < generator.uniform(0.1, 0.9, columns)).astype(np.uint8)
        return rbmjax.data.Dataset(rows[:1000], rows[1000:], "Independent columns")
    if name == "mnist_validation":
        data = rbmjax.data.mnist().with_validation(0.1)
        return rbmjax.data.Dataset(data.train, np.asarray(data.valid), "MNIST, scored on validation rows")
    return rbmjax.data.mnist() if name == "mnist" else getattr(rbmjax.data, name)(folder / FOLDERS.get(name, name))


def scores(data: rbmjax.data.Dataset, rows: int, settings: str, seed: int) -> dict[str, object]:
    if rows:
        chosen = np.random.default_rng(seed).permutation(len(data.train))[:rows]
        data = rbmjax.data.Dataset(data.train[chosen], data.test, data.description)
    began = time.process_time()
    fit = rbmjax.fit(data, seed=seed, score=False, every=10**6, likelihood="never", **SETTINGS[settings])
    seconds = time.process_time() - began
    is_rough = rows or fit.rbm.hidden == 500
    found = rbmjax.evaluate(fit.rbm, data.test, marginals=data.marginals, error=0.1 if is_rough else 0.035, seconds=900)
    blank = rbmjax.initial_rbm(jax.random.key(0), data.marginals, 1, 0.0, visible_units=data.units)
    return {
        "log_likelihood": f"{found.log_likelihood:.3f}",
        "log_z_error": f"{found.log_z_error:.3f}",
        "reliable": found.reliable,
        "independent": f"{rbmjax.evaluate(blank, data.test).log_likelihood:.3f}",
        "l1_squared": fit.spec and fit.spec.l1_squared,
        "cpu_seconds": f"{seconds:.0f}",
    }


def times(data: rbmjax.data.Dataset, *_: object) -> dict[str, object]:
    """The processor's microseconds for an update, over 2,000 of them. The two take turns, since a machine drifts."""
    key, rows = jax.random.key(0), jax.device_put(np.asarray(data.train))
    rbm = rbmjax.initial_rbm(key, data.marginals, 64, visible_units=data.units)
    common = rbmjax.Trainer(rbmjax.Jumping(chains=100), data.marginals)
    trainers = {
        "natural": common.replace(optimizer=rbmjax.Natural(l1_squared=0.001)),
        "adam": common.replace(optimizer=rbmjax.Adam(), step_limit=1),
    }
    states = {name: own.advance(own.init(key, rbm, rows), rows, 200) for name, own in trainers.items()}
    spent = dict.fromkeys(jax.block_until_ready(states), 0.0)
    for name in [*trainers] * 10:
        began = time.process_time()
        states[name] = jax.block_until_ready(trainers[name].advance(states[name], rows, 200))
        spent[name] += time.process_time() - began
    return {f"{name}_microseconds": round(seconds * 1e6 / 2000) for name, seconds in spent.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("sets", nargs="*")
    arguments = parser.parse_args()
    table, measure = RESULTS / f"{arguments.part}.csv", times if arguments.part == "time" else scores
    RESULTS.mkdir(exist_ok=True)
    table.touch()
    for name, rows, settings, seed in PARTS[arguments.part]:
        row: dict[str, object] = {"data": name, "rows": str(rows), "settings": settings, "seed": str(seed)}
        is_done = any(row.items() <= old.items() for old in csv.DictReader(table.read_text().splitlines()))
        if not is_done and name in (arguments.sets or [name]):
            row |= measure(dataset(arguments.folder, name), rows, settings, seed)
            with table.open("a", newline="") as file:
                writer = csv.DictWriter(file, list(row), lineterminator="\n")
                if not file.tell():
                    writer.writeheader()
                writer.writerow(row)


if __name__ == "__main__":
    main()
