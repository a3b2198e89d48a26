"""Your own data, from a file."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rbmjax._core.rows import checked_weights
from rbmjax.data.categories import warn_about_unseen_values
from rbmjax.data.codings import kind_for, read_bits, read_categories, read_real_values
from rbmjax.data.columns import matched_columns, refuse_labels
from rbmjax.data.dataset import SPLITS, Dataset, split_row_numbers
from rbmjax.data.greyscale import Threshold, greyscale_of
from rbmjax.data.overlap import unexplained_overlap
from rbmjax.data.readers import open_table
from rbmjax.data.readers.table import ReadOptions, Table, require_options_apply
from rbmjax.data.sources import Source, file_weights, is_weight_column, open_other
from rbmjax.data.weights import weights_by_similarity
from rbmjax.errors import InputError, warn_about_data, whole_number
from rbmjax.io.storage import MAX_CELLS
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical

_SAME_ROWS = "test rows = training rows"


def from_file(
    path: str | Path,
    *,
    test_path: str | Path | None = None,
    valid_path: str | Path | None = None,
    key: str | None = None,
    test_key: str | None = None,
    valid_key: str | None = None,
    test_fraction: float = 0.1,
    seed: int = 0,
    drop_columns: Sequence[str | int] = (),
    keep_labels: bool = False,
    label_column: str | int | None = None,
    binarize: str | float | None = None,
    threshold: Threshold = None,
    header: bool | None = None,
    delimiter: str | None = None,
    skip_rows: int = 0,
    row_axis: int | None = None,
    image_shape: Sequence[int] | None = None,
    max_cells: int = MAX_CELLS,
    columns: Sequence[str] | None = None,
    grey_range: tuple[float, float] | None = None,
    encoding: str | None = None,
    packed: bool | int | None = None,
    visible_units: Units | str = "auto",
    alphabet: str | None = None,
    row_weights: str | int | Path | None = None,
) -> Dataset:
    """Read text, FASTA, Stockholm, LIBSVM, .npy, .npz, SciPy sparse, IDX, .mat, HDF5, Parquet or .xlsx.

    Args:
        path, test_path, valid_path: The files of the three splits. Named columns are matched by name.
        key, test_key, valid_key: Each split's array or sheet, when a file has several.
        test_fraction: The share held out when there is no test file. At 0, the test rows are the training rows.
        seed: Of that split, and of stochastic binarization.
        drop_columns: Names, or positions from 1.
        keep_labels: Model a column that is named like a label or an id.
        label_column: A column of class labels, which is not modelled.
        binarize: For grey or real values: "threshold", or "stochastic" for one seeded draw.
        threshold: A bit is on above it. By default, the middle of the range. "median", or a list, gives each
            column its own.
        header, delimiter, encoding: Of a text file. Each is detected unless given.
        skip_rows: Lines to pass over at the top.
        row_axis: The axis of an array that counts samples.
        image_shape: The height and width of a row, to draw it as an image.
        max_cells: A larger file is refused before it is loaded.
        columns, grey_range: From a saved model, so that new rows are ordered and binarized as its own were.
        packed: The values are bytes of eight bits each. A number says how many bits a row has.
        visible_units: "binary", "spin", "categorical", "gaussian", or those of a model. "auto" is categorical for
            sequences, and else binary.
        alphabet: Of sequences: "protein", "dna", "rna" or your own letters. By default it is detected.
        row_weights: A column, a file with a number for each row of `path`, or "similarity".
    """
    seed = whole_number("seed", seed, 0)
    has_words = getattr(visible_units, "name", visible_units) == "categorical" or alphabet is not None
    key = None if key is None else str(key)
    options = ReadOptions(key, header, delimiter, skip_rows, row_axis, max_cells, encoding, has_words=has_words)
    file = open_table(path, options)
    require_options_apply(file, options)
    drop = [drop_columns] if isinstance(drop_columns, str | int) else list(drop_columns or ())
    drop += [] if label_column is None else [label_column]
    drop += [str(row_weights)] if (is_weighted_by_column := is_weight_column(file, row_weights)) else []
    train = Source.of(file, drop, packed, must_exist=True)
    kind = kind_for("categorical" if alphabet and visible_units == "auto" else visible_units, train)
    is_two_valued = kind in ("binary", "spin")
    if not is_two_valued and (binarize is not None or threshold is not None or packed):
        raise InputError(f"{kind} units take values as they are. Leave ``binarize``, ``threshold`` and ``packed`` out.")
    if alphabet and kind != "categorical":
        raise InputError(f"{kind} units have no letters. Leave ``alphabet`` out.")
    if not keep_labels and columns is None:
        refuse_labels(train.table, train.columns, is_grey=binarize is not None or kind == "gaussian")
    if columns is not None:
        train.columns = matched_columns(train.table, train.columns, columns, len(columns), "the model")
    names = tuple(train.table.names[place] for place in train.columns) if train.table.names else None
    shape = None if kind == "categorical" else _image_shape(image_shape, train.table, len(train.columns))
    greyscale = greyscale_of(train.table, train.columns, binarize, threshold, grey_range)

    sources = {"train": train}
    for split, other_path, other_key in (("test", test_path, test_key), ("valid", valid_path, valid_key)):
        if other_path is not None or other_key is not None:
            other = Source.of(open_other(split, other_path or path, other_key, options, file), drop, packed, False)
            other.columns = matched_columns(other.table, other.columns, names, len(train.columns), train.table.source)
            sources[split] = other
    if is_two_valued:
        read = read_bits(sources, kind, greyscale, seed)
    else:
        read = (
            read_real_values(sources, visible_units)
            if kind == "gaussian"
            else read_categories(sources, visible_units, alphabet)
        )
    if "row_axis" in file.options_used and row_axis is None and shape is None:
        _warn_if_turned(file, len(read.compact["train"]))

    # By the suffix of their fields in a Dataset.
    parts: dict[str, dict] = {"": read.compact, "_weights": {}}
    parts["_labels"] = {split: own.labels(label_column) for split, own in sources.items()}
    if is_weighted_by_column:
        parts["_weights"] = {split: own.column_weights(str(row_weights)) for split, own in sources.items()}
    elif row_weights not in (None, "similarity"):
        parts["_weights"] = {"train": file_weights(str(row_weights), len(read.compact["train"]))}
    notes = _notes(sources, read.compact) + ([] if "test" in sources else [_hold_out(parts, test_fraction, seed)])

    units = read.layer(parts[""]["train"])
    parts[""] = {split: read.rows(own) for split, own in parts[""].items()}
    if row_weights == "similarity":
        parts["_weights"] = weights_by_similarity(parts[""], units)
    notes += _compared(parts[""], units, notes) + _weight_notes(parts["_weights"], row_weights)
    fields: dict = {
        split + suffix: own.get(split, own.get("train") if split == "test" and "test" not in parts[""] else None)
        for suffix, own in parts.items()
        for split in SPLITS
    }
    return Dataset(
        **fields,
        description="; ".join(notes),
        image_shape=shape,
        columns=names,
        grey_range=(greyscale.low, greyscale.high) if greyscale and greyscale.is_from_range else None,
        thresholds=greyscale.threshold if greyscale and isinstance(greyscale.threshold, np.ndarray) else None,
        units=units,
    )


def _notes(sources: dict[str, Source], rows: dict[str, np.ndarray]) -> list[str]:
    notes = [sources["train"].describe(len(rows["train"]))]
    for split in list(sources)[1:]:
        notes.append(sources[split].describe(len(rows[split]), unless_in=sources["train"]))
        if np.array_equal(rows[split], rows["train"]):
            notes.append(f"{split} rows = training rows")
    return notes


def _hold_out(parts: dict[str, dict], fraction: float, seed: int) -> str:
    """Move some of the training rows, with their labels and weights, to the test split. Returns a note."""
    if fraction == 0:
        return _SAME_ROWS
    kept, held = split_row_numbers(len(parts[""]["train"]), fraction, seed, "test_fraction")
    for own in parts.values():
        if (whole := own.get("train")) is not None:
            own |= {"train": whole[kept], "test": whole[held]}
    return f"a seeded {100 * fraction:g}% held out as test rows"


def _compared(rows: dict[str, np.ndarray], units: Units, notes: list[str]) -> list[str]:
    if _SAME_ROWS in notes:
        return []
    if isinstance(units, Categorical):
        warn_about_unseen_values(units, rows["train"], rows["test"])
    share = unexplained_overlap(rows["train"], rows["test"], units)
    return [f"{share:.0%} of the test rows also occur in training"] if share else []


def _weight_notes(weights: dict[str, np.ndarray], asked: object) -> list[str]:
    if not weights:
        return []
    for own in weights.values():
        checked_weights(own, len(own))
    return [f"weighted by {Path(str(asked)).name}, the training rows count as {weights['train'].sum():,.5g}"]


def _warn_if_turned(table: Table, rows: int) -> None:
    if table.width >= max(100, 10 * rows):
        warn_about_data(
            f"{table.source} has {rows:,} rows of {table.width:,} columns. "
            "If it is units × samples, set ``row_axis=1``."
        )


def _image_shape(asked: Sequence[int] | None, table: Table, width: int) -> tuple[int, int] | None:
    if asked is None:
        return table.image_shape if width == table.width else None
    sides = [whole_number("image_shape", side, 1) for side in asked] if isinstance(asked, list | tuple) else []
    if len(sides) != 2 or math.prod(sides) != width:
        raise InputError(f"``image_shape={asked}`` must be [height,width] with {width} pixels in all.")
    return sides[0], sides[1]
