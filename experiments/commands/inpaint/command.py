"""The `inpaint` command: masked rows whose truth is known, or a table with empty cells."""

from pathlib import Path
from typing import Annotated, cast

import numpy as np
from pydantic import Field

import rbmjax
from experiments.commands.inpaint.masks import hidden_cells
from experiments.figures.applications import inpainting_figure
from experiments.figures.style import save
from experiments.outputs.console import print_table, say
from experiments.outputs.csv_files import write_rows
from experiments.outputs.folder import Output
from experiments.outputs.rows import filled_lines, spelled_bits, spelled_cells, write_fasta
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
from rbmjax._core.rows import known_cells, with_gaps
from rbmjax._core.settings import Count, Positive
from rbmjax.applications.inpainting import Inpainting, best_guess, fill_error
from rbmjax.applications.tables import best_cells
from rbmjax.data.tables import FileColumns
from rbmjax.errors import InputError
from rbmjax.io.storage import write_arrays
from rbmjax.model import in_table_units, schema_of
from rbmjax.schema.mixed import Mixed
from rbmjax.schema.schema import Rows, Schema
from rbmjax.units.categorical import Categorical
from rbmjax.units.two_valued import TwoValued

_FILES = ("inpainted.npz", "filled.csv", "filled.fasta", "probabilities.csv", "figures/inpainting.png")
_DEVIATIONS = "error in standard deviations"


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
    schema, truth, unseen = schema_of(model.rbm), None, np.zeros((1, 1), bool)
    if found := _table_with_gaps(settings, schema):
        table, rows, known, unseen = found
        description, shape = Path(table.source).name, table.table.image_shape or shape
    else:
        table, data = None, data_for(model, settings.model, settings.data, settings.invocation)
        if data is None:
            raise InputError("inpaint needs rows to fill, so data=none does not apply.")
        rows = truth = data.test[: settings.rows]
        shape = data.image_shape or shape
        marginals = data.marginals if marginals is None else marginals
        mask = settings.mask or ("half" if shape else "random")
        known = ~hidden_cells(mask, len(data.test), (len(rows), rows.shape[1]), shape, settings.fraction, settings.seed)
        description = f"{data.description}, under mask={mask}"
        if known.all():
            raise InputError(f"The mask {mask} hides nothing. Write 1 where a cell is to be hidden.")
        known = known & known_cells(rows)
    say(f"Filling {np.count_nonzero(~known & ~unseen):,} cells in {len(rows):,} rows of {description}.")

    output = Output("inpaint", settings)
    output.require_not_input(settings.data.get("path"), _FILES)
    with output.claimed(*_FILES, is_resumable=True) as folder:
        options = settings.model_dump(include={"draws", "steps", "seed", "progress"})
        result = rbmjax.inpaint(model.rbm, rows, known, kernel, marginals=marginals, **options)
        results = {"data": description, "rows": len(rows), "missing_cells": int((~known & ~unseen).sum())}
        results |= {"unseen_cells": int(unseen.sum()), "disagreement": result.disagreement}
        _write(folder, schema, result, known, table, unseen)
        if truth is not None and marginals is not None:
            results |= _errors(model.rbm, truth, ~known & known_cells(truth), result, marginals)
        if result.warning:
            say(f"Warning: {with_keys(result.warning, 'inpaint')}")
        original = None if truth is None else in_table_units(model.rbm, np.asarray(truth))
        figure = inpainting_figure(model.rbm.visible_units, original, known, result, shape, model.columns)
        figures = [save(figure, folder / "figures" / "inpainting.png")]
        summary = output.finish(results)
        track_results(settings.wandb, folder, summary, figures)
        return summary


def _table_with_gaps(
    settings: InpaintSettings, schema: Schema
) -> tuple[FileColumns, np.ndarray, np.ndarray, np.ndarray] | None:
    """A file's columns, its rows, its known cells and its unseen ones. Bits cannot stand in for cut or packed cells."""
    is_converted = schema.packed or getattr(schema.coding, "binarize", None)
    if settings.mask is not None or not is_own_file(settings.data) or is_converted:
        return None
    columns = columns_of_file(settings.data, schema, keeps_empty_rows=True)
    with keys_under("data"):
        seen, unseen = schema.without_unseen(columns)
        rows, known = schema.coding.encode(seen)
    return None if known.all() else (columns, Rows.of(with_gaps(rows, known), schema), known, unseen)


