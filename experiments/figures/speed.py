"""The benchmark's figure."""

from matplotlib.figure import Figure

from experiments.figures.style import BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, panels
from experiments.settings.configs import Json

_COLOURS = {"rbmjax": BLUE, "matmuls": GREY, "sklearn": ORANGE, "rbms": GREEN, "learnergy": PURPLE}
_NAMES = {"matmuls": "dense matmuls alone", "sklearn": "scikit-learn"}


def speed_figure(heats: list[list[Json]]) -> Figure:
    sizes, ks = (list(dict.fromkeys(heat[0][key] for heat in heats)) for key in ("hidden", "k"))
    figure, axes = panels(len(ks), len(sizes), 4.3, 2.4)
    for heat in heats:
        axis = axes[ks.index(heat[0]["k"]) * len(sizes) + sizes.index(heat[0]["hidden"])]
        labels = []
        for place, result in enumerate(heat):
            is_default = result["optimizer"] == "adam"
            labels.append(
                "rbmjax, Adam + centering" if is_default else _NAMES.get(result["library"], result["library"])
            )
            if result["status"] != "measured":
                axis.text(0, place, f" {result['status'][:20]}", va="center", fontsize=8, color=GREY)
                continue
            low, time, high = (result[key] / 1000 for key in ("low", "microseconds", "high"))
            colour = SKY if is_default else _COLOURS[result["library"]]
            axis.barh(place, time, color=colour, xerr=[[time - low], [high - time]])
            axis.text(high, place, f" {time:.2f}", va="center", fontsize=8)
        axis.set_yticks(range(len(heat)), labels, fontsize=8)
        axis.set(xlabel="ms per update", ylim=(len(heat) - 0.4, -0.6))
        axis.set_title(f"{heat[0]['hidden']} hidden units, k = {heat[0]['k']}")
        axis.margins(x=0.17)
        axis.grid(False, axis="y")
    return figure
