"""Sample the missing visible units given the rest: hidden pixels, or the empty cells of a table.

python -m experiments.inpaint model=results/records/mnist_500.npz mask=half
python -m experiments.inpaint model=results/runs/RUN mask=random rows=1000 sampler=pt
python -m experiments.inpaint model=results/runs/RUN data=file data.path=survey_with_gaps.csv
"""

from typing import Any

from experiments.cli.app import launch


def task(values: dict[str, Any]) -> dict[str, Any]:
    from experiments.applications.inpainting import InpaintSettings, inpaint_rows

    return inpaint_rows(InpaintSettings.parse(values))


def main() -> None:
    launch(task, "inpaint", __doc__)


if __name__ == "__main__":
    main()
