"""The rows that a search chooses on."""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np

from rbmjax._core.rows import has_gaps, known_weights
from rbmjax.data.dataset import Dataset
from rbmjax.data.rejoining import with_validation_in_training
from rbmjax.errors import InputError

_HELD_SHARE = 0.2
# Fewer validation rows than this are too noisy to choose on, and more than that add nothing.
_ENOUGH_ROWS, _MOST_ROWS = 100, 2000
_MOST_FOLDS, _MOST_ATTEMPTS = 5, 100


@dataclasses.dataclass(frozen=True)
class Fold:
    """Training and validation rows. It learns from this `share` of the final model's rows."""

    data: Dataset
    share: float

    @property
    def held_out(self) -> int:
        return 0 if self.data.valid is None else len(self.data.valid)


def folds_of(data: Dataset, final_rows: int) -> list[Fold]:
    """The data's own split if it has one, and random ones while the validation rows are few. None has a test row."""
    no_test: dict = {"test": data.train, "test_weights": data.train_weights, "test_labels": None, "test_groups": None}
    # Without its rule, the coding of the columns stays the same in every fold.
    data = dataclasses.replace(data, **no_test, rule=None)
    if data.is_weighted_by_similarity and data.valid is not None:
        data = data.weighted_by_similarity()  # The validation rows had counted their relatives among the test rows.
    splits = itertools.chain([] if data.valid is None else [data], _random_splits(with_validation_in_training(data)))
    folds: list[Fold] = []
    for split in itertools.islice(splits, 1 if data.is_whole_distribution else _MOST_FOLDS):
        folds.append(_filled(split, final_rows))
        if sum(fold.held_out for fold in folds) >= _ENOUGH_ROWS:
            break
    if not folds:
        raise InputError(
            "There are too few rows, or too few known cells, to hold any out for a search. Give more rows."
        )
    return folds


def _random_splits(whole: Dataset) -> Iterator[Dataset]:
    """Those that leave every column a known cell to learn from."""
    fraction = min(_HELD_SHARE, _MOST_ROWS / len(whole.train))
    for seed in range(_MOST_ATTEMPTS if len(whole.train) > 1 else 0):
        split = whole.with_validation(fraction, seed)
        if not has_gaps(split.train) or known_weights(split.train, split.train_weights).all():
            yield split


def _filled(data: Dataset, count: int) -> Fold:
    """With training rows repeated until there are `count`, so that it runs the final training's compiled code."""
    places = np.arange(count) * len(data.train) // count
    weights = None if data.train_weights is None else data.train_weights[places] / np.bincount(places)[places]
    filled = dataclasses.replace(
        data, train=data.train[places], train_weights=weights, train_labels=None, train_groups=None
    )
    return Fold(filled, min(len(data.train) / count, 1))
