"""Your own data, from a file or an array."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.rows import checked_weights
from rbmjax.data.dataset import Dataset
from rbmjax.data.readers.table import ReadOptions, Table
from rbmjax.data.splits import overlap_note, split_rows
from rbmjax.data.tables import (
    FileColumns,
    column_text,
    columns_for,
    is_mixed,
    kept_places,
    numbers_in,
    opened,
    places_of,
    read_columns,
    refuse_labels,
)
from rbmjax.errors import InputError, warn_about_data, whole_number
from rbmjax.io.storage import MAX_CELLS
from rbmjax.schema.bits import Bits, Threshold
from rbmjax.schema.columns import columns_of
from rbmjax.schema.labels import Labels
from rbmjax.schema.mixed import Mixed
from rbmjax.schema.schema import CODINGS, Schema, kind_given
from rbmjax.units.kinds import require_kind

# Each split has a seed of its own for stochastic binarization.
_SEED_OFFSETS = {"train": 0, "test": 1, "valid": 2}


def from_array(
    array: ArrayLike, *, binarize: str | float | None = None, threshold: Threshold = None, seed: int = 0
) -> np.ndarray:
    """An `array`, sparse matrix or DataFrame as rows of bits. `binarize`, `threshold` and `seed`: see `from_file`."""
    columns = dataclasses.replace(columns_of(array), array_type=None, has_any_spelling=True)
    return Bits().asking(binarize, threshold).learned(columns).rows(columns, seed)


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
    encoding: str | None = None,
    packed: bool | int | None = None,
    visible_units: str = "auto",
    kinds: Mapping[str | int, str] | None = None,
    alphabet: str | None = None,
    row_weights: str | int | Path | None = None,
    missing: Sequence[str] | None = None,
    decimal: str | None = None,
    split: str = "auto",
    groups: str | int | None = None,
    schema: Schema | None = None,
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
        packed: The values are bytes of eight bits each. A number says how many bits a row has.
        visible_units: "binary", "spin", "categorical", "gaussian" or "mixed". "auto" is categorical for sequences,
            mixed for a text table, workbook or Parquet file that is not all bits, and else binary.
        kinds: For some columns of a mixed table, "binary", "categorical" or "numeric" in place of what is inferred.
        alphabet: Of sequences: "protein", "dna", "rna" or your own letters. By default it is detected.
        row_weights: A column, a file with a number for each row of `path`, or "similarity".
        missing: The words that mean a missing cell, in place of NA, null and the like.
        decimal: The decimal mark, "." or ",", where a file's own numbers do not settle it.
        split: Whether related rows stay on one side when rows are held out: "auto", "random" or "groups".
        groups: A column, which is not modelled. Rows with the same value in it are related.
        schema: That of a model, by which the file is then encoded, and from which nothing is inferred again.
    """
    seed, key = whole_number("seed", seed, 0), None if key is None else str(key)
    form: dict = {"missing": missing, "decimal": decimal, "keeps_text": bool(label_column or groups)}
    options = ReadOptions(key, header, delimiter, skip_rows, row_axis, max_cells, encoding, **form)
    aside: list[tuple] = [("label_column", label_column), ("groups", groups), ("row_weights", row_weights)]
    aside += [("drop_columns", column) for column in np.array(drop_columns or (), object).reshape(-1)]
    aside = [(setting, column) for setting, column in aside if column is not None]
    kind = kind_given(visible_units, kinds) or ("categorical" if alphabet is not None else "auto")
    asks_for_bits = split == "format_1" or any(own is not None for own in (binarize, threshold, packed))
    if kind == "auto" and not (schema or asks_for_bits) and is_mixed(path, options, [own for _, own in aside]):
        kind = "mixed"
    table = opened(path, options := options.for_kind(kind), schema)
    weight_column = row_weights if _is_weight_column(table, row_weights) else None
    aside = [(setting, column) for setting, column in aside if setting != "row_weights" or weight_column is not None]
    dropped = [place for setting, column in aside for place in places_of(table, column, setting)]

    own = schema or _first_schema(table, dropped, kind, options, packed)
    own = own.asking(binarize, threshold, packed, alphabet)
    if schema is None and not keep_labels and kind != "mixed":
        refuse_labels(table, kept_places(table, dropped), is_grey=own.coding not in (Bits(), Bits("spin"), Labels()))
    files = {"train": (train := columns_for(own, table, dropped))}
    own = _described(own, train, image_shape)
    if "row_axis" in table.options_used and row_axis is None and own.image_shape is None:
        _warn_if_turned(table, len(train))
    for name, other_path, other_key in (("test", test_path, test_key), ("valid", valid_path, valid_key)):
        if other_path is not None or other_key is not None:
            other = _opened_beside(table, name, other_path or path, other_key, options, own)
            dropped = [place for _, column in aside for place in places_of(other, column)]
            files[name] = columns_for(own, other, dropped, table.source)
    if own.coding == Labels():
        own = own.replace(coding=Labels.inferred(list(files.values()), alphabet, split == "format_1"))
    elif own.coding == Mixed():
        own = own.replace(coding=Mixed.inferred(list(files.values()), kinds, ("?",) if missing is None else ()))

    # The rows are split before any scale or threshold is learned from them.
    row_groups = None if groups is None else column_text(table, groups, "groups")
    kept, held, note = np.arange(len(train)), None, "test rows = training rows"
    if "test" not in files and test_fraction != 0:
        cells = _comparable(own, train)
        kept, held, how = split_rows(cells, test_fraction, seed, "test_fraction", split, row_groups, own.units.alphabet)
        note = f"a seeded {100 * test_fraction:g}% held out as test rows{how}"
    rule, learn = (None, own.coding.settled) if schema else (own.coding, own.coding.learned)
    sees_test_rows = split == "format_1" and isinstance(own.coding, Bits)
    own = own.replace(coding=learn(train, slice(None) if sees_test_rows else kept))

    fields: dict[str, Any] = {}
    for name, columns in files.items():
        fields[name] = own.rows_of(columns, seed + _SEED_OFFSETS[name])
        fields[f"{name}_weights"] = _weights(columns, name, row_weights, weight_column)
        source = columns.table
        fields[f"{name}_labels"] = column_text(source, label_column, "label_column") if label_column else source.labels
    notes: list[str | None] = [columns.describe(None if columns is train else train) for columns in files.values()]
    if "test" not in files:
        fields |= {f"test{extra}": fields[f"train{extra}"] for extra in ("", "_labels", "_weights")}
        notes.append(note)
    data = Dataset(**fields, description="", schema=own, split=split, train_groups=row_groups)
    data = data if held is None else data.moved("test", kept, held)
    data = data.weighted_by_similarity() if row_weights == "similarity" else data
    description = "; ".join(filter(None, notes + _remarks(data, row_weights)))
    return dataclasses.replace(data, description=description, rule=rule)


