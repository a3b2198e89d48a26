"""The default sampler and step limit against their rivals: `python scripts/compare_defaults.py [FOLDER]`.

Every other setting is the default. Scores are on validation rows: a set's own, or else a tenth of its training rows.
FOLDER has one subfolder of files per published set; without it they are fetched. Rows already in the table are skipped.
"""

import argparse
import csv
import itertools
import warnings
from pathlib import Path

import joblib
import numpy as np

import rbmjax

TABLE = Path(__file__).parents[1] / "results" / "defaults.csv"
FIELDS = ("data", "hidden", "sampler", "step_limit", "seed")
FIELDS_MEASURED = ("valid_log_likelihood", "reliable", "independent", "limited", "train_seconds", "warnings")
SETS = ("genomes", "silhouettes", "spikes", "mushrooms", "nltcs", "clusters", "mnist")
# The sampler, its step limit, and how many seeds it gets.
CANDIDATES = (("jump", 1, 5), ("pcd", 0, 3), ("pcd", 1, 1))


def dataset(name: str, folder: Path | None) -> rbmjax.data.Dataset:
    load = getattr(rbmjax.data, name)
    data = load(folder / name) if folder and name not in ("clusters", "mnist") else load()
    return data.with_validation(0.1) if data.valid is None else data


def measure(folder: Path | None, name: str, hidden: int, sampler: str, limit: float, seed: int) -> list[object]:
    data = dataset(name, folder)
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", rbmjax.TrainingWarning)
        fit = rbmjax.fit(
            data.train,
            hidden,
            valid=data.valid,
            sampler=sampler,
            optimizer="adam",
            l1_squared=0,
            step_limit=limit,
            seed=seed,
            score=True,
        )
    assert fit.scores is not None and data.valid is not None
    means = np.clip(data.marginals.astype(float), 0.001, 0.999)
    independent = data.valid.mean(0) @ np.log(means / (1 - means)) + np.log1p(-means).sum()
    limited = np.mean([point.info.get("limited", 0) for point in fit.history])
    found = " | ".join(str(one.message).split(".")[0] for one in raised if one.category is rbmjax.TrainingWarning)
    scores = f"{fit.scores.log_likelihoods['valid']:.2f}", fit.scores.evaluation.reliable, f"{independent:.2f}"
    return [
        name,
        hidden,
        sampler,
        limit,
        seed,
        *scores,
        f"{limited:.2f}",
        f"{fit.history[-1].train_seconds:.1f}",
        found,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    folder = parser.parse_args().folder
    if not TABLE.exists():
        TABLE.write_text(",".join(FIELDS + FIELDS_MEASURED) + "\n")
    done = {tuple(row[: len(FIELDS)]) for row in csv.reader(TABLE.read_text().splitlines())}
    designs = [
        (name, hidden, sampler, limit, seed)
        for (sampler, limit, seeds), name, hidden in itertools.product(CANDIDATES, SETS, (16, 64))
        for seed in range(seeds)
    ]
    jobs = (joblib.delayed(measure)(folder, *design) for design in designs if tuple(map(str, design)) not in done)
    for row in joblib.Parallel(2, batch_size=1, return_as="generator")(jobs):
        with TABLE.open("a", newline="") as table:
            csv.writer(table, lineterminator="\n").writerow(row)


if __name__ == "__main__":
    main()
