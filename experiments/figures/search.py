"""The figure of a search."""

from matplotlib.figure import Figure

from experiments.figures.style import BLUE, GREY, VERMILION, panels
from rbmjax.comparison.searching.journal import Journal
from rbmjax.comparison.searching.space import Settings, sampler_name

_WORDS = {
    "hidden": "{} hidden",
    "init_weights": "{} start",
    "l1_squared": "penalty {:.3g}",
    "lr": "lr {:.3g}",
    "sampler": "{}",
    "k": "k {}",
    "updates": "{:,} updates",
}


def label_of(settings: Settings) -> str:
    values = settings | ({"sampler": sampler_name(settings["sampler"])} if "sampler" in settings else {})
    return ", ".join(words.format(values[key]) for key, words in _WORDS.items() if key in values)


def candidates_figure(journal: Journal, title: str) -> Figure:
    """A line for each candidate, in the order in which they were tried."""
    candidates = journal.candidates
    figure, (axis,) = panels(1, 1, 11, 1.3 + 0.27 * max(len(candidates), 3), title)
    for place, candidate in enumerate(candidates):
        score, is_leader = candidate.valid_log_likelihood, candidate == journal.leader
        colour = VERMILION if is_leader else BLUE if candidate.reliable else GREY
        if score is not None:
            marker = "D" if is_leader else "o" if candidate.reliable else "x"
            axis.errorbar(score, place, xerr=candidate.log_z_error, fmt=marker, color=colour, markersize=5)
        note = "  chosen" if is_leader else "" if candidate.reliable else "  unreliable"
        text = candidate.status if score is None else f"{score:.3f}{note}"
        axis.text(1.01, place, text, transform=axis.get_yaxis_transform(), va="center", fontsize=8, color=colour)
    if not candidates:
        axis.text(0.5, 0.5, "The budget left no time for any.", transform=axis.transAxes, ha="center", color=GREY)
        axis.set_xticks([])
    axis.set_yticks(range(len(candidates)), [label_of(candidate.settings) for candidate in candidates], fontsize=8)
    axis.set(xlabel="validation log-likelihood (nats per row)", ylim=(max(len(candidates), 1) - 0.5, -0.5))
    axis.locator_params(axis="x", nbins=6)
    axis.xaxis.get_major_formatter().set_useOffset(False)
    return figure
