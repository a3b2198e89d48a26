"""AIS against the truth, on trained models that can be enumerated: `python scripts/calibrate_ais.py`.

Each model is scored twice by `rbmjax.evaluate` at its defaults, once exactly and once by AIS. Every other model
is scored without its data. Rows already in the table are skipped.
"""

import csv
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import rbmjax

TABLE = Path(__file__).parents[1] / "results" / "ais_calibration.csv"
FIELDS = (
    *("model", "data_given", "test_log_likelihood", "exact_log_z", "ais_log_z", "ais_minus_exact", "stated_error"),
    *("steps", "effective_sample_size", "gap", "scout_excess", "reliable"),
)


def models() -> Iterator[tuple[str, rbmjax.data.Dataset, dict[str, Any]]]:
    mnist, bars = rbmjax.data.mnist(), rbmjax.data.bars_and_stripes(4)
    samplers = {"cd1": rbmjax.Contrastive(), "pcd1": rbmjax.Persistent()}
    recipes = {
        "adam": {"optimizer": rbmjax.Adam(), "centering": True},
        "sgd": {"optimizer": rbmjax.SGD(schedule="constant"), "centering": False},
    }
    grids = (("mnist", mnist, (12, 20), (300, 2000, 10_000)), ("bars", bars, (12,), (2000, 10_000, 50_000)))
    for data_name, data, sizes, lengths in grids:
        for hidden, updates, sampler, recipe in itertools.product(sizes, lengths, samplers, recipes):
            options = {"hidden": hidden, "updates": updates, "sampler": samplers[sampler]} | recipes[recipe]
            yield f"{data_name} h={hidden} {sampler} {recipe} updates={updates}", data, options
    for name, data, updates in (("mnist", mnist, 10_000), ("bars", bars, 50_000)):
        reckless = {"optimizer": rbmjax.SGD(1.0, "constant"), "centering": False, "sampler": samplers["cd1"]}
        yield (
            f"{name} h=16 cd1 sgd lr=1 updates={updates}",
            data,
            {"hidden": 16, "updates": updates} | reckless,
        )


def measure(number: int, data: rbmjax.data.Dataset, options: dict[str, Any]) -> list[object]:
    rbm = rbmjax.train(data.train, seed=number, **options)
    exact, data_given = rbmjax.evaluate(rbm, data.test, method="exact"), number // 4 % 2 == number % 2
    ais = rbmjax.evaluate(rbm, data.test if data_given else None, method="ais", seed=number)
    last = ais.rounds[-1]
    figures = (exact.log_likelihood, exact.log_z, ais.log_z, ais.log_z - exact.log_z, ais.log_z_error)
    checks = (last.steps, f"{last.effective_sample_size:.0f}", f"{last.gap:.3f}", f"{last.scout_excess:.2f}")
    return [data_given, *(f"{figure:.4f}" for figure in figures), *checks, ais.reliable]


def main() -> None:
    if not TABLE.exists():
        TABLE.write_text(",".join(FIELDS) + "\n")
    done = {row["model"] for row in csv.DictReader(TABLE.read_text().splitlines())}
    for number, (name, data, options) in enumerate(models()):
        if name not in done:
            row = measure(number, data, options)
            with TABLE.open("a") as table:
                print(name, *row, sep=",", file=table)

    rows = list(csv.DictReader(TABLE.read_text().splitlines()))
    miss, stated = np.array(
        [[row["ais_minus_exact"], row["stated_error"]] for row in rows if row["reliable"] == "True"], float
    ).T
    print(f"{len(miss)} of {len(rows)} reliable; {np.sum(np.abs(miss) <= 2 * stated)} of those within two errors")
    print(f"largest miss {np.abs(miss).max():.3f} nats; median stated error {np.median(stated):.3f}")


if __name__ == "__main__":
    main()