def _write(
    folder: Path, schema: Schema, result: Inpainting, known: np.ndarray, table: FileColumns | None, unseen: np.ndarray
) -> None:
    arrays = {"format_version": np.asarray(1), "probabilities": result.probabilities, "draws": result.draws}
    write_arrays(folder / "inpainted.npz", arrays | {"known": known, "filled": (filled := np.asarray(result.filled))})
    for name in ("filled.csv", "filled.fasta", "probabilities.csv"):
        (folder / name).unlink(missing_ok=True)
    if table is None:
        return
    if names := table.table.sequence_names:
        write_fasta(folder / "filled.fasta", schema, filled, names)
        say(f"{folder / 'filled.fasta'} has the most probable letter in the place of each ambiguous one.")
        return
    units, delimiter = schema.units, table.table.delimiter or ","
    if isinstance(units, TwoValued):
        text = spelled_bits(table, filled, known, units)
    else:
        text = spelled_cells(
            best_cells(schema, result.probabilities) if units.is_discrete else filled, table.table.decimal
        )
    write_rows(folder / "filled.csv", filled_lines(table, text, ~known & ~unseen), delimiter)
    if not units.is_discrete:
        say(f"{folder / 'filled.csv'} has each gap's mean, and inpainted.npz draws that show its spread.")
        return
    means, what = result.probabilities, "that" if isinstance(units, Categorical) else "a 1"
    shares = np.asarray(units.by_site(means, 0)).max(-1) if isinstance(units, Categorical) else units.bits(means)  # type: ignore[attr-defined]
    numeric = list(getattr(schema.coding, "bins", ()))
    shares = np.where(unseen | np.isin(range(schema.width), numeric), np.nan, shares)
    text = ([f"{share:.4g}".replace("nan", "") for share in row] for row in shares)
    write_rows(folder / "probabilities.csv", filled_lines(table, text, np.ones_like(known)), delimiter)
    say(f"{folder / 'filled.csv'} has each gap's most probable value, and probabilities.csv how probable {what} is.")
    if numeric:
        say("A missing number gets its mean. `predict` gives it an interval too.")


def _errors(rbm: rbmjax.RBM, truth: np.ndarray, hidden: np.ndarray, result: Inpainting, marginals: np.ndarray) -> Json:
    """In the `hidden` cells, of the model and of each column's usual value."""
    units, schema = rbm.visible_units, schema_of(rbm)
    usual = np.asarray(units.mean(units.field_for(marginals)))[None]
    guesses = {"error": result.probabilities, "baseline_error": in_table_units(rbm, usual)}
    is_number = np.isin(range(schema.width), list(getattr(schema.coding, "bins", ())))
    columns, errors = {}, {}
    if (hidden & ~is_number).any():
        rows, others = in_table_units(rbm, np.asarray(truth)), ~hidden | is_number
        errors = {name: fill_error(units, best_guess(units, means), rows, others) for name, means in guesses.items()}
        title, style = ("hidden cells that are wrong", ".2%") if units.is_discrete else (_DEVIATIONS, ".3f")
        columns[title] = [format(error, style) for error in errors.values()]
    if isinstance(schema.coding, Mixed) and (hidden & is_number).any():
        numbers = cast(np.ndarray, cast(Rows, truth).uncut)[:, is_number]
        deviations = [bins.deviation for bins in schema.coding.bins.values()]
        for name, means in guesses.items():
            misses = (best_cells(schema, means)[:, is_number].astype(float) - numbers) / deviations
            errors[f"number_{name}"] = float(np.sqrt((misses[hidden[:, is_number]] ** 2).mean()))
        columns[f"numbers' {_DEVIATIONS}"] = [f"{errors[f'number_{name}']:.3f}" for name in guesses]
    labels = ("the model's most probable value", "each column's most common value")
    labels = labels if units.is_discrete else ("the model's mean", "each column's mean")
    labels = ("the model's prediction", "each column's usual value") if is_number.any() else labels
    print_table(["filled with", *columns], list(zip(labels, *columns.values(), strict=True)))
    return errors
