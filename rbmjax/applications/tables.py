"""Filled cells, predictions and synthetic rows, in a table's own columns, words and units."""

import collections
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rbmjax._core.rows import row_blocks, with_gaps
from rbmjax.applications.inpainting import sample_given
from rbmjax.errors import InputError, whole_number
from rbmjax.generation import sample
from rbmjax.missing.conditionals import Conditionals, conditionals
from rbmjax.model import RBM, checked_model, schema_of
from rbmjax.schema.bins import INTERVAL
from rbmjax.schema.columns import Columns, columns_of, listed, number_of, tidy
from rbmjax.schema.mixed import Mixed
from rbmjax.schema.schema import Schema
from rbmjax.units.categorical import Categorical

if TYPE_CHECKING:
    from pandas import DataFrame, Series

# The interval of a Gaussian unit is read off so many draws.
_INTERVAL_DRAWS = 400


def impute(rbm: RBM, table: Any, *, seed: int = 0, progress: bool = False) -> "DataFrame":
    """`table` with the model's prediction in each missing cell: the most probable category, or a number's mean.

    The index, the columns, their types and all other cells stay as they are. A category that the model never saw
    stays too, and counts as unknown. Best guesses vary less than real rows do, so use `inpaint` for several draws.

    Args:
        rbm: The model.
        table: A DataFrame or an array. Columns that the model does not have are copied through.
        seed: Of any random draw.
        progress: Show a progress bar.
    """
    schema, frame = schema_of(rbm := checked_model(rbm)), _as_frame(table).copy()
    if getattr(schema.coding, "binarize", None):
        raise InputError("This model knows only bits that were cut from the values. `rbmjax.inpaint` gives those.")
    places = _places(schema, frame)
    columns, is_unseen = schema.without_unseen(_columns(schema, frame, places))
    rows, known = schema.coding.encode(columns)
    is_gap = ~known & ~is_unseen
    if (has_gap := is_gap.any(1)).any():
        cells = best_cells(schema, _solved(rbm, rows[has_gap], known[has_gap], 0, seed, progress).means)
        spellings = _spellings(schema, frame.iloc[:, places], rows, known)
        for column in np.flatnonzero(is_gap.any(0)).tolist():
            fills = [spellings[column].get(fill, fill) for fill in cells[is_gap[has_gap, column], column].tolist()]
            frame.isetitem(places[column], _filled(frame.iloc[:, places[column]], is_gap[:, column], fills))
    return frame


def predict(rbm: RBM, table: Any, column: str | int, *, seed: int = 0, progress: bool = False) -> "DataFrame":
    """One `column` of each row, given the row's other known cells. Where all those are known, this is exact.

    Args:
        rbm: The model.
        table: A DataFrame or an array. It need not have the column, and what it holds there is not looked at.
        column: Its name or, in a table without names, its position from 1.
        seed: Of any random draw.
        progress: Show a progress bar.

    Returns:
        With the table's index, `prediction` and either `p_VALUE` for each category, or `low` and `high`: an
        interval that holds a number with probability 90%, or as nearly that as a rounded column allows.
    """
    schema, frame = schema_of(rbm := checked_model(rbm)), _as_frame(table)
    target = schema.column_of(column, "column")
    if schema.lacks(target, _names(frame), frame.shape[1]):
        columns = _columns(schema, frame, _places(schema.without(target), frame))
    else:
        columns = _columns(schema, frame, np.delete(_places(schema, frame), target).tolist())
    columns = schema.without_unseen(columns.with_blank(target))[0]
    return predictions(rbm, columns, target, seed, progress).set_axis(frame.index)


def synthesize(
    rbm: RBM, rows: int, *, given: Mapping[str | int, Any] | None = None, seed: int = 0, progress: bool = False
) -> "DataFrame":
    """New rows from the model, with numbers in the training range and at its precision. This guarantees no privacy.

    Args:
        rbm: The model.
        rows: How many.
        given: Values that all of them have, by column. The other cells are drawn given those. A number beyond the
            training range acts as the nearest one within it.
        seed: Of every random draw.
        progress: Show progress bars.
    """
    schema, count = schema_of(checked_model(rbm)), whole_number("rows", rows, 1)
    if given is None or len(given) == 0:
        drawn = sample(rbm, chains=count, seed=seed, progress=progress)
        return _frame_of(schema, schema.coding.decode(drawn, seed) if schema.units.is_discrete else drawn)
    row, numbers = given_row(schema, given)
    drawn = sample_given(rbm, row, count, seed=seed, progress=progress)
    return _frame_of(schema, with_numbers(schema.coding.decode(drawn, seed), numbers))


