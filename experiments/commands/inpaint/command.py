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
from experiments.outputs.rows import as_text, filled_lines, spelled_bits, write_fasta
from experiments.outputs.tracking import track_results
from experiments.runs.model_data import (
    AppliesModel,
    columns_of_file,
    data_for,
    image_shape_of,
    is_own_file,
)
from experiments.settings.configs import Json
from experiments.settings.keys import keys_under, with_keys
from experiments.settings.objects import build_kernel
from experiments.settings.run import WandbSettings
from rbmjax._core.settings import Count, Positive
from rbmjax.applications.inpainting import Inpainting, best_guess, fill_error
from rbmjax.data.tables import FileColumns
from rbmjax.errors import InputError
from rbmjax.io.storage import write_arrays
from rbmjax.model import in_table_units, schema_of
from rbmjax.schema.schema import Schema
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical
from rbmjax.units.two_valued import TwoValued

_FILES = ("inpainted.npz", "filled.csv", "filled.fasta", "probabilities.csv", "figures/inpainting.png")


class InpaintSettings(AppliesModel):
    sampler: Json
    mask: str | None
    fraction: Annotated[Positive, Field(le=1)]
    rows: Count
    draws: Count
    steps: Annotated[Count, Field(ge=2)]
    wandb: WandbSettings


def main(values: Json) -> Json:
    settings, model = InpaintSettings.parse(values).opened()
    kernel, shape, marginals = build_kernel(settings.sampler), image_shape_of(model), model.marginals
    if found := _table_with_gaps(settings, schema_of(model.rbm)):
        table, rows, known = found
        description, shape = Path(table.source).name, table.table.image_shape or shape
    else:
        table, data = None, data_for(model, settings.model, settings.data, settings.invocation)
        if data is None:
            raise InputError("inpaint needs rows to fill, so data=none does not apply.")
        rows, shape = data.test[: settings.rows], data.image_shape or shape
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
        _write(folder, model.rbm.visible_units, result, known, table)
        rows = in_table_units(model.rbm, np.asarray(rows))
        if table is None and marginals is not None:
            results |= _errors(model.rbm, rows, known, result, marginals)
        if result.warning:
            say(f"Warning: {with_keys(result.warning, 'inpaint')}")
        figure = inpainting_figure(
            model.rbm.visible_units, rows if table is None else None, known, result, shape, model.columns
        )
        figures = [save(figure, folder / "figures" / "inpainting.png")]
        summary = output.finish(results)
        track_results(settings.wandb, folder, summary, figures)
        return summary


def _table_with_gaps(settings: InpaintSettings, schema: Schema) -> tuple[FileColumns, np.ndarray, np.ndarray] | None:
    """A file's columns, its rows and its known cells. Bits cannot stand in for cells that were cut or packed."""
    is_converted = schema.packed or getattr(schema.coding, "binarize", None)
    if settings.mask is not None or not is_own_file(settings.data) or is_converted:
        return None
    columns = columns_of_file(settings.data, schema, keeps_empty_rows=True)
    with keys_under("data"):
        rows, known = schema.coding.encode(columns)
    return None if known.all() else (columns, rows, known)


def _write(folder: Path, units: Units, result: Inpainting, known: np.ndarray, table: FileColumns | None) -> None:
    arrays = {"format_version": np.asarray(1), "probabilities": result.probabilities, "draws": result.draws}
    write_arrays(folder / "inpainted.npz", arrays | {"known": known, "filled": (filled := np.asarray(result.filled))})
    for name in ("filled.csv", "filled.fasta", "probabilities.csv"):
        (folder / name).unlink(missing_ok=True)
    if table is None:
        return
    if names := table.table.sequence_names:
        write_fasta(folder / "filled.fasta", units, filled, names)
        say(f"{folder / 'filled.fasta'} has the most probable letter in the place of each ambiguous one.")
        return
    delimiter = table.table.delimiter or ","
    text = spelled_bits(table, filled, known, units) if isinstance(units, TwoValued) else as_text(units, filled)
    write_rows(folder / "filled.csv", filled_lines(table, text, ~known), delimiter)
    if not units.is_discrete:
        say(f"{folder / 'filled.csv'} has each gap's mean, and inpainted.npz draws that show its spread.")
        return
    means, what = result.probabilities, "that" if isinstance(units, Categorical) else "a 1"
    shares = np.asarray(units.by_site(means, 0)).max(-1) if isinstance(units, Categorical) else units.bits(means)  # type: ignore[attr-defined]
    text = ([f"{share:.4g}" for share in row] for row in shares)
    write_rows(folder / "probabilities.csv", filled_lines(table, text, np.ones_like(known)), delimiter)
    say(f"{folder / 'filled.csv'} has each gap's most probable value, and probabilities.csv how probable {what} is.")


def _errors(rbm: rbmjax.RBM, rows: np.ndarray, known: np.ndarray, result: Inpainting, marginals: np.ndarray) -> Json:
    units = rbm.visible_units
    usual = in_table_units(rbm, best_guess(units, np.asarray(units.mean(units.field_for(marginals)))[None]))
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
