"""Draw rows from any model with any Markov kernel, into samples.npy.

python -m experiments.sample model=results/runs/RUN
python -m experiments.sample model=theirs.npz sampler=pt chains=10000 steps=2000
"""

from typing import Any

from experiments.cli.app import launch


def task(values: dict[str, Any]) -> dict[str, Any]:
    from experiments.tools.sampling import SampleSettings, sample_model

    return sample_model(SampleSettings.parse(values))


def main() -> None:
    launch(task, "sample", __doc__)


if __name__ == "__main__":
    main()
