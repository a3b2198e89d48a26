"""A data set: its splits, and what is known about its columns."""

import dataclasses
import functools
import hashlib

import numpy as np

from rbmjax._core.rows import column_means, empty_rows
from rbmjax.errors import InputError, checked_seed


@dataclasses.dataclass(frozen=True, eq=False)
class Modes:
    """The patterns that rows were generated around, and the true share of each."""

    centres: np.ndarray
    weights: np.ndarray

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        return ((2 * np.asarray(rows, np.float32) - 1) @ (2 * self.centres.astype(np.float32) - 1).T).argmax(1)


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """Rows as uint8 matrices of zeros and ones.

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

    @functools.cached_property
    def marginals(self) -> np.ndarray:
        """The means of the training columns."""
        return column_means(self.train)

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of every split's bits, in order. It does not depend on the kind of file they came from."""
        digest = hashlib.sha256()
        for rows in (self.train, self.valid, self.test):
            digest.update(b"none" if rows is None else repr(rows.shape).encode() + np.packbits(rows).tobytes())
        return digest.hexdigest()[:16]

    def with_validation(self, fraction: float, seed: int = 0) -> "Dataset":
        """Hold a `fraction` of the training rows out, chosen by `seed`. A whole distribution validates on all rows."""
        if self.valid is not None:
            raise InputError("This data already has validation rows. Set ``valid_fraction=0``.")
        kept, held = split_row_numbers(len(self.train), fraction, seed, "valid_fraction")
        if self.is_whole_distribution:
            return dataclasses.replace(self, valid=self.train)
        labels = (None, None) if self.train_labels is None else (self.train_labels[kept], self.train_labels[held])
        return dataclasses.replace(
            self,
            train=np.take(self.train, kept, axis=0, out=empty_rows(len(kept), self.train.shape[1]), mode="clip"),
            valid=self.train[held],
            train_labels=labels[0],
            valid_labels=labels[1],
        )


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