def _first_schema(table: Table, dropped: list[int], kind: str, options: ReadOptions, packed: Any) -> Schema:
    """The kind and the number of the columns, before any row is read."""
    if kind == "auto":
        kind = "categorical" if table.sequence_names else "binary"
    require_kind("visible_units", kind, CODINGS)
    if table.sequence_names and kind != "categorical":
        raise InputError(f"{table.source} holds FASTA or Stockholm sequences, which need categorical units.")
    width = len(kept_places(table, dropped))
    if packed:
        width = 8 * width if packed is True else whole_number("packed", packed, 1)
    return Schema(CODINGS[kind](kind), width, header=options.header, missing=options.missing)  # type: ignore[arg-type]


def _comparable(schema: Schema, columns: FileColumns) -> np.ndarray:
    """A matrix in which equal rows of the table are equal, before any cut or scale is learned."""
    if isinstance(schema.coding, Mixed):
        return schema.coding.uncut(columns)
    with warnings.catch_warnings(action="ignore"):  # They are given when the rows are made.
        return schema.coding.rows(columns) if schema.coding.has_words else columns.cells


def _described(schema: Schema, train: FileColumns, image_shape: Any) -> Schema:
    """With what the training file shows, where `schema` does not know better."""
    table = train.table
    if image_shape is not None:
        image_shape = [whole_number("image_shape", side, 1) for side in np.ravel(image_shape).tolist()]
    elif train.width == table.width:
        image_shape = table.image_shape
    dropped = [(table.names and table.names[place]) or place + 1 for place in table.dropped_columns]
    return schema.replace(
        names=schema.names or train.names,
        image_shape=None if schema.coding.has_words else image_shape,
        dropped=list(dict.fromkeys([*schema.dropped, *dropped])),
    )


