"""A data set: its splits, and what is known about its columns."""

import dataclasses
import functools
import hashlib

import numpy as np

from rbmjax._core.rows import empty_rows
from rbmjax.errors import InputError, checked_seed
from rbmjax.units.base import Units
from rbmjax.units.binary import Binary
from rbmjax.units.categorical import Categorical
from rbmjax.units.kinds import visible_layer

SPLITS = ("train", "valid", "test")


@dataclasses.dataclass(frozen=True, eq=False)
class Modes:
    """The patterns that rows were generated around, and the true share of each."""

    centres: np.ndarray
    weights: np.ndarray

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        return ((2 * np.asarray(rows > 0, np.float32) - 1) @ (2 * self.centres.astype(np.float32) - 1).T).argmax(1)


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """Matrices of rows: uint8 bits, unless `units` says otherwise.

    Args:
        train, test, valid: The splits.
        description: One line that says what was read, and how.
        image_shape: The height and width of a row, if it is an image.
        columns: The columns' names.
        grey_range: The values that became probability 0 and 1, if binarization took them from the data.
        is_whole_distribution: The rows are every pattern there is, so none can be held out.
        train_labels, test_labels, valid_labels: Each row's class, if known.
        modes: The patterns that the rows were generated around, if known.
        thresholds: Each column's own, if binarization took them from the data.
        units: The visible layer that models these rows.
        train_weights, test_weights, valid_weights: How much each row counts in training and in a mean likelihood.
    """

    train: np.ndarray
    test: np.ndarray
    description: str
    valid: np.ndarray | None = None
    image_shape: tuple[int, int] | None = None
    columns: tuple[str, ...] | None = None
    grey_range: tuple[float, float] | None = None
    is_whole_distribution: bool = False
    train_labels: np.ndarray | None = None
    test_labels: np.ndarray | None = None
    valid_labels: np.ndarray | None = None
    modes: Modes | None = None
    thresholds: np.ndarray | None = None
    units: Units = dataclasses.field(default_factory=Binary)
    train_weights: np.ndarray | None = None
    test_weights: np.ndarray | None = None
    valid_weights: np.ndarray | None = None

    def weights(self, split: str) -> np.ndarray | None:
        """Those of the `split` "train", "valid" or "test"."""
        return getattr(self, f"{split}_weights")

    @functools.cached_property
    def marginals(self) -> np.ndarray:
        """The means of the training columns. A categorical one has a mean for each value."""
        return self.units.feature_means(self.train, self.train_weights)

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of every split's values, in order. It does not depend on the kind of file they came from."""
        digest, is_binary = hashlib.sha256(), isinstance(self.units, Binary)
        for split in SPLITS:
            if (rows := getattr(self, split)) is None:
                digest.update(b"none")
            else:
                digest.update(repr(rows.shape).encode() + (np.packbits(rows) if is_binary else rows).tobytes())
            if (weights := self.weights(split)) is not None:
                digest.update(np.asarray(weights, np.float32).tobytes())
        if not is_binary:
            digest.update(repr([self.units.name, getattr(self.units, "values", None)]).encode())
        return digest.hexdigest()[:16]

    def with_validation(self, fraction: float, seed: int = 0) -> "Dataset":
        """Hold a `fraction` of the training rows out, chosen by `seed`. A whole distribution validates on all rows."""
        if self.valid is not None:
            raise InputError("This data already has validation rows. Set ``valid_fraction=0``.")
        kept, held = split_row_numbers(len(self.train), fraction, seed, "valid_fraction")
        if self.is_whole_distribution:
            return dataclasses.replace(self, valid=self.train, valid_weights=self.train_weights)
        room = empty_rows(len(kept), self.train.shape[1]) if self.train.dtype == np.uint8 else None
        changes = {"train": np.take(self.train, kept, axis=0, out=room, mode="clip"), "valid": self.train[held]}
        for extra in ("labels", "weights"):
            if (values := getattr(self, f"train_{extra}")) is not None:
                changes |= {f"train_{extra}": values[kept], f"valid_{extra}": values[held]}
        return dataclasses.replace(self, **changes)  # type: ignore[arg-type]

    def with_units(self, units: Units | str) -> "Dataset":
        """The same rows for other visible `units`: a kind by name, or a model's own. Bits become spins as 0 → -1."""
        if units is self.units or units == self.units.name or type(units) is type(self.units) is Binary:
            return self
        splits = {split: rows for split in SPLITS if (rows := getattr(self, split)) is not None}
        if isinstance(self.units, Categorical):
            if getattr(units, "name", units) != "categorical":
                raise InputError(f"{self.description} is categorical, so its visible units must be too.")
            splits = {split: self.units.words(rows) for split, rows in splits.items()}
        layer = visible_layer(units, list(splits.values())) if isinstance(units, str) else units
        checked: dict = {split: layer.checked_rows(rows) for split, rows in splits.items()}
        return dataclasses.replace(self, units=layer, **checked)


def split_row_numbers(count: int, fraction: float, seed: int, setting: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows to keep and the rows to hold out, each in their original order and never empty."""
    if not isinstance(fraction, int | float) or not 0 < fraction < 1:
        raise InputError(f"``{setting}`` must be strictly between 0 and 1, not {fraction}.")
    if count < 2:
        raise InputError(f"``{setting}`` cannot split {count} row. Give more rows, or a separate file.")
    # NumPy promises that RandomState's stream never changes, and stored runs rely on the same split.
    order = np.random.RandomState(checked_seed(seed)).permutation(count)
    held = min(max(round(count * fraction), 1), count - 1)
    return np.sort(order[held:]), np.sort(order[:held])
