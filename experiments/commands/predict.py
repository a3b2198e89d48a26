"""The `predict` command."""

import itertools

import numpy as np

from experiments.outputs.console import say
from experiments.outputs.csv_files import write_rows
from experiments.outputs.folder import Output
from experiments.runs.model_data import AppliesModel, columns_of_file, is_own_file
from experiments.settings.configs import Json
from experiments.settings.keys import keys_under
from rbmjax.applications.tables import predictions
from rbmjax.errors import InputError
from rbmjax.model import schema_of

_FILE = "predictions.csv"


class PredictSettings(AppliesModel):
    column: str | int


def main(values: Json) -> Json:
    settings, model = PredictSettings.parse(values).opened()
    if not is_own_file(settings.data):
        raise InputError("predict needs the rows of a file. Give data.path=FILE.")
    schema = schema_of(model.rbm)
    target = schema.column_of(settings.column, "column")
    table = columns_of_file(settings.data, schema, keeps_empty_rows=True, blank=target)
    description = table.describe()
    columns, is_unseen = schema.without_unseen(table)
    with keys_under("data"):
        unknown = np.count_nonzero(~schema.coding.encode(columns)[1]) - len(columns)
    say(f"Predicting column {schema.keys[target]} for {description}, with {unknown:,} other unknown cell(s).")

    output = Output("predict", settings)
    output.require_not_input(settings.data["path"], [_FILE])
    with output.claimed(_FILE, is_resumable=True) as folder:
        found = predictions(model.rbm, columns, target, settings.seed, settings.progress)
        write_rows(folder / _FILE, itertools.chain([list(found.columns)], found.itertuples(index=False)))
        beside = "a 90% interval" if "low" in found else "the probability of each value"
        say(f"{folder / _FILE} has a prediction for each row, with {beside}.")
        results = {"data": description, "rows": len(found), "column": schema.keys[target]}
        return output.finish(results | {"unknown_cells": int(unknown), "unseen_cells": int(is_unseen.sum())})
