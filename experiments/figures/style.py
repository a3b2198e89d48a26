"""The look that all figures share."""

import zlib
from collections.abc import Collection
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from rbmjax.io.storage import atomic_write

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#777777"
# Each sampler's, in every figure. Those colours, then Paul Tol's muted set. In grey, the markers tell them apart.
_LOOKS = {
    "cd": (ORANGE, "s"),
    "pcd": (BLUE, "o"),
    "fpcd": (SKY, "D"),
    "pt": (VERMILION, "^"),
    "hmc": (GREEN, "P"),
    "hmc_leapfrog": (PURPLE, "X"),
    "gibbs": ("#999933", "p"),
    "exact": ("#000000", "d"),
    "flip": ("#332288", "v"),
    "ptt": ("#882255", "<"),
    "pt_adaptive": ("#777777", ">"),
    "jump": ("#AA4499", "*"),
    "ucd": ("#8C510A", "x"),
    "langevin": ("#117733", "+"),
    "ptt_reservoir": ("#44AA99", "1"),
}
_SPARE_LOOKS = (("#CC6677", "2"), ("#B8A030", "3"), ("#6699CC", "4"), ("#661100", "h"), ("#225555", "8"))
COLOURS = {name: colour for name, (colour, _) in _LOOKS.items()}


def panels(
    rows: int, columns: int, width: float = 4.2, height: float = 3.2, title: str = ""
) -> tuple[Figure, np.ndarray]:
    """A figure and its axes in reading order. Sizes are inches per panel."""
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    if title:
        figure.suptitle(literal(title), fontsize=11)
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(alpha=0.25, linewidth=0.6)
        axis.set_axisbelow(True)
    return figure, axes


def titled_panels(
    names: Collection[str], across: int, width: float, height: float, title: str = ""
) -> tuple[Figure, np.ndarray]:
    """A panel under each name, with at most `across` in a row."""
    figure, axes = panels(-(-len(names) // across), min(across, len(names)), width, height, title)
    for axis, name in zip(axes, names, strict=False):
        axis.set_title(literal(name), fontsize=6 * width)  # `save` keeps it to 10.
    for axis in axes[len(names) :]:
        axis.remove()
    return figure, axes[: len(names)]


def literal(name: str) -> str:
    """A user's name for something, safe from matplotlib's reading of $...$ as a formula."""
    return name.replace("$", r"\$")


def save(figure: Figure, path: Path, dpi: int = 120) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    for axis in figure.axes:
        axis.title.set_fontsize(min(axis.title.get_fontproperties().get_size(), 10))
    # Journals refuse the Type 3 fonts that matplotlib embeds by default.
    with atomic_write(path) as file, rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format=path.suffix[1:], dpi=dpi)
    return path


def colour_and_marker(sampler: str) -> tuple[str, str]:
    return _LOOKS.get(sampler) or _SPARE_LOOKS[zlib.crc32(sampler.encode()) % len(_SPARE_LOOKS)]
