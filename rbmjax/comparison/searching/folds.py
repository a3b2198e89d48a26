"""The rows that a search chooses on."""

import dataclasses

import numpy as np

from rbmjax.data.dataset import Dataset
from rbmjax.data.rejoining import with_validation_in_training

_HELD_SHARE = 0.2
# Fewer validation rows than this are too noisy to choose on, and more than that add nothing.
_ENOUGH_ROWS, _MOST_ROWS = 100, 2000
_MOST_FOLDS = 5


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
    whole = with_validation_in_training(data)
    fraction = min(_HELD_SHARE, _MOST_ROWS / len(whole.train))
    folds = [_filled(whole.with_validation(fraction) if data.valid is None else data, final_rows)]
    most = 1 if data.is_whole_distribution else _MOST_FOLDS
    while len(folds) < most and sum(fold.held_out for fold in folds) < _ENOUGH_ROWS:
        folds.append(_filled(whole.with_validation(fraction, seed=len(folds)), final_rows))
    return folds


def _filled(data: Dataset, count: int) -> Fold:
    """With training rows repeated until there are `count`, so that it runs the final training's compiled code."""
    places = np.arange(count) * len(data.train) // count
    weights = None if data.train_weights is None else data.train_weights[places] / np.bincount(places)[places]
    filled = dataclasses.replace(
        data, train=data.train[places], train_weights=weights, train_labels=None, train_groups=None
    )
    return Fold(filled, min(len(data.train) / count, 1))
