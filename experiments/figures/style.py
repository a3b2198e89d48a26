"""The look that all figures share."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from rbmjax.io.storage import atomic_write

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#777777"


def panels(rows: int, columns: int, width: float = 4.2, height: float = 3.2) -> tuple[Figure, np.ndarray]:
    """A figure and its axes in reading order. Sizes are inches per panel."""
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(alpha=0.25, linewidth=0.6)
        axis.set_axisbelow(True)
    return figure, axes


def literal(name: str) -> str:
    """A user's name for something, safe from matplotlib's reading of $...$ as a formula."""
    return name.replace("$", r"\$")


def save(figure: Figure, path: Path, dpi: int = 120) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Journals refuse the Type 3 fonts that matplotlib embeds by default.
    with atomic_write(path) as file, rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format=path.suffix[1:], dpi=dpi)
    return path
