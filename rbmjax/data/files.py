"""Your own data, from a file or an array."""

import contextlib
import dataclasses
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.rows import numeric_array, unpack_rows
from rbmjax.data.bits import packed_bits, unpacking
from rbmjax.data.columns import column_labels, kept_columns, matched_columns, refuse_labels
from rbmjax.data.dataset import Dataset, split_row_numbers
from rbmjax.data.greyscale import Threshold, greyscale_of
from rbmjax.data.overlap import unexplained_overlap
from rbmjax.data.readers import open_table
from rbmjax.data.readers.arrays import sliceable_table
from rbmjax.data.readers.table import ReadOptions, Table, require_options_apply
from rbmjax.errors import InputError, warn_about_data, whole_number
from rbmjax.io.storage import MAX_CELLS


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
) -> Dataset:
    """Read text, LIBSVM, .npy, .npz, SciPy sparse, IDX, .mat, HDF5, Parquet or .xlsx.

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
    """
    seed = whole_number("seed", seed, 0)
    options = ReadOptions(
        None if key is None else str(key), header, delimiter, skip_rows, row_axis, max_cells, encoding
    )
    drop = [drop_columns] if isinstance(drop_columns, str | int) else list(drop_columns or ())
    drop += [] if label_column is None else [label_column]
    source = open_table(path, options)
    require_options_apply(source, options)
    table, kept = _modelled(source, drop, packed, must_exist=True)
    if not keep_labels and columns is None:
        refuse_labels(table, kept, is_grey=binarize is not None)
    if columns is not None:
        kept = matched_columns(table, kept, columns, len(columns), "the model")
    names = tuple(table.names[place] for place in kept) if table.names else None
    shape = _image_shape(image_shape, table, len(kept))
    greyscale = greyscale_of(table, kept, binarize, threshold, grey_range)
    bits = {"train": packed_bits(table, kept, greyscale, seed, is_training=True)}
    labels = {"train": _labels(source, label_column)}
    notes = [_describe(table, len(bits["train"]), len(kept))]
    if "row_axis" in source.options_used and row_axis is None and shape is None:
        _warn_if_turned(source, len(bits["train"]))

    others = {"test": (test_path, test_key), "valid": (valid_path, valid_key)}
    for draw, (split, (other_path, other_key)) in enumerate(others.items(), 1):
        if other_path is not None or other_key is not None:
            other_source = _open_other(split, other_path or path, other_key, options, source)
            other, order = _modelled(other_source, drop, packed, must_exist=False)
            order = matched_columns(other, order, names, len(kept), table.source)
            bits[split], labels[split] = (
                packed_bits(other, order, greyscale, seed + draw),
                _labels(other_source, label_column),
            )
            notes.append(_describe(other, len(bits[split]), len(kept), unless_in=table))
            if np.array_equal(bits[split], bits["train"]):
                notes.append(f"{split} rows = training rows")

    if "test" not in bits and test_fraction == 0:
        notes.append("test rows = training rows")
    elif "test" not in bits:
        train, test = split_row_numbers(len(bits["train"]), test_fraction, seed, "test_fraction")
        bits |= {"train": bits["train"][train], "test": bits["train"][test]}
        if (known := labels["train"]) is not None:
            labels |= {"train": known[train], "test": known[test]}
        notes.append(f"a seeded {100 * test_fraction:g}% held out as test rows")
    rows = {split: unpack_rows(own, len(kept)) for split, own in bits.items()}
    if "test rows = training rows" not in notes and (share := unexplained_overlap(rows["train"], rows["test"])):
        notes.append(f"{share:.0%} of the test rows also occur in training")
    return Dataset(
        rows["train"],
        rows.get("test", rows["train"]),
        "; ".join(notes),
        rows.get("valid"),
        shape,
        names,
        (greyscale.low, greyscale.high) if greyscale and greyscale.is_from_range else None,
        train_labels=labels["train"],
        test_labels=labels.get("test", labels["train"]),
        valid_labels=labels.get("valid"),
        thresholds=greyscale.threshold if greyscale and isinstance(greyscale.threshold, np.ndarray) else None,
    )


def _modelled(
    table: Table, drop: list[str | int], packed: bool | int | None, must_exist: bool
) -> tuple[Table, list[int]]:
    """The table of values that become bits, and which of its columns."""
    kept = kept_columns(table, drop, must_exist)
    if not packed:
        return table, kept
    table = unpacking(table, kept, packed)
    return table, list(range(table.width))


def _labels(table: Table, column: str | int | None) -> np.ndarray | None:
    return table.labels if column is None else column_labels(table, column)


def _warn_if_turned(table: Table, rows: int) -> None:
    if table.width >= max(100, 10 * rows):
        warn_about_data(
            f"{table.source} has {rows:,} rows of {table.width:,} columns. "
            "If it is units × samples, set ``row_axis=1``."
        )


def _open_other(split: str, path: str | Path, key: str | None, options: ReadOptions, train: Table) -> Table:
    """A test or validation table. Without a key of its own, it takes the training file's."""
    options = dataclasses.replace(options, numbering=train.numbering)
    try:
        other = open_table(path, options if key is None else dataclasses.replace(options, key=str(key)))
        require_options_apply(other, ReadOptions(key=key))
    except InputError as error:
        raise InputError(error.message.marked.replace("``key``", f"``{split}_key``")) from None
    if options.key is not None and other.source == train.source:
        raise InputError(f"{train.source} would be both the training and the {split} rows. Set ``{split}_key``.")
    return other


def from_array(
    array: ArrayLike, *, binarize: str | float | None = None, threshold: Threshold = None, seed: int = 0
) -> np.ndarray:
    """An `array`, sparse matrix or DataFrame as uint8 rows. `binarize`, `threshold` and `seed`: see `from_file`."""
    table = sliceable_table("The array", _sliceable(array), ReadOptions())
    columns = list(range(table.width))
    return unpack_rows(
        packed_bits(table, columns, greyscale_of(table, columns, binarize, threshold), seed, is_training=True),
        table.width,
    )


def _sliceable(array: ArrayLike) -> object:
    """Beyond what the gate takes, the readers understand words such as yes and no, and named fields."""
    if hasattr(array, "tocsr"):
        return array
    with contextlib.suppress(ValueError):
        if isinstance(array, list | tuple | np.ndarray) and np.asarray(array).dtype.kind in "USV":
            return np.asanyarray(array)
    return numeric_array(array)


def _describe(table: Table, rows: int, width: int, unless_in: Table | None = None) -> str:
    notes = [note for topic, note in table.notes.items() if unless_in is None or unless_in.notes.get(topic) != note]
    return f"{Path(table.source).name} ({', '.join([f'{rows:,} rows × {width:,} columns', *notes])})"


def _image_shape(asked: Sequence[int] | None, table: Table, width: int) -> tuple[int, int] | None:
    if asked is None:
        return table.image_shape if width == table.width else None
    sides = [whole_number("image_shape", side, 1) for side in asked] if isinstance(asked, list | tuple) else []
    if len(sides) != 2 or math.prod(sides) != width:
        raise InputError(f"``image_shape={asked}`` must be [height,width] with {width} pixels in all.")
    return sides[0], sides[1]