def predictions(rbm: RBM, columns: Columns, target: int, seed: int, progress: bool) -> "DataFrame":
    """Those of `predict`, for the model's own `columns` with the `target` blank."""
    import pandas as pd

    schema = schema_of(rbm)
    draws = 0 if schema.units.is_discrete else _INTERVAL_DRAWS
    found = _solved(rbm, *schema.coding.encode(columns), draws, seed, progress)
    if draws:
        ends = np.quantile(found.draws, [(1 - INTERVAL) / 2, (1 + INTERVAL) / 2], axis=0)
        guesses = schema.coding.decode(np.stack([found.means, *ends]))[..., target]
        return pd.DataFrame(dict(zip(("prediction", "low", "high"), guesses, strict=True)))
    probabilities = probabilities_of(schema, found.means, target)
    if bins := getattr(schema.coding, "bins", {}).get(target):
        guesses = np.concatenate([bins.predicted(block) for block in row_blocks(probabilities, len(bins.codes))], 1)
        guesses = guesses.astype(np.int64) if bins.is_whole else guesses
        return pd.DataFrame(dict(zip(("prediction", "low", "high"), guesses, strict=True)))
    labels = _labels(schema, target)
    shares = {f"p_{label}": own for label, own in zip(labels, probabilities.T, strict=True)}
    return pd.DataFrame({"prediction": _typed(labels)[probabilities.argmax(1)]} | shares).infer_objects()


def probabilities_of(schema: Schema, means: np.ndarray, column: int) -> np.ndarray:
    """(rows, values) of a discrete `column`, from the `means` of all units."""
    if isinstance(units := schema.units, Categorical):
        own = means[:, units.sites == column].astype(np.float64)
        return own / own.sum(1, keepdims=True)
    low, high = units.span
    on = (means[:, column].astype(np.float64) - low) / (high - low)
    return np.column_stack([1 - on, on])


def best_cells(schema: Schema, means: np.ndarray) -> np.ndarray:
    """Every cell's prediction, from the `means` of all units."""
    if not schema.units.is_discrete:
        return schema.coding.decode(means)
    cells = np.empty((len(means), schema.width), object)
    for column in range(schema.width):
        probabilities = probabilities_of(schema, means, column)
        if bins := getattr(schema.coding, "bins", {}).get(column):
            best = np.concatenate([bins.predicted(block)[0] for block in row_blocks(probabilities, len(bins.codes))])
            cells[:, column] = best.astype(np.int64) if bins.is_whole else best
        else:
            cells[:, column] = np.array(_labels(schema, column), object)[probabilities.argmax(1)]
    return cells


def given_row(schema: Schema, given: Mapping[Any, Any]) -> tuple[np.ndarray, dict[int, float]]:
    """The model's row with nothing known but what is `given`, and the numbers among that, which a bin would blur."""
    if not isinstance(given, Mapping):
        raise InputError(f"``given`` must give columns a value, as in ``given={{'sex': 'female'}}``, not {given!r}.")
    values = {schema.column_of(key, "given"): value for key, value in given.items()}
    cells = np.array([[values.get(column) for column in range(schema.width)]], object)
    columns = columns_of(cells, schema.coding.column_type)
    columns.names, columns.source = schema.keys, "``given``"
    is_unseen = schema.coding.unseen(columns)
    rows, known = schema.coding.encode(columns.hiding(is_unseen))
    for column in (column for column in values if not known[0, column]):
        labels = f" Its values are {listed(_labels(schema, column), 25)}." * bool(is_unseen[0, column])
        raise InputError(f"``given`` has {values[column]!r} for {schema.keys[column]!r}, which it cannot be.{labels}")
    if isinstance(schema.coding, Mixed):
        exact = schema.coding.cells_of(schema.coding.uncut(columns))[0]
        return with_gaps(rows, known)[0], {column: exact[column] for column in values.keys() & schema.coding.bins}
    return with_gaps(rows, known)[0], {} if schema.units.is_discrete else {n: columns.cells[0, n] for n in values}


def with_numbers(cells: np.ndarray, numbers: dict[int, float]) -> np.ndarray:
    cells = cells.astype(object) if numbers else cells
    for column, number in numbers.items():
        cells[:, column] = number
    return cells


