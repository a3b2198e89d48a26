"""Score any model: log Z, the test log-likelihood, and whether to trust them.

python -m experiments.evaluate model=results/runs/RUN
python -m experiments.evaluate model=theirs.npz data=file data.path=test.csv
python -m experiments.evaluate model=theirs.npz data=none method=ais ais.max_steps=256000
"""

from typing import Any

from experiments.cli.app import launch


def task(values: dict[str, Any]) -> dict[str, Any]:
    from experiments.tools.evaluation import EvaluateSettings, evaluate_model

    return evaluate_model(EvaluateSettings.parse(values))


def main() -> None:
    launch(task, "evaluate", __doc__)


if __name__ == "__main__":
    main()
