"""The search behind the defaults in conf/sampler/: `python scripts/tune_defaults.py`.

Each candidate trains 16 hidden units on 54,000 MNIST digits with the default optimizer, and is scored exactly on
the other 6,000. The test digits are not read. Rows already in the table are skipped.
"""

import csv
from collections.abc import Iterator
from pathlib import Path

import rbmjax
from rbmjax import Contrastive, FastWeights, Fresh, LeapfrogHMC, Persistent, Tempering, WallCrossingHMC

TABLE = Path(__file__).parents[1] / "results" / "tuning.csv"
FIELDS = ("sampler", "settings", "seed", "sweeps_per_update", "valid_log_likelihood")
SEEDS = (0, 1)


def candidates() -> Iterator[tuple[str, str, rbmjax.Sampler]]:
    for k in (1, 5):
        yield "cd", f"k={k}", Contrastive(k=k)
    for k, chains in ((1, 25), (1, 100), (1, 200), (5, 100)):
        yield "pcd", f"k={k} chains={chains}", Persistent(k=k, chains=chains)
    for rate in (0.001, 0.003, 0.01, 0.03, 0.1):
        yield "fpcd", f"rate={rate}", FastWeights(rate=rate)
    for rungs, chains, beta_min in (
        (10, 20, 0.0),
        (10, 20, 0.5),
        (5, 40, 0.0),
        (5, 40, 0.7),
        (10, 50, 0.0),
        (10, 50, 0.5),
    ):
        kernel = Tempering(rungs=rungs, beta_min=beta_min)
        yield "pt", f"rungs={rungs} chains={chains} beta_min={beta_min}", Persistent(kernel, chains=chains)
    for chains in (25, 50, 100):
        yield "hmc", f"chains={chains}", Persistent(WallCrossingHMC(), chains=chains)
    for steps, softness, target in (
        (5, 0.5, 0.5),
        (5, 0.15, 0.5),
        (5, 1.5, 0.5),
        (2, 0.5, 0.5),
        (2, 1.5, 0.5),
        (2, 1.5, 0.25),
        (2, 5.0, 0.25),
    ):
        leapfrog = LeapfrogHMC(leapfrog_steps=steps, softness=softness, target_acceptance=target)
        yield (
            "hmc_leapfrog",
            f"leapfrog_steps={steps} softness={softness} target_acceptance={target}",
            Persistent(leapfrog),
        )
    for k, chains in ((10, 50), (25, 20), (25, 50), (50, 20)):
        yield "gibbs", f"k={k} chains={chains}", Fresh(k=k, chains=chains)


def main() -> None:
    data = rbmjax.data.mnist().with_validation(0.1)
    if not TABLE.exists():
        TABLE.write_text(",".join(FIELDS) + "\n")
    done = {tuple(row[:3]) for row in csv.reader(TABLE.read_text().splitlines())}
    for seed in SEEDS:
        for name, settings, sampler in candidates():
            if (name, settings, str(seed)) not in done:
                rbm = rbmjax.train(
                    data.train, 16, sampler=sampler, optimizer="adam", l1_squared=0, step_limit=0, seed=seed
                )
                score = rbmjax.evaluate(rbm, data.valid).log_likelihood
                with TABLE.open("a") as table:
                    print(name, settings, seed, f"{sampler.sweeps(rbm, 100):g}", f"{score:.2f}", sep=",", file=table)


if __name__ == "__main__":
    main()
