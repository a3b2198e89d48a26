"""Hidden units as sequence logos, and contact maps."""

import numpy as np
from matplotlib.figure import Figure

from experiments.figures.style import BLUE, GREY, VERMILION, literal, panels
from rbmjax import RBM
from rbmjax.applications.couplings import RankedPairs
from rbmjax.model import in_zero_sum_gauge
from rbmjax.schema.alphabets import kind_of
from rbmjax.units.categorical import Categorical

_LOGOS, _WIDEST_LOGO = 6, 120
# Smaller letters could not be seen, and each takes milliseconds to draw.
_SMALLEST_LETTER, _MOST_LETTERS = 0.04, 250
_SCHEMES = {"protein": "chemistry", "dna": "classic", "rna": "classic"}
_MAX_NAMED_COLUMNS = 40


def logos_figure(rbm: RBM, units: Categorical, rows: np.ndarray) -> Figure:
    """The hidden units whose field varies most over `rows`. A letter's height is its weight."""
    import logomaker
    import pandas as pd

    weights = np.asarray(in_zero_sum_gauge(rbm).W).reshape(len(units.sizes), -1, rbm.hidden)
    strongest = np.argsort(-np.asarray(rbm.hidden_field(units.states(rows[:2000]))).std(0))[:_LOGOS]
    width = min(len(weights), _WIDEST_LOGO)
    title = f"Weights of the {len(strongest)} strongest hidden units, in the zero-sum gauge"
    figure, axes = panels(len(strongest), 1, max(6, 1.5 + 0.17 * width), 1.5, title)
    scheme = _SCHEMES.get(kind_of(units.alphabet) or "", "gray")
    colours = logomaker.src.colors.get_color_dict(scheme, [letter for letter in units.alphabet if letter != "-"])
    for axis, unit in zip(axes, strongest, strict=True):
        own = weights[..., unit]
        first = int(np.convolve((own**2).sum(1), np.ones(width), "valid").argmax())
        own = own[first : first + width]
        least = max(_SMALLEST_LETTER * np.abs(own).max(), np.sort(np.abs(own).ravel())[::-1][:_MOST_LETTERS][-1])
        table = pd.DataFrame(own * (np.abs(own) >= least), np.arange(width) + first + 1, list(units.alphabet))
        if np.any(own):
            logomaker.Logo(table, colours | {"-": GREY}, ax=axis, flip_below=False, vpad=0.05)
        axis.set(ylabel=f"unit {unit + 1}")
        axis.locator_params(axis="x", integer=True)
    axes[-1].set(xlabel="site")
    return figure


def contact_figure(
    scores: np.ndarray, pairs: RankedPairs, contacts: np.ndarray | None, top: int, columns: tuple[str, ...] | None
) -> Figure:
    """The scores; the `top` pairs, over the true contacts if those are known; and then the precision."""
    sites = len(scores)
    figure, axes = panels(1, 2 if contacts is None else 3, 4.6, 4.5)
    extent = (0.5, sites + 0.5, sites + 0.5, 0.5)
    largest = max(float(scores[pairs.first[0], pairs.second[0]]), 1e-12)
    image = axes[0].imshow(scores, cmap="Greys", vmin=0, vmax=largest, extent=extent)
    figure.colorbar(image, shrink=0.7, label="score", extend="both")
    axes[0].set_title("Coupling scores")

    first, second = pairs.first[:top], pairs.second[:top]
    groups: list[tuple] = [(np.ones(len(first), bool), BLUE, "o", None)]
    if contacts is not None:
        axes[1].imshow(contacts, cmap="Greys", vmin=0, vmax=5, extent=extent)
        hits = contacts[first, second]
        groups = [(hits, BLUE, "o", "a contact"), (~hits, VERMILION, "x", "no contact")]
        precision = pairs.precision(contacts)
        shown = np.arange(1, min(len(precision), max(4 * sites, top)) + 1)
        axes[2].plot(shown, precision[: len(shown)], color=BLUE, label="the model")
        axes[2].axhline(precision[-1], color=GREY, linestyle=":", label="chance")
        axes[2].set(xlabel="top pairs", ylabel="share that are contacts", ylim=(0, 1.02), title="Precision")
        axes[2].legend(frameon=False)
    for chosen, colour, marker, label in groups:
        x, y = np.append(first[chosen], second[chosen]) + 1, np.append(second[chosen], first[chosen]) + 1
        axes[1].scatter(x, y, np.clip(30_000 / sites**2, 2, 40), colour, marker=marker, label=label)
    axes[1].set_title(f"The top {len(first)} pairs" + ", and contacts in grey" * (contacts is not None))
    if contacts is not None:
        axes[1].legend(frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.14))
    for axis in axes[:2]:
        axis.set(xlim=extent[:2], ylim=extent[2:], aspect="equal", xlabel="site", ylabel="site")
        axis.grid(False)
        axis.locator_params(integer=True)
        if columns and sites <= _MAX_NAMED_COLUMNS:
            names = [literal(name[:20]) for name in columns]
            axis.set_xticks(range(1, sites + 1), names, rotation=90, fontsize=6)
            axis.set_yticks(range(1, sites + 1), names, fontsize=6)
            axis.set(xlabel="", ylabel="")
    return figure