def _solved(rbm: RBM, rows: np.ndarray, known: np.ndarray, draws: int, seed: int, progress: bool) -> Conditionals:
    found = conditionals(rbm, with_gaps(rows, known), draws, seed=seed, progress=progress)
    if found.warning:
        warnings.warn(str(found.warning), stacklevel=3)
    return found


def _labels(schema: Schema, column: int) -> tuple:
    return schema.coding.values[column] if schema.coding.has_words else schema.units.span  # type: ignore[attr-defined]


def _typed(labels: Any) -> np.ndarray:
    """True and False were a DataFrame's booleans, and 0.5 one of its floats."""
    labels = np.array(labels, object)
    if all(isinstance(own, str) and own == str(number_of(own)) for own in set(labels)):
        return labels.astype(float)
    return labels == "True" if set(labels) <= {"True", "False"} else labels


def _frame_of(schema: Schema, cells: np.ndarray) -> "DataFrame":
    import pandas as pd

    frame = pd.DataFrame({place: _typed(own) if own.dtype == object else own for place, own in enumerate(cells.T)})
    return frame.infer_objects().set_axis(list(schema.names or range(schema.width)), axis=1)


def _as_frame(table: Any) -> "DataFrame":
    import pandas as pd

    if schema := getattr(table, "schema", None) if isinstance(table, np.ndarray) else None:
        table = schema.decode(table)
    table = table.to_pandas() if hasattr(table, "to_pandas") else table
    if np.ndim(table) != 2 or not np.size(table):
        raise InputError(f"The table must be a DataFrame or an array with rows and columns, not {np.shape(table)}.")
    return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)


def _names(frame: "DataFrame") -> list[str]:
    return list(map(tidy, frame.columns))


def _places(schema: Schema, frame: "DataFrame") -> list[int]:
    """Where the model's columns are. Others may stand beside them."""
    names, places = _names(frame), range(frame.shape[1])
    has_all = schema.names and set(schema.names) <= set(names)
    return schema.places_among(names, [n for n in places if not has_all or names[n] in schema.keys], "The table")


def _columns(schema: Schema, frame: "DataFrame", places: list[int]) -> Columns:
    return columns_of(frame.iloc[:, places], schema.coding.column_type).without_words(schema.missing)


def _spellings(schema: Schema, frame: "DataFrame", rows: np.ndarray, known: np.ndarray) -> list[dict]:
    """For each column, the frame's own object for each label. A bit may take another column's."""
    found: list[dict] = [{} for _ in range(schema.width)]
    for column in set(range(schema.width * schema.units.is_discrete)) - set(getattr(schema.coding, "bins", ())):
        labels, own = _labels(schema, column), frame.iloc[known[:, column], column]
        codes = schema.units.values[column] if isinstance(schema.units, Categorical) else labels
        shown, firsts = np.unique(rows[known[:, column], column], return_index=True)
        found[column] = dict(zip(labels, _typed(labels).tolist(), strict=True)) if schema.coding.has_words else {}
        declared = {tidy(label): label for label in getattr(own.dtype, "categories", ())}
        found[column] |= {label: declared[label] for label in labels if label in declared}
        found[column] |= zip([labels[codes.index(code)] for code in shown], own.iloc[firsts].tolist(), strict=True)
    anywhere = {} if schema.coding.has_words else dict(collections.ChainMap(*found))
    return [anywhere | own for own in found]


def _filled(cells: "Series", is_gap: np.ndarray, fills: list) -> Any:
    """In the column's own type, if that can hold the `fills`."""
    import pandas as pd

    values, own_type = cells.to_numpy(object, copy=True), cells.dtype
    are_strings = pd.api.types.infer_dtype(values[~is_gap]) == "string"
    values[is_gap] = np.array(list(map(str, fills)) if are_strings else fills, object)
    if isinstance(own_type, pd.CategoricalDtype):
        new = [own for own in pd.unique(values[is_gap]) if own not in own_type.categories]
        return pd.Categorical(values, [*own_type.categories, *new], own_type.ordered)
    filled = pd.Series(values, cells.index, object)
    # A column with nothing in it is one of floats, whatever it stands for.
    needed = pd.Series(values[is_gap]).infer_objects().dtype.kind
    fits = needed in {"b": "bi", "i": "i", "u": "i", "f": "if"}.get(own_type.kind, needed)
    return filled.astype(own_type) if fits else filled.infer_objects()