def _opened_beside(
    train: Table, split: str, path: str | Path, key: str | None, options: ReadOptions, schema: Schema
) -> Table:
    """A test or validation table. Without a key of its own, it takes the training file's."""
    own = dataclasses.replace(options, numbering=train.numbering, key=options.key if key is None else str(key))
    try:
        other = opened(path, own, schema, checked=ReadOptions(key=key))
    except InputError as error:
        raise InputError(error.message.marked.replace("``key``", f"``{split}_key``")) from None
    if options.key is not None and other.source == train.source:
        raise InputError(f"{train.source} would be both the training and the {split} rows. Set ``{split}_key``.")
    return other


def _is_weight_column(table: Table, asked: Any) -> bool:
    """Whether `row_weights` names a column, and neither a file nor the rule of similarity."""
    if asked is None or asked == "similarity":
        return False
    if not places_of(table, asked) and not Path(str(asked)).expanduser().is_file():
        raise InputError(f"``row_weights`` is {str(asked)!r}: not similarity, a file, or a column of {table.source}.")
    return bool(places_of(table, asked))


def _weights(columns: FileColumns, split: str, asked: Any, column: Any) -> np.ndarray | None:
    """From a column or, for the training rows, from a file of one column or one row."""
    if column is not None:
        values = read_columns(columns.table, places_of(columns.table, column, "row_weights")[:1]).cells
    elif asked in (None, "similarity") or split != "train":
        return None
    else:
        values = numbers_in(asked)
    return checked_weights(values.ravel() if values.size == max(values.shape, default=0) else values, len(columns))


def _remarks(data: Dataset, row_weights: Any) -> list[str | None]:
    """On the test rows and the weights."""
    units, has_own_test = data.units, data.test is not data.train
    if has_own_test and isinstance(coding := data.schema.coding, Labels | Mixed) and not units.alphabet:
        new = np.flatnonzero((units.feature_means(data.train) == 0) & (units.feature_means(data.test) > 0))
        for unit in new[:1]:
            column, label = [(n, label) for n, own in enumerate(coding.values, 1) for label in own][unit]
            warn_about_data(
                f"{len(new)} value(s) occur in the test rows and in no training row, such as {label!r} in modelled "
                f"column {column}. The model has them, with a small probability."
            )
    remarks = [overlap_note(data.train, data.test)] if has_own_test else []
    if data.train_weights is not None:
        for weights in (own for own in (data.train_weights, data.test_weights) if own is not None):
            checked_weights(weights, len(weights))  # A split may have been left with none but zeros.
        total = data.train_weights.sum()
        remarks.append(f"weighted by {Path(str(row_weights)).name}, the training rows count as {total:,.5g}")
    return remarks


def _warn_if_turned(table: Table, rows: int) -> None:
    if table.width >= max(100, 10 * rows):
        warn_about_data(
            f"{table.source} has {rows:,} rows of {table.width:,} columns. "
            "If it is units × samples, set ``row_axis=1``."
        )
