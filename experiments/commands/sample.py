"""Drawing from any model."""

import numpy as np

import rbmjax
from experiments.outputs.console import say
from experiments.outputs.folder import Output
from experiments.runs.model_data import image_shape_of
from experiments.settings.base import AbsolutePath, CommandSettings, Count, Natural
from experiments.settings.configs import Json
from experiments.settings.objects import build_kernel
from rbmjax.generation import sample_blocks
from rbmjax.io.storage import atomic_write
from rbmjax.likelihood.ladder import bridged_ladder


class SampleSettings(CommandSettings):
    model: AbsolutePath
    sampler: Json
    chains: Count
    steps: Count
    seed: Natural


def main(values: Json) -> Json:
    settings = SampleSettings.parse(values)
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
