"""Drawing from any model."""

from pathlib import Path
from typing import Literal

import numpy as np

import rbmjax
from experiments.outputs.console import say
from experiments.outputs.folder import Output
from experiments.outputs.rows import samples_file, write_blocks, write_samples_as_text
from experiments.outputs.runtime import announced_backend
from experiments.outputs.summary import log_z_keys, read_summary
from experiments.runs.model_data import AppliesModel, data_for, image_shape_of, names_data, own_data
from experiments.settings.base import AISSettings, Backend
from experiments.settings.configs import Json
from experiments.settings.data import pairs_of
from experiments.settings.objects import build_kernel
from rbmjax._core.settings import Count
from rbmjax.applications.inpainting import sample_given
from rbmjax.applications.tables import given_row
from rbmjax.data import Dataset
from rbmjax.diagnostics.quality import Yardstick
from rbmjax.errors import InputError
from rbmjax.generation import Sampling, begin_sampling
from rbmjax.likelihood.exact import is_enumerable
from rbmjax.likelihood.ladder import bridged_ladder
from rbmjax.model import in_table_units, schema_of
from rbmjax.schema.mixed import Mixed
from rbmjax.schema.schema import Schema

_FEW_ROWS = 10


class SampleSettings(AppliesModel):
    sampler: Json
    chains: Count
    given: str | Json | None
    checks: bool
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
    schema, given = schema_of(model.rbm), pairs_of("given", settings.given or {})
    if given and (settings.names_sampler or settings.steps or settings.start != "auto"):
        raise InputError("With given=, rows are drawn from the model itself. Leave sampler, steps and start out.")
    row, numbers = given_row(schema, given) if given else (None, {})
    kernel, data = _kernel(settings, model) if settings.names_sampler else None, _data(settings, model)
    if settings.checks:
        _require_checkable(settings, schema, data)
    effort = settings.ais.effort(settings.progress)
    shape, text = (settings.chains, schema.width), samples_file(schema)
    output = Output("sample", settings)
    with output.claimed("samples.npy", "samples.png", *text) as folder:
        if row is None:
            start = settings.steps, settings.start, data.train if data else None, model.marginals
            sampling = begin_sampling(model.rbm, kernel, shape[0], *start, effort, settings.seed)
        else:
            options = settings.model_dump(include={"seed", "progress"})
            drawn = sample_given(model.rbm, row, shape[0], marginals=model.marginals, **options)
            sampling = Sampling(iter([drawn]), f"the model's own draws, given {', '.join(given)}", None)
        write_blocks(folder / "samples.npy", (in_table_units(model.rbm, x) for x in sampling.blocks), settings.chains)
        for name in ("samples.png", *read_summary(folder).get("text_files", ())):
            (folder / Path(name).name).unlink(missing_ok=True)
        samples = np.load(folder / "samples.npy", mmap_mode="r")
        if text:
            write_samples_as_text(folder, schema, samples, settings.seed, numbers)
        say(f"Drew {shape[0]:,} rows of {shape[1]:,} columns: {sampling.kind}.")
        results: Json = {
            "shape": shape,
            "kind": sampling.kind,
            "reliable": None,
            "text_files": text,
            "backend": announced_backend(settings.backend),
        }
        if image_shape := image_shape_of(model):
            from experiments.figures.images import samples_figure
            from experiments.figures.style import save

            figure = samples_figure(model.rbm, np.array(samples[:100]), image_shape, _title(settings, sampling), None)
            save(figure, folder / "samples.png")
        elif data and settings.checks:
            results |= _checks(folder / "samples.png", data, samples)
        if sampling.evaluation is None:
            if not given:
                say("`audit` with the same model tells whether the chains mix.")
            return output.finish(results)
        results |= log_z_keys(sampling.evaluation)
        if not results["reliable"]:
            say(f"Warning: these rows may not follow the model. {results['reason']}")
        return output.finish(results)


def _require_checkable(settings: SampleSettings, schema: Schema, data: Dataset | None) -> None:
    if settings.given or not isinstance(schema.coding, Mixed):
        raise InputError("checks=true is for a mixed table, without given=. `report` checks other models' samples.")
    if data is None or data.test is data.train:
        raise InputError("checks=true needs the run's own file, or else data.path=TRAIN data.test_path=HELD_OUT.")
    if min(len(data.test), settings.chains) < _FEW_ROWS:
        raise InputError(f"checks=true needs at least {_FEW_ROWS} held-out rows, and as many chains.")


def _checks(path: Path, data: Dataset, samples: np.ndarray) -> Json:
    """Synthetic rows against the training and the held-out rows."""
    from experiments.figures.style import save
    from experiments.figures.synthetic import synthetic_rows_figure

    yardstick = Yardstick.on(data, "test", len(samples))
    save(synthetic_rows_figure(data, "test", samples, yardstick), path)
    ours, theirs = yardstick.of(samples), yardstick.of_held_out()
    say(
        f"They differ from their nearest training row in {ours.nearest_distance:.2f} columns on average, and held-out "
        f"rows in {theirs.nearest_distance:.2f}. That is no guarantee of privacy. {path.name} has more checks."
    )
    return {"quality": {"samples": vars(ours), "held_out": vars(theirs)}}


def _kernel(settings: SampleSettings, model: rbmjax.SavedModel) -> rbmjax.Kernel:
    kernel = build_kernel(settings.sampler)
    if not model.ladder or kernel.with_ladder(model.ladder) is kernel:
        return kernel
    ladder = bridged_ladder(model.rbm, model.ladder, settings.seed)
    say(f"Using the {len(model.ladder)} saved earlier models, and {len(ladder) - len(model.ladder)} between them.")
    return kernel.with_ladder(ladder)


def _data(settings: SampleSettings, model: rbmjax.SavedModel) -> Dataset | None:
    """That which was typed, or else that of the model's own run."""
    if settings.start == "data" or names_data(settings.invocation):
        settings, model = settings.opened()
        return data_for(model, settings.model, settings.data, settings.invocation)
    needs_guides = not (is_enumerable(model.rbm) or model.rbm.kept_log_z or settings.given)
    return own_data(model, settings.model) if needs_guides or settings.checks else None


def _title(settings: SampleSettings, sampling: Sampling) -> str:
    doubt = ", UNRELIABLE" if sampling.evaluation and not sampling.evaluation.reliable else ""
    return f"{settings.sampler['name'] if settings.names_sampler else 'Samples'}: {sampling.kind}{doubt}"
