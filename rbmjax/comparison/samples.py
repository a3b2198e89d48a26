"""Each entry's samples, and their quality beside real rows and independent columns."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from rbmjax.comparison.tables import BASELINE
from rbmjax.data.dataset import Dataset
from rbmjax.diagnostics.quality import Quality, Yardstick
from rbmjax.likelihood.draws import draw_blocks
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.kept import kept_or_estimated
from rbmjax.model import RBM

HELD_OUT = "held-out rows"


@dataclasses.dataclass(frozen=True)
class Drawn:
    """Rows from a model itself, whatever sampler trained it."""

    rows: np.ndarray
    reliable: bool


def drawn_from(rbm: RBM, data: Dataset | None, marginals: np.ndarray | None, count: int, effort: Effort) -> Drawn:
    estimate = kept_or_estimated(rbm, data.train if data else None, marginals, effort, seed=0, for_draws=True)
    return Drawn(np.concatenate(list(draw_blocks(estimate, count, seed=0))), estimate.evaluation.reliable)


def qualities(yardstick: Yardstick, drawn: Mapping[str, Drawn]) -> dict[str, Quality]:
    entries = {label: yardstick.of(own.rows) for label, own in drawn.items()}
    return {HELD_OUT: yardstick.of_held_out()} | entries | {BASELINE: yardstick.of(yardstick.independent_rows())}
