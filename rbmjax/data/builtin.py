"""Data sets that need no file and no network."""

import lzma
from importlib import resources

import numpy as np

from rbmjax._core.rows import unpack_rows
from rbmjax.data.dataset import Dataset
from rbmjax.errors import InputError, whole_number

_TRAIN_DIGITS, _ALL_DIGITS, _BYTES_PER_DIGIT = 60_000, 70_000, 98
_MAX_SIDE = 16


def mnist(train_rows: int | None = None) -> Dataset:
    """All 70,000 MNIST digits at pixel > 127, with labels (LeCun, Cortes and Burges; see MNIST-NOTICE.txt).

    `train_rows` keeps only so many of the first training digits.
    """
    kept = _TRAIN_DIGITS if train_rows is None else whole_number("train_rows", train_rows, 1)
    if kept > _TRAIN_DIGITS:
        raise InputError(f"``train_rows={kept}``, but MNIST has {_TRAIN_DIGITS:,} training digits.")
    raw = np.frombuffer(lzma.decompress((resources.files(__package__) / "mnist.xz").read_bytes()), np.uint8)
    packed, labels = raw[:-_ALL_DIGITS].reshape(_ALL_DIGITS, _BYTES_PER_DIGIT), raw[-_ALL_DIGITS:]
    return Dataset(
        train=unpack_rows(packed[:kept], 784),
        test=unpack_rows(packed[_TRAIN_DIGITS:], 784),
        description="MNIST at pixel > 127" + (f", the first {kept:,} training digits" if train_rows else ""),
        image_shape=(28, 28),
        train_labels=labels[:kept],
        test_labels=labels[_TRAIN_DIGITS:],
    )


def bars_and_stripes(side: int = 4) -> Dataset:
    """Every `side` × `side` image of whole rows or whole columns (MacKay 2003).

    The blank and the full one arise both ways. They are the entire distribution, so they are also the test rows.
    """
    if (side := whole_number("side", side, 2)) > _MAX_SIDE:
        raise InputError(f"``side={side}`` would make 2^{side + 1} images. The most is {_MAX_SIDE}.")
    lines = ((np.arange(2**side)[:, None] >> np.arange(side)) & 1).astype(np.uint8)
    rows = np.concatenate([np.repeat(lines, side, axis=1), np.tile(lines, side)])
    description = f"{side}×{side} bars and stripes (test rows = training rows)"
    return Dataset(rows, rows, description, image_shape=(side, side), is_whole_distribution=True)


def shifting_bar(length: int = 9, bar: int = 1) -> Dataset:
    """A run of `bar` ones at each place on a ring of `length` pixels (Melchior, Fischer and Wiskott 2016)."""
    length, bar = whole_number("length", length, 2), whole_number("bar", bar, 1)
    if not bar < length <= 10_000:
        raise InputError(f"``length`` must be above ``bar`` ({bar}) and at most 10,000, not {length}.")
    first = (np.arange(length) < bar).astype(np.uint8)
    rows = np.stack([np.roll(first, shift) for shift in range(length)])
    description = f"A bar of {bar} shifting over {length} pixels (test rows = training rows)"
    return Dataset(rows, rows, description, image_shape=(1, length), is_whole_distribution=True)
