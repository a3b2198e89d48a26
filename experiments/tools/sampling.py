"""Drawing from any model."""

import math
from typing import Any

import numpy as np

import rbmjax
from experiments.console import say
from experiments.output import Output
from experiments.runtime import enable_compilation_cache
from experiments.settings.base import AbsolutePath, CommandSettings, Count, Natural
from experiments.settings.objects import build_kernel
from rbmjax.generation import sample_blocks
from rbmjax.likelihood.ladder import bridged_ladder
from rbmjax.storage import atomic_write


class SampleSettings(CommandSettings):
    model: AbsolutePath
    sampler: dict[str, Any]
    chains: Count
    steps: Count
    seed: Natural


def sample_model(settings: SampleSettings) -> dict[str, Any]:
    enable_compilation_cache()
    kernel, model = build_kernel(settings.sampler), rbmjax.load_model(settings.model)
    if model.ladder and kernel.with_ladder(model.ladder) is not kernel:
        ladder = bridged_ladder(model.rbm, model.ladder, settings.seed)
        say(f"Using the {len(model.ladder)} saved earlier models, and {len(ladder) - len(model.ladder)} between them.")
        kernel = kernel.with_ladder(ladder)
    shape = (settings.chains, model.rbm.visible)
    output = Output("sample", settings)
    with output.claimed("samples.npy", "samples.png") as folder:
        with atomic_write(folder / "samples.npy") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
            for block in sample_blocks(
                model.rbm, kernel, settings.chains, settings.steps, model.marginals, settings.seed, settings.progress
            ):
                file.write(block.tobytes())
        (folder / "samples.png").unlink(missing_ok=True)
        if image_shape := image_shape_of(model):
            from experiments.figures.images import samples_figure
            from experiments.figures.style import save

            rows = np.array(np.load(folder / "samples.npy", mmap_mode="r")[:100])
            title = f"{settings.sampler['name']}: {settings.steps:,} steps from uniform noise"
            save(samples_figure(model.rbm, rows, image_shape, title, None), folder / "samples.png")
        say(f"Drew {shape[0]:,} rows of {shape[1]:,} units. `audit` with the same model tells whether the chains mix.")
        return output.finish({"shape": shape})


def image_shape_of(model: rbmjax.SavedModel) -> tuple[int, int] | None:
    """A model from elsewhere says nothing of its data. A large, square number of units is probably an image."""
    side = math.isqrt(model.rbm.visible)
    is_guessable = model.marginals is None and side >= 8 and side**2 == model.rbm.visible
    return model.image_shape or ((side, side) if is_guessable else None)
