"""The rows that a search chooses on, and those that its final model learns from."""

import dataclasses

from rbmjax.data.dataset import Dataset
from rbmjax.data.rejoining import with_validation_in_training

_HELD_SHARE = 0.2
# Fewer validation rows than this are too noisy to choose on, and more than that add nothing.
_ENOUGH_ROWS, _MOST_ROWS = 100, 2000
_MOST_FOLDS = 5


def folds_of(data: Dataset) -> list[Dataset]:
    """Splits into training and validation rows: the data's own if it has one, and more while the rows are few.

    None of them holds a test row, and all keep the one coding of the columns, so that they share compiled programs.
    """
    blind = dataclasses.replace(
        data, test=data.train, test_weights=data.train_weights, test_labels=None, test_groups=None, rule=None
    )
    whole = with_validation_in_training(blind)
    share = min(_HELD_SHARE, _MOST_ROWS / len(whole.train))
    folds = [blind if blind.valid is not None else whole.with_validation(share)]
    while not data.is_whole_distribution and len(folds) < _MOST_FOLDS and held_out_rows(folds) < _ENOUGH_ROWS:
        folds.append(whole.with_validation(share, seed=len(folds)))
    return folds


def held_out_rows(folds: list[Dataset]) -> int:
    return sum(len(fold.valid) for fold in folds if fold.valid is not None)
