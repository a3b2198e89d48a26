"""Two tables of Melchior, Fischer and Wiskott (JMLR 2016), on centered and plain training."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field

from experiments.commands.reproduce.page import Page
from experiments.commands.reproduce.runner import Runner, likelihood_curves
from experiments.figures.reproduction import Curves, draw_curves
from experiments.figures.style import COLOURS, titled_panels
from experiments.settings.configs import Json
from rbmjax._core.settings import Count, Section

_VARIANTS = {"centered": True, "plain": False}
_PUBLISHED_SEEDS = 25


class Table(Section):
    title: str
    seeds: Annotated[Count, Field(ge=2)]
    points: Count
    summed: bool
    protocol: Json
    samplers: dict[str, Json]
    published: dict[str, dict[str, tuple[float, float, float]]]

    @property
    def every(self) -> int:
        return -(-int(self.protocol["updates"]) // self.points)


class Design(Section):
    protocol: Json
    tables: dict[str, Table]


def build(design: Design, runner: Runner, page: Page) -> None:
    jobs = {
        (name, label, variant): (
            design.protocol | table.protocol | keys | {"centering": centering, "eval.every": table.every},
            table.seeds,
        )
        for name, table in design.tables.items()
        for label, keys in table.samplers.items()
        for variant, centering in _VARIANTS.items()
    }
    runs = runner.train(jobs)
    page.title(
        "Centering, reproduced",
        'Melchior, Fischer and Wiskott, "How to Center Deep Boltzmann Machines" (JMLR 2016). As there, a cell is the '
        "maximum of the mean curve ± the standard deviation over seeds at that point, with the final mean in brackets. "
        "Every log-likelihood is exact. The distance is ours minus theirs, in their standard deviations.",
    )
    for name, table in design.tables.items():
        first = runs[name, next(iter(table.samplers)), "plain"][0].plan
        rows, run = len(first.data.test) if table.summed else 1, first.settings.spec
        curves: dict[str, dict] = {variant: {} for variant in _VARIANTS}
        for label in table.samplers:
            for variant, own in curves.items():
                updates, scores = likelihood_curves(runs[name, label, variant])
                own[label] = updates, rows * scores
        quantity = (
            f"log-likelihood (nats, summed over {rows} rows)" if table.summed else "test log-likelihood (nats per row)"
        )
        records = [
            _cell(label, variant, curves[variant][label], table.published[label][variant])
            for label in table.samplers
            for variant in _VARIANTS
        ]
        page.section(
            table.title,
            f"SGD at {run.lr:g}, {run.updates:,} updates of {run.batch} rows, {table.seeds} seeds. Cells give the "
            f"{quantity}.",
        )
        page.table(["sampler", "variant", "ours", "published", "distance", "within two"], list(map(_text, records)))
        page.numbers(name, records)
        page.figure(
            name,
            _figure(table, curves, quantity),
            "Means over seeds, with bands of one standard deviation. Dashed lines are the published maxima.",
        )
    page.differences(
        *(
            f"{table.title.split(':')[0]} has {table.seeds} seeds (the paper: {_PUBLISHED_SEEDS}), and a point every "
            f"{table.every:,} updates. A maximum between two points is missed."
            for table in design.tables.values()
        ),
        "We did not find the number of chains in the paper. Ours equals the batch, on every rung for PT.",
        "Centering uses the data's means, and a running mean of p(h | v) at rate 0.01 that starts from 0.5.",
        "The initial biases are those of the uncentered model. With weights near 0.01 the two barely differ.",
    )


def _cell(label: str, variant: str, curve: tuple[np.ndarray, np.ndarray], published: tuple) -> Json:
    updates, scores = curve
    peak = int(scores.mean(0).argmax())
    ours = scores[:, peak].mean(), scores[:, peak].std(ddof=1), scores[:, -1].mean()
    distance = float(ours[0] - published[0]) / published[1]
    names = ("maximum", "sd", "final")
    return (
        {"sampler": label, "variant": variant, "seeds": len(scores), "peak_update": int(updates[peak])}
        | {name: float(value) for name, value in zip(names, ours, strict=True)}
        | {f"published_{name}": value for name, value in zip(names, published, strict=True)}
        | {"distance": distance, "within_two": abs(distance) <= 2}
    )


def _text(cell: Json) -> list[str]:
    ours, theirs = (
        f"{cell[f'{who}maximum']:.2f} ± {cell[f'{who}sd']:.2f} ({cell[f'{who}final']:.1f})"
        for who in ("", "published_")
    )
    distance = [f"{cell['distance']:+.1f}", "yes" if cell["within_two"] else "no"]
    return [cell["sampler"], cell["variant"], ours, theirs, *distance]


def _figure(table: Table, curves: Mapping[str, Curves], quantity: str) -> Figure:
    figure, axes = titled_panels(curves, 2, 4.6, 3.8)
    axes[1].sharey(axes[0])
    colours = {label: COLOURS[keys["sampler"]] for label, keys in table.samplers.items()}
    for axis, (variant, own) in zip(axes, curves.items(), strict=True):
        draw_curves(axis, own, quantity, colours)
        for label, colour in colours.items():
            axis.axhline(table.published[label][variant][0], color=colour, linestyle="--", linewidth=1)
    axes[0].legend(frameon=False, fontsize=9)
    return figure
