"""Rebuild a published study from its stated protocol, as a page of figures and tables.

python -m experiments.reproduce study=report quick=true
python -m experiments.reproduce study=report study.reading.pixels=means
python -m experiments.reproduce study=notebook
python -m experiments.reproduce study=centering
"""

from typing import Any

from experiments.cli.app import launch


def task(values: dict[str, Any]) -> dict[str, Any]:
    from experiments.reproduction.command import ReproduceSettings, reproduce

    return reproduce(ReproduceSettings.parse(values))


def main() -> None:
    launch(task, "reproduce", __doc__)


if __name__ == "__main__":
    main()
