"""Write results/verdict_errors.csv: how often `compare` errs on simulated scores. It takes a few minutes."""

import itertools
from pathlib import Path

import joblib
import numpy as np

from experiments.outputs.csv_files import write_csv
from rbmjax.comparison.simulation import study_of

STUDIES = 1000
COLLAPSE = -1000.0


def simulated(entries: int, spreads: str, truth: str, collapses: str, seeds: str) -> dict:
    """Entry 0 is the best, or as good as any. Where there is a tie, every winner is false."""
    generator = np.random.default_rng([entries, *"".join([spreads, truth, collapses, seeds]).encode()])
    rivals = np.arange(entries) > 0
    chance = {"none": 0, "a third": 1 / 3}.get(collapses, 0.1)
    chances = chance * (rivals | (collapses != "rivals"))
    rows = []
    for _ in range(STUDIES):
        deviations = np.ones(entries) if spreads == "equal" else 4 ** generator.uniform(-1, 1, entries)
        # A lead is measured in the larger standard deviation of the pair.
        lags = {"all tied": 0, "two tied": 10 * (np.arange(entries) > 1), "lead of 3 sd": 3 * rivals}[truth]
        means = -np.asarray(lags) * np.maximum(deviations, deviations[0])
        shape = entries, 20 if seeds == "auto" else int(seeds)
        scores = means[:, None] + deviations[:, None] * generator.normal(size=shape)
        ranking = study_of(np.where(generator.random(shape) < chances[:, None], COLLAPSE, scores), seeds == "auto")
        is_right = ranking.winner == "0" and truth == "lead of 3 sd"
        runs = sum(len(standing.scores) for standing in ranking.standings)
        rows.append(
            [bool(ranking.winner) and not is_right, "0" not in ranking.contender_labels, is_right, runs / entries]
        )
    names = "false_winner", "best_missing", "true_winner", "mean_seeds"
    case = {"entries": entries, "spreads": spreads, "truth": truth, "collapses": collapses, "seeds": seeds}
    return case | dict(zip(names, np.mean(rows, 0).round(3).tolist(), strict=True))


if __name__ == "__main__":
    truths, seeds = ("all tied", "two tied", "lead of 3 sd"), ("5", "auto")
    cases = [
        *itertools.product((2, 5, 11, 15), ("equal", "unequal"), truths, ("none",), seeds),
        *itertools.product((2, 11), ("equal",), ("all tied", "lead of 3 sd"), ("all", "rivals"), seeds),
        *itertools.product((2, 11), ("equal", "unequal"), ("all tied", "two tied"), ("all", "a third"), seeds),
    ]
    needless = [case for case in cases if case[2:4] == ("all tied", "rivals") or (case[0], case[2]) == (2, "two tied")]
    cases = [case for case in dict.fromkeys(cases) if case not in needless]
    records = joblib.Parallel(-1)(joblib.delayed(simulated)(*case) for case in cases)
    write_csv(Path("results", "verdict_errors.csv"), records)
