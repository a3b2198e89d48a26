"""The figures of docs/missing.md. Usage: measure_missing.py adult.data Kunitz_domain_MSA.fasta"""

import dataclasses
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate

import rbmjax
from rbmjax._core.rows import known_cells, with_gaps
from rbmjax.likelihood.evaluation import error_of_mean
from rbmjax.missing.conditionals import conditionals
from rbmjax.missing.enumerated import exact_ways, solved
from rbmjax.missing.marginal import known_free_energies
from rbmjax.model import rows_for

CHECKED_ROWS = 2000


def hidden(rows: np.ndarray, share: float, seed: int = 0) -> np.ndarray:
    return with_gaps(np.asarray(rows), np.random.default_rng(seed).random(rows.shape) >= share)


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    began = time.process_time()
    return function(*arguments), time.process_time() - began


def exact(rbm: rbmjax.RBM, rows: np.ndarray) -> list[np.ndarray]:
    """The numbers, free energies and means of those first rows that can be summed at any cost."""
    ways = exact_ways(rbm, known_cells(rows[:CHECKED_ROWS]), np.inf, any_hidden=True)
    blocks = list(solved(rbm, rows, ways, 0, np.random.default_rng(0)))
    return [np.concatenate(parts) for parts in zip(*(block[:3] for block in blocks), strict=True)]


def errors(rbm: rbmjax.RBM, rows: np.ndarray, numbers: np.ndarray, energies: np.ndarray, means: np.ndarray) -> list:
    (values, stated), score_seconds = timed(known_free_energies, rbm, rows)
    found, fill_seconds = timed(conditionals, rbm, rows)
    misses, cells = energies - values[numbers], np.isnan(rows[numbers]).sum()
    bias = f"{misses.mean():.4f} ± {misses.std() / np.sqrt(len(misses)):.4f}"
    scores = [bias, error_of_mean(stated[numbers]), misses.std(), np.sqrt(np.mean(stated[numbers] ** 2)), score_seconds]
    filling = [np.sqrt(((found.means[numbers] - means) ** 2).sum() / cells), found.disagreement, fill_seconds]
    return [len(rows), len(numbers), *scores, *filling]


def accuracy(adult: str) -> None:
    frame = pd.read_csv(adult, header=None, skipinitialspace=True)
    frame = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.2)
    fit, seconds = timed(rbmjax.fit, frame)
    print(f"Training on Adult with a fifth of its cells hidden: {seconds:.0f} s", *fit.warnings, flush=True)
    rows = np.asarray(rows_for(fit.rbm, frame)[:30_000])
    truth = exact(fit.rbm, rows)
    table = [["Adult", *errors(fit.rbm, rows[:count], *truth)] for count in (CHECKED_ROWS, len(rows))]

    # Idle hidden units put the model beyond enumeration, and each adds log 2 to every row's sum.
    small = rbmjax.train(rbmjax.data.clusters(), 12, updates=4000)
    large = rbmjax.RBM(np.pad(small.W, ((0, 0), (0, 28))), small.b, np.pad(small.c, (0, 28)))  # type: ignore[arg-type]
    numbers, energies, means = exact(small, rows := hidden(rbmjax.data.clusters().test[:CHECKED_ROWS], 0.9))
    table.append(["Clusters", *errors(large, rows, numbers, energies - 28 * np.log(2), means)])
    headers = ["Model", "Rows", "Checked", "Bias", "Stated", "Row's error", "Stated", "Seconds"]
    headers += ["Probabilities", "Stated", "Seconds"]
    print(tabulate(table, headers, "github", floatfmt=".3g"), flush=True)


def ambiguous_letters(alignment: str) -> None:
    """Code 0 is the gap."""
    data = rbmjax.data.from_file(alignment)
    gappy = hidden(data.train, 0.05)
    versions = {"Complete": data.train, "Missing": gappy, "Gaps": np.nan_to_num(gappy).astype(np.uint8)}
    for name, rows in versions.items():
        rbm = rbmjax.train(dataclasses.replace(data, train=rows), 16, updates=2000, every=2000)
        print(f"{name}: {rbmjax.evaluate(rbm, data.test).log_likelihood:.2f}", flush=True)


if __name__ == "__main__":
    accuracy(sys.argv[1])
    ambiguous_letters(sys.argv[2])
