"""Drawing from any model."""

from pathlib import Path
from typing import Literal

import numpy as np

import rbmjax
from experiments.outputs.console import say
from experiments.outputs.folder import Output
from experiments.outputs.rows import write_blocks, write_samples_as_text
from experiments.outputs.runtime import announced_backend
from experiments.outputs.summary import log_z_keys, read_summary
from experiments.runs.model_data import AppliesModel, data_for, image_shape_of, names_data, own_training_rows
from experiments.settings.base import AISSettings, Backend
from experiments.settings.configs import Json
from experiments.settings.objects import build_kernel
from rbmjax._core.settings import Count
from rbmjax.generation import Sampling, begin_sampling
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.exact import is_enumerable
from rbmjax.likelihood.ladder import bridged_ladder
from rbmjax.model import in_table_units
from rbmjax.units.two_valued import TwoValued


class SampleSettings(AppliesModel):
    sampler: Json
    chains: Count
    steps: Count | None
    start: Literal["auto", "noise", "data", "equilibrium"]
    ais: AISSettings
    backend: Backend

    @property
    def names_sampler(self) -> bool:
        typed = (override.lstrip("+") for override in self.invocation.typed)
        return self.sampler["name"] != "gibbs" or any(override.startswith("sampler") for override in typed)


def main(values: Json) -> Json:
    settings = SampleSettings.parse(values)
    model = settings.load(settings.model)
    kernel, rows = _kernel(settings, model) if settings.names_sampler else None, _rows(settings, model)
    effort = Effort(settings.ais.chains, settings.ais.max_steps, settings.progress)
    units = model.rbm.visible_units
    shape = (settings.chains, units.columns(model.rbm.visible))
    text = [] if isinstance(units, TwoValued) else ["samples.fasta" if units.alphabet else "samples.csv"]
    output = Output("sample", settings)
    with output.claimed("samples.npy", "samples.png", *text) as folder:
        sampling = begin_sampling(
            model.rbm, kernel, shape[0], settings.steps, settings.start, rows, model.marginals, effort, settings.seed
        )
        write_blocks(folder / "samples.npy", (in_table_units(model.rbm, x) for x in sampling.blocks), settings.chains)
        for name in ("samples.png", *read_summary(folder).get("text_files", ())):
            (folder / Path(name).name).unlink(missing_ok=True)
        if text:
            write_samples_as_text(folder, units, np.load(folder / "samples.npy", mmap_mode="r"), model.columns)
        if image_shape := image_shape_of(model):
            from experiments.figures.images import samples_figure
            from experiments.figures.style import save

            shown = np.array(np.load(folder / "samples.npy", mmap_mode="r")[:100])
            save(
                samples_figure(model.rbm, shown, image_shape, _title(settings, sampling), None), folder / "samples.png"
            )
        say(f"Drew {shape[0]:,} rows of {shape[1]:,} columns: {sampling.kind}.")
        results: Json = {
            "shape": shape,
            "kind": sampling.kind,
            "reliable": None,
            "text_files": text,
            "backend": announced_backend(settings.backend),
        }
        if sampling.evaluation is None:
            say("`audit` with the same model tells whether the chains mix.")
            return output.finish(results)
        results |= log_z_keys(sampling.evaluation)
        if not results["reliable"]:
            say(f"Warning: these rows may not follow the model. {results['reason']}")
        return output.finish(results)


def _kernel(settings: SampleSettings, model: rbmjax.SavedModel) -> rbmjax.Kernel:
    kernel = build_kernel(settings.sampler)
    if not model.ladder or kernel.with_ladder(model.ladder) is kernel:
        return kernel
    ladder = bridged_ladder(model.rbm, model.ladder, settings.seed)
    say(f"Using the {len(model.ladder)} saved earlier models, and {len(ladder) - len(model.ladder)} between them.")
    return kernel.with_ladder(ladder)


def _rows(settings: SampleSettings, model: rbmjax.SavedModel) -> np.ndarray | None:
    """The training rows of the data that was typed, or else of the model's own run."""
    if settings.start == "data" or names_data(settings.invocation):
        settings, model = settings.opened()
        data = data_for(model, settings.model, settings.data, settings.invocation)
        return None if data is None else data.train
    return None if is_enumerable(model.rbm) else own_training_rows(model, settings.model)


def _title(settings: SampleSettings, sampling: Sampling) -> str:
    doubt = ", UNRELIABLE" if sampling.evaluation and not sampling.evaluation.reliable else ""
    return f"{settings.sampler['name'] if settings.names_sampler else 'Samples'}: {sampling.kind}{doubt}"
