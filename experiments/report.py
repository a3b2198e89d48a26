"""Build tables, figures and report.html from any folder of runs. Nothing is trained.

python -m experiments.report runs=results/runs
python -m experiments.report runs=my_sweep out=my_report
"""

from typing import Any

from experiments.cli.app import launch


def task(values: dict[str, Any]) -> dict[str, Any]:
    from experiments.reporting.command import ReportSettings, report_runs

    return report_runs(ReportSettings.parse(values))


def main() -> None:
    launch(task, "report", __doc__)


if __name__ == "__main__":
    main()
