"""Estimates of log Z against the truth: `python scripts/calibrate_log_z.py FOLDER [METHOD ...]`.

FOLDER has one subfolder of files per published set. Each model of `calibration_models.py` is scored by
`rbmjax.evaluate` at its defaults, every other one without its data. Rows already in the table are skipped.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from calibration_models import DESIGNS, KnownModel, known_model

import rbmjax
from rbmjax.likelihood import effort

RESULTS = Path(__file__).parents[1] / "results"
# Plain AIS is given up once its next schedule would take it past this many times the adaptive method's seconds.
_PATIENCE = 8
# The processor's seconds hardly depend on what else a machine is doing.
effort.monotonic = time.process_time  # type: ignore[attr-defined]


def measured(number: int, model: KnownModel, method: str, seconds: float) -> dict[str, object]:
    rows = None if number % 2 else model.rows
    rbmjax.evaluate(model.rbm, rows, method=method, max_steps=1)  # This compiles.
    began = time.process_time()
    found = rbmjax.evaluate(model.rbm, rows, method=method, seconds=seconds, seed=number)
    spent, steps = time.process_time() - began, [attempt.steps for attempt in found.rounds]
    is_given_up = method == "ais" and not found.reliable
    return {
        "data_given": rows is not None,
        "true_log_z": model.log_z,
        "estimate_minus_truth": found.log_z - model.log_z,
        "stated_error": found.log_z_error,
        "reliable": found.reliable,
        "path": getattr(found.rounds[-1], "path", ""),
        "steps": steps[-1],
        "cpu_seconds": spent,
        # Then it is the least that it can be: that of one more schedule, four times as long.
        "cpu_seconds_to_reliable": spent * (1 + 4 * steps[-1] / sum(steps) * is_given_up),
    }


def summarize(table: pd.DataFrame) -> None:
    for method, own in table.groupby("method"):
        miss, stated = (own[own.reliable][name].abs() for name in ("estimate_minus_truth", "stated_error"))
        print(f"{method}: {len(miss)} of {len(own)} reliable, at a median of {own.cpu_seconds.median():.0f} s")
        print(f"  largest miss {miss.max():.3f} nats, and {(miss / stated).max():.1f} errors")
        print(f"  {(miss <= 2 * stated).sum()} within two errors; median stated error {stated.median():.3f}")
    times = table.pivot(index="model", columns="method", values="cpu_seconds_to_reliable").dropna()
    if "ais" in times:
        print(
            f"AIS takes at least {np.exp(np.log(times.ais / times.adaptive).mean()):.1f} times as long on {len(times)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="*", default=["adaptive", "ais"])
    parser.add_argument("--models", type=Path, default=RESULTS / "runs" / "calibration", help="where models are kept")
    parser.add_argument("--table", type=Path, default=RESULTS / "log_z_calibration.csv")
    parser.add_argument("--every", type=int, default=1, help="give plain AIS only one model in so many")
    arguments = parser.parse_args()
    arguments.models.mkdir(parents=True, exist_ok=True)
    records = pd.read_csv(arguments.table).to_dict("records") if arguments.table.exists() else []
    for method in arguments.methods:
        for number, design in enumerate(DESIGNS):
            done = {record["method"]: record for record in records if record["model"] == design.name}
            if method not in done and (method == "adaptive" or number % arguments.every == 0):
                model = known_model(design, arguments.folder, arguments.models)
                seconds = _PATIENCE * done["adaptive"]["cpu_seconds"] if done else effort.Effort.seconds
                records.append({"model": design.name, "method": method} | measured(number, model, method, seconds))
                pd.DataFrame(records).to_csv(arguments.table, index=False, float_format="%.4f")
    summarize(pd.DataFrame(records))


if __name__ == "__main__":
    main()
