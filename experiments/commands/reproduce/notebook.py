"""The NumPy tutorial on CD-k for MNIST."""

import jax
import numpy as np

import rbmjax
from experiments.commands.reproduce.page import Page
from experiments.commands.reproduce.runner import UNSCORED, Runner, Trained
from experiments.figures.reproduction import digits_figure, weight_maps_figure
from experiments.settings.configs import Json
from rbmjax._core.settings import Count, Section

_WEIGHT_MAPS = 10


class Design(Section):
    seeds: Count
    picture_every: Count
    source_range: tuple[float, float]
    protocol: Json


def build(design: Design, runner: Runner, page: Page) -> None:
    # The notebook draws when its counter from 0 is a multiple, after that turn's update.
    pictured = list(range(1, int(design.protocol["updates"]) + 1, design.picture_every))
    keys = design.protocol | UNSCORED | {"snapshots": pictured, "eval.every": design.protocol["updates"]}
    runs = runner.train({"notebook": (keys, design.seeds)})["notebook"]
    run = runs[0].plan.settings.spec
    page.title(
        "The notebook, reproduced",
        f"A NumPy tutorial on CD-k. Data: {runs[0].summary['data']}. {run.hidden} hidden units, CD-{run.k} with a "
        f"sampled h in the negative phase, batches of {run.batch} drawn with replacement, SGD at {run.lr:g}, "
        f"{run.updates:,} updates, and visible biases at the logits of the pixels' means.",
    )
    page.section("Its pictures")
    page.figure(
        "negative_samples",
        digits_figure({f"update {update:,}": _negative_picture(runs[0], update) for update in pictured}, 1.8),
        "The probability of each pixel given the last h of a negative chain, as training goes on (seed 0).",
    )
    page.figure(
        "weight_maps",
        weight_maps_figure(np.asarray(runs[0].model().W), _WEIGHT_MAPS),
        "The weights of the first hidden units (seed 0). The scale reaches the largest weight of any unit.",
    )

    weights = {f"seed {seed}": np.asarray(run.model().W) for seed, run in enumerate(runs)}
    ranges = {"the notebook": design.source_range} | {name: (w.min(), w.max()) for name, w in weights.items()}
    page.section("The range of W")
    page.table(["model", "least", "greatest"], [[name, f"{x[0]:.2f}", f"{x[1]:.2f}"] for name, x in ranges.items()])
    page.numbers(
        "weight_range", [{"model": name, "least": float(x[0]), "greatest": float(x[1])} for name, x in ranges.items()]
    )
    page.differences(
        "Each picture comes from a fresh negative chain on the model of that update, not from the update's own chain.",
        "Arithmetic is float32, where the notebook's is float64. It sets no seed, so its own draws cannot be repeated.",
        "Pictures are dark on white, and weights are on a blue-to-red scale that colour-blind readers can read.",
    )


def _negative_picture(run: Trained, update: int) -> np.ndarray:
    rbm, rows = run.model(update), run.plan.data.train
    start = rows[np.random.default_rng(update).integers(len(rows), size=1)].astype(np.float32)
    return np.asarray(_last_means(jax.random.key(update), run.plan.training.trainer.sampler, rbm, start))


@jax.jit
def _last_means(key: jax.Array, sampler: rbmjax.SampledContrastive, rbm: rbmjax.RBM, start: jax.Array) -> jax.Array:
    return rbm.visible_given(sampler.last_pair(key, rbm, start)[1])
