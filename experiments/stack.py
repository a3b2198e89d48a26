"""Train a deep belief network layer by layer, or apply a saved one to other data.

python -m experiments.stack 'layers=[500,500]' out=dbn
python -m experiments.stack 'layers=[64,16]' sampler=pt data=file data.path=answers.csv data.label_column=group
python -m experiments.stack model=dbn data=file data.path=more_digits.npy
"""

from typing import Any

from experiments.cli.app import launch


def task(values: dict[str, Any]) -> dict[str, Any]:
    from experiments.applications.stacking import StackSettings, build_stack

    return build_stack(StackSettings.parse(values))


def main() -> None:
    launch(task, "stack", __doc__)


if __name__ == "__main__":
    main()
