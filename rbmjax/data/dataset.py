"""A data set: its splits, and what is known about its columns."""

import dataclasses
import functools
import hashlib
import warnings
from typing import Any

import numpy as np

from rbmjax._core.rows import empty_rows, has_gaps, known_cells
from rbmjax.data.splits import SPLIT_RULES, relatives_in, split_rows
from rbmjax.data.weights import weights_of
from rbmjax.errors import InputError, require_between
from rbmjax.schema.coding import Coding
from rbmjax.schema.columns import Columns
from rbmjax.schema.schema import Rows, Schema
from rbmjax.units.base import Units
from rbmjax.units.binary import Binary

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
    """Matrices of rows, which know their `schema`: uint8 bits, unless that says otherwise.

    A split with missing cells is float32, with NaN in those cells.

    Args:
        train, test, valid: The splits.
        description: One line that says what was read, and how.
        schema: How the table became these rows.
        image_shape, columns, units: The schema's image shape, names and visible layer. They may be given in its place.
        is_whole_distribution: The rows are every pattern there is, so none can be held out.
        train_labels, test_labels, valid_labels: Each row's class, if known.
        modes: The patterns that the rows were generated around, if known.
        train_weights, test_weights, valid_weights: How much each row counts in training and in a mean likelihood.
        is_weighted_by_similarity: The training rows' weights are then counted again whenever some are held out.
        split, train_groups, test_groups, valid_groups: The rule by which rows are held out, and each row's group.
        test_places: Where the test rows stood, if one table was split.
        rule: The coding before it learned from the training rows. It learns again whenever some are held out.
    """

    train: np.ndarray
    test: np.ndarray
    description: str
    valid: np.ndarray | None = None
    image_shape: tuple[int, int] | None = None
    columns: tuple[str, ...] | None = None
    _: dataclasses.KW_ONLY
    schema: Schema = None  # type: ignore[assignment]
    units: Units = None  # type: ignore[assignment]
    is_whole_distribution: bool = False
    train_labels: np.ndarray | None = None
    test_labels: np.ndarray | None = None
    valid_labels: np.ndarray | None = None
    modes: Modes | None = None
    train_weights: np.ndarray | None = None
    test_weights: np.ndarray | None = None
    valid_weights: np.ndarray | None = None
    is_weighted_by_similarity: bool = False
    split: str = "auto"
    train_groups: np.ndarray | None = None
    test_groups: np.ndarray | None = None
    valid_groups: np.ndarray | None = None
    test_places: np.ndarray | None = None
    rule: Coding | None = None

    def __post_init__(self) -> None:
        if self.split not in SPLIT_RULES:
            raise InputError(f"``split`` must be auto, random or groups, not {self.split!r}.")
        schema = self.schema or getattr(self.train, "schema", None)
        schema = schema or Schema.of_layer(self.units or Binary(), self.train.shape[1])
        schema = schema.replace(names=self.columns, image_shape=self.image_shape)
        # Splits that are one array stay one.
        views = {id(rows): Rows.of(rows, schema, getattr(rows, "uncut", None)) for rows in self._splits.values()}
        self.__dict__.update({split: views[id(rows)] for split, rows in self._splits.items()}, schema=schema)
        self.__dict__.update(units=schema.units, columns=schema.names, image_shape=schema.image_shape)

    def weights(self, split: str) -> np.ndarray | None:
        """Those of the `split` "train", "valid" or "test"."""
        return getattr(self, f"{split}_weights")

    def relatives(self, split: str) -> np.ndarray | None:
        """A label that related rows of this `split` share, or None if they are separate draws."""
        return relatives_in(getattr(self, split), getattr(self, f"{split}_groups"), self.units.alphabet)

    @functools.cached_property
    def marginals(self) -> np.ndarray:
        """The means of the training columns' known cells. A categorical one has a mean for each value."""
        return self.units.feature_means(self.train, self.train_weights)

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of every split's values, in order. It does not depend on the kind of file they came from."""
        digest, coding = hashlib.sha256(), self.schema.coding
        for split in SPLITS:
            if (rows := getattr(self, split)) is None:
                digest.update(b"none")
            else:
                cells = np.packbits(rows) if coding.kind == "binary" and not has_gaps(rows) else rows
                digest.update(repr(rows.shape).encode() + cells.tobytes())
            if coding.kind == "mixed" and (uncut := getattr(rows, "uncut", None)) is not None:
                digest.update(uncut.tobytes())
            if (weights := self.weights(split)) is not None:
                digest.update(np.asarray(weights, np.float32).tobytes())
        if coding.kind != "binary":
            digest.update(repr([coding.kind, getattr(coding, "values", getattr(coding, "offset", None))]).encode())
        return digest.hexdigest()[:16]

    def with_validation(self, fraction: float, seed: int = 0) -> "Dataset":
        """Hold a `fraction` of the training rows out, chosen by `seed`. A whole distribution validates on all rows."""
        if self.valid is not None:
            raise InputError("This data already has validation rows. Set ``valid_fraction=0``.")
        require_between("valid_fraction", fraction, 0, 1, strict=True)
        if self.is_whole_distribution:
            return dataclasses.replace(self, valid=self.train, valid_weights=self.train_weights)
        return self._holding_out("valid", fraction, seed)

    def with_test(self, fraction: float, seed: int = 0) -> "Dataset":
        """Make a `fraction` of the training rows, chosen by `seed`, its only test rows."""
        return self._holding_out("test", fraction, seed)

    def moved(self, split: str, kept: np.ndarray, held: np.ndarray) -> "Dataset":
        """With the training rows numbered `held` in that `split`, and those numbered `kept` left."""
        room = empty_rows(len(kept), self.train.shape[1]) if self.train.dtype == np.uint8 else None
        uncut = getattr(self.train, "uncut", None)
        train = Rows.of(np.take(self.train, kept, 0, room, "clip"), self.schema, None if uncut is None else uncut[kept])
        changes: dict[str, Any] = {"train": train, split: self.train[held]}
        if has_gaps(self.train):  # A part that is complete gets the type of complete rows.
            changes = {
                name: Rows.of(self.units.checked_rows(rows), self.schema, rows.uncut) for name, rows in changes.items()
            }
        for extra in ("labels", "weights", "groups"):
            if (values := getattr(self, f"train_{extra}")) is not None:
                changes |= {f"train_{extra}": values[kept], f"{split}_{extra}": values[held]}
        data = dataclasses.replace(self, **changes, test_places=held if split == "test" else None)
        if self.split == "format_1":
            return data
        data = data._learned_again()
        if self.is_weighted_by_similarity:
            data = dataclasses.replace(data, train_weights=weights_of(data.train, self.units, "similarity"))
        return data

    def without_empty_rows(self) -> "Dataset":
        """Less the training rows that have no known cell. Every model gives those the probability 1."""
        if not has_gaps(self.train) or (is_kept := known_cells(self.train).any(1)).all():
            return self
        fields = ("train", "train_labels", "train_weights", "train_groups")
        kept: dict = {field: values[is_kept] for field in fields if (values := getattr(self, field)) is not None}
        kept["train"] = self.units.checked_rows(kept["train"])
        return dataclasses.replace(self, **kept)

    def weighted_by_similarity(self) -> "Dataset":
        """Each row counts as 1 over the number of its relatives. Only held-out rows count those of other splits."""
        splits = {split: rows for split, rows in self._splits.items() if split == "train" or rows is not self.train}
        together = weights_of(np.concatenate(list(splits.values())), self.units, "similarity")
        weights = dict(zip(splits, np.split(together, np.cumsum([*map(len, splits.values())])), strict=False))
        if len(splits) > 1 and self.split != "format_1":
            weights["train"] = weights_of(self.train, self.units, "similarity")
        fields: dict = {f"{split}_weights": weights.get(split, weights["train"]) for split in self._splits}
        return dataclasses.replace(self, **fields, is_weighted_by_similarity=True)

    def encoded_by(self, schema: Schema | str) -> "Dataset":
        """The same table as the rows of a model's `schema`, or of another kind of unit. As spins, 0 becomes -1."""
        schema = Schema.inferred(list(self._splits.values()), schema) if isinstance(schema, str) else schema
        if schema.has_rows_like(self.schema):
            return dataclasses.replace(self, columns=self.columns or schema.names)
        rows = {id(rows): schema.encode(rows) for rows in self._splits.values()}
        splits: dict = {split: rows[id(own)] for split, own in self._splits.items()}
        shape = schema.image_shape or (None if schema.coding.has_words else self.image_shape)
        return dataclasses.replace(
            self, **splits, schema=schema, columns=schema.names or self.columns, image_shape=shape, rule=None
        )

    @property
    def _splits(self) -> dict[str, np.ndarray]:
        return {split: rows for split in SPLITS if (rows := getattr(self, split)) is not None}

    def _holding_out(self, split: str, fraction: float, seed: int) -> "Dataset":
        rows = self.train if (uncut := getattr(self.train, "uncut", None)) is None else uncut
        related = self.split, self.train_groups, self.units.alphabet
        return self.moved(split, *split_rows(rows, fraction, seed, f"{split}_fraction", *related)[:2])

    def _learned_again(self) -> "Dataset":
        """With the thresholds or scales of the training rows that are left."""
        if self.rule is None:
            return self
        is_real = not self.units.is_discrete
        rule = self.schema.coding if is_real else self.rule
        cells: dict[str, Any] = {
            split: rule.decode(np.asarray(rows)) if is_real else getattr(rows, "uncut", None)
            for split, rows in self._splits.items()
        }
        if any(own is None for own in cells.values()):
            return self
        with warnings.catch_warnings(action="ignore"):  # They were given when the table was read.
            schema = self.schema.replace(coding=rule.learned(Columns(cells["train"], self.columns)))
            splits: dict = {split: schema.rows_of(Columns(own)) for split, own in cells.items()}
        return dataclasses.replace(self, **splits, schema=schema)
