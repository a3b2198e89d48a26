"""Estimates of log Z against the truth: `python scripts/calibrate_log_z.py GENOMES.hapt SILHOUETTES.mat`.

Each model is scored by `rbmjax.evaluate` with `method="proposal"` at its defaults, every other one without its data.
Rows already in the table are skipped.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from calibration_models import designs, known_model
from scipy.io import loadmat

import rbmjax

RESULTS = Path(__file__).parents[1] / "results"
FIELDS = ("model", "data_given", "true_log_z", "estimate_minus_truth", "stated_error", "steps", "draws", "reliable")


def measure(number: int, rbm: rbmjax.RBM, log_z: float, rows: np.ndarray) -> list[object]:
    data_given = number % 2 == 0
    result = rbmjax.evaluate(rbm, rows[:, : rbm.visible] if data_given else None, method="proposal", seed=number)
    figures = (f"{figure:.4f}" for figure in (log_z, result.log_z - log_z, result.log_z_error))
    return [data_given, *figures, result.proposal_rounds[-1].steps, result.proposal_rounds[-1].draws, result.reliable]


def summarize(table: Path) -> None:
    rows = list(csv.DictReader(table.read_text().splitlines()))
    reliable = [[row["estimate_minus_truth"], row["stated_error"]] for row in rows if row["reliable"] == "True"]
    miss, stated = np.array(reliable, float).T
    print(f"{len(miss)} of {len(rows)} reliable; {np.sum(np.abs(miss) <= 2 * stated)} of those within two errors")
    print(f"largest miss {np.abs(miss).max():.3f} nats; median stated error {np.median(stated):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("genomes", type=Path)
    parser.add_argument("silhouettes", type=Path)
    parser.add_argument("--models", type=Path, default=RESULTS / "runs" / "calibration", help="where models are kept")
    parser.add_argument("--table", type=Path, default=RESULTS / "log_z_calibration.csv")
    arguments = parser.parse_args()
    data = {
        "mnist": rbmjax.data.mnist().train,
        "genomes": np.loadtxt(arguments.genomes, np.uint8, usecols=range(2, 807)),
        "silhouettes": loadmat(arguments.silhouettes)["train_data"].astype(np.uint8),
    }
    arguments.models.mkdir(parents=True, exist_ok=True)
    if not arguments.table.exists():
        arguments.table.write_text(",".join(FIELDS) + "\n")
    done = {row["model"] for row in csv.DictReader(arguments.table.read_text().splitlines())}
    for number, (data_name, sampler, hidden) in enumerate(designs(list(data))):
        if (name := f"{data_name}-{sampler}-{hidden}") not in done:
            rbm, log_z = known_model(data[data_name], sampler, hidden, arguments.models / f"{name}.npz")
            row = measure(number, rbm, log_z, data[data_name])
            with arguments.table.open("a") as table:
                print(name, *row, sep=",", file=table)
    summarize(arguments.table)


if __name__ == "__main__":
    main()
