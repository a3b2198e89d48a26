"""The `inpaint` command: masked rows whose truth is known, or a table with empty cells."""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

import rbmjax
from experiments.commands.inpaint.masks import hidden_cells
from experiments.figures.applications import inpainting_figure
from experiments.figures.style import save
from experiments.outputs.console import print_table, say
from experiments.outputs.csv_files import write_rows
from experiments.outputs.folder import Output
from experiments.outputs.rows import write_fasta
from experiments.outputs.tracking import track_results
from experiments.runs.model_data import (
    data_for,
    data_section,
    image_shape_of,
    is_own_file,
    read_options,
    unmodelled_columns,
)
from experiments.settings.base import AbsolutePath, Count, Natural, Positive
from experiments.settings.configs import Json
from experiments.settings.data import DataSection
from experiments.settings.keys import with_keys
from experiments.settings.model_file import ReadsModel
from experiments.settings.objects import build_kernel
from experiments.settings.run import WandbSettings
from rbmjax.applications.inpainting import Inpainting, best_guess, fill_error
from rbmjax.data.gaps import GappyTable, read_gappy_table
from rbmjax.errors import InputError
from rbmjax.io.storage import write_arrays
from rbmjax.model import rows_for
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical

_FILES = ("inpainted.npz", "filled.csv", "filled.fasta", "probabilities.csv", "figures/inpainting.png")


class InpaintSettings(ReadsModel):
    model: AbsolutePath
    sampler: Json
    data: DataSection
    mask: str | None
    fraction: Annotated[Positive, Field(le=1)]
    rows: Count
    draws: Count
    steps: Annotated[Count, Field(ge=2)]
    seed: Natural
    wandb: WandbSettings


def main(values: Json) -> Json:
    settings = InpaintSettings.parse(values)
    kernel, model = build_kernel(settings.sampler), settings.load(settings.model)
    settings = settings.model_copy(update={"data": data_section(settings.model, settings.data, settings.invocation)})
    shape, marginals = image_shape_of(model), model.marginals
    if table := _table_with_gaps(settings, model):
        rows, known, description = table.rows, table.known, Path(table.table.source).name
        shape = table.table.image_shape or shape
    else:
        data = data_for(model, settings.model, settings.data, settings.invocation)
        if data is None:
            raise InputError("inpaint needs rows to fill, so data=none does not apply.")
        rows, shape = rows_for(model.rbm, data.test[: settings.rows]), data.image_shape or shape
        marginals = data.marginals if marginals is None else marginals
        mask = settings.mask or ("half" if shape else "random")
        known = ~hidden_cells(mask, len(data.test), (len(rows), rows.shape[1]), shape, settings.fraction, settings.seed)
        description = f"{data.description}, under mask={mask}"
        if known.all():
            raise InputError(f"The mask {mask} hides nothing. Write 1 where a cell is to be hidden.")
    say(f"Filling {np.count_nonzero(~known):,} cells in {len(rows):,} rows of {description}.")

    output = Output("inpaint", settings)
    output.require_not_input(settings.data.get("path"), _FILES)
    with output.claimed(*_FILES, is_resumable=True) as folder:
        options = settings.model_dump(include={"draws", "steps", "seed", "progress"})
        result = rbmjax.inpaint(model.rbm, rows, known, kernel, marginals=marginals, **options)
        results = {"data": description, "rows": len(rows), "missing_cells": int((~known).sum())}
        results |= {"disagreement": result.disagreement}
        _write(folder, result, known, table)
        if table is None and marginals is not None:
            results |= _errors(model.rbm.visible_units, rows, known, result, marginals)
        if result.warning:
            say(f"Warning: {with_keys(result.warning, 'inpaint')}")
        figure = inpainting_figure(
            model.rbm.visible_units, None if table else rows, known, result, shape, model.columns
        )
        figures = [save(figure, folder / "figures" / "inpainting.png")]
        summary = output.finish(results)
        track_results(settings.wandb, folder, summary, figures)
        return summary


def _table_with_gaps(settings: InpaintSettings, model: rbmjax.SavedModel) -> GappyTable | None:
    data = settings.data
    if settings.mask is not None or not is_own_file(data) or data["binarize"] is not None:
        return None
    if data.get("packed"):
        return None
    layer = model.columns, model.rbm.visible, model.rbm.visible_units
    return read_gappy_table(data["path"], read_options(data), unmodelled_columns(data), *layer)


def _write(folder: Path, result: Inpainting, known: np.ndarray, table: GappyTable | None) -> None:
    arrays = {"format_version": np.asarray(1), "probabilities": result.probabilities, "draws": result.draws}
    write_arrays(folder / "inpainted.npz", arrays | {"known": known, "filled": (filled := np.asarray(result.filled))})
    for name in ("filled.csv", "filled.fasta", "probabilities.csv"):
        (folder / name).unlink(missing_ok=True)
    if table is None:
        return
    if names := table.table.sequence_names:
        write_fasta(folder / "filled.fasta", table.units, filled, names)
        say(f"{folder / 'filled.fasta'} has the most probable letter in the place of each ambiguous one.")
        return
    delimiter = table.table.delimiter or ","
    write_rows(folder / "filled.csv", table.filled(filled), delimiter)
    if not table.units.is_discrete:
        say(f"{folder / 'filled.csv'} has each gap's mean, and inpainted.npz draws that show its spread.")
        return
    write_rows(folder / "probabilities.csv", table.with_probabilities(result.probabilities), delimiter)
    what = "that" if isinstance(table.units, Categorical) else "a 1"
    say(f"{folder / 'filled.csv'} has each gap's most probable value, and probabilities.csv how probable {what} is.")


def _errors(units: Units, rows: np.ndarray, known: np.ndarray, result: Inpainting, marginals: np.ndarray) -> Json:
    usual = best_guess(units, np.asarray(units.mean(units.field_for(marginals)))[None])
    guesses = {"error": np.asarray(result.filled), "baseline_error": usual}
    errors = {name: fill_error(units, guess, rows, known) for name, guess in guesses.items()}
    if units.is_discrete:
        labels, style = ("the model's most probable value", "each column's most common value"), ".2%"
    else:
        labels, style = ("the model's mean", "each column's mean"), ".3f"
    print_table(
        ["filled with", "hidden cells that are wrong" if units.is_discrete else "error in standard deviations"],
        [[label, format(error, style)] for label, error in zip(labels, errors.values(), strict=True)],
    )
    return errors
