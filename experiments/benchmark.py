"""Time training beside scikit-learn, rbms and learnergy. Run it on an otherwise idle machine.

python -m experiments.benchmark
python -m experiments.benchmark 'suites=[peers]' 'hidden=[64]' 'k=[1]'
"""

from typing import Any

from experiments.cli.app import launch


def task(values: dict[str, Any]) -> dict[str, Any]:
    from experiments.speed.command import BenchmarkSettings, run_benchmark

    return run_benchmark(BenchmarkSettings.parse(values))


def main() -> None:
    launch(task, "benchmark", __doc__)


if __name__ == "__main__":
    main()
