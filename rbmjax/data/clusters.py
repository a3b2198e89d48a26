"""A hard case for samplers: well separated clusters with known, unequal weights."""

from collections.abc import Sequence

import numpy as np

from rbmjax.data.dataset import Dataset, Modes
from rbmjax.errors import InputError, require_between, whole_number
from rbmjax.io.storage import MAX_CELLS, require_within_limit


def clusters(
    width: int = 64, weights: Sequence[float] = (0.5, 0.25, 0.15, 0.1), noise: float = 0.05, rows: int = 10_000
) -> Dataset:
    """`rows` copies of random patterns of `width` bits, one per weight, with each bit flipped with probability `noise`.

    Each split holds the clusters in the proportions of `weights`, up to rounding. Labels are cluster numbers.
    """
    width, rows = whole_number("width", width, 8), whole_number("rows", rows, 10)
    require_within_limit("Each split of the clusters", (rows, width), MAX_CELLS)
    if isinstance(noise, bool) or not isinstance(noise, int | float):
        raise InputError(f"``noise`` must be a number, not {noise!r}.")
    require_between("noise", noise, 0, 0.25)
    shares = np.asarray(weights)
    if shares.ndim != 1 or len(shares) < 2 or shares.dtype.kind not in "iuf" or not (shares > 0).all():
        raise InputError(f"``weights`` must be two or more positive numbers, not {weights}.")
    shares = shares / shares.sum()

    # NumPy promises that RandomState's stream never changes, and stored runs rely on the same rows.
    generator = np.random.RandomState(0)
    modes = Modes(generator.randint(0, 2, (len(shares), width)).astype(np.uint8), shares)
    splits = []
    for _ in ("train", "test"):
        labels = generator.permutation(np.searchsorted(shares.cumsum(), (np.arange(rows) + 0.5) / rows))
        splits.append((modes.centres[labels] ^ (generator.random_sample((rows, width)) < noise), labels))
    (train, train_labels), (test, test_labels) = splits
    if (modes.nearest(train) != train_labels).mean() > 0.002:
        raise InputError("These clusters overlap, so rows cannot be told apart. Raise ``width`` or lower ``noise``.")
    description = f"{len(shares)} clusters in {width} bits, with weights {', '.join(f'{x:.3g}' for x in shares)}"
    return Dataset(train, test, description, train_labels=train_labels, test_labels=test_labels, modes=modes)
