"""Training on the validation rows too, once nothing is left to choose."""

import dataclasses
from typing import Any

import numpy as np

from rbmjax.data.dataset import Dataset
from rbmjax.data.weights import weights_of
from rbmjax.schema.schema import Rows


def with_validation_in_training(data: Dataset) -> Dataset:
    """`data` with its validation rows after its training rows, and none held out. The columns keep their coding."""
    if data.valid is None or data.is_whole_distribution:
        return dataclasses.replace(data, valid=None, valid_weights=None)
    parts = data.train, data.valid
    uncut = _joined(*(getattr(rows, "uncut", None) for rows in parts))
    train = Rows.of(np.concatenate([np.asarray(rows) for rows in parts]), data.schema, uncut)
    changes: dict[str, Any] = {"train": train, "train_labels": _joined(data.train_labels, data.valid_labels)}
    if data.is_weighted_by_similarity:
        changes["train_weights"] = weights_of(train, data.units, "similarity")
    elif data.train_weights is not None:
        # Rows that came without weights count as much as the average training row.
        usual = np.full(len(data.valid), data.train_weights.mean())
        changes["train_weights"] = _joined(
            data.train_weights, usual if data.valid_weights is None else data.valid_weights
        )
    if data.train_groups is not None:
        alone = np.char.add("validation row ", np.arange(len(data.valid)).astype(str))
        changes["train_groups"] = _joined(data.train_groups, alone if data.valid_groups is None else data.valid_groups)
    return dataclasses.replace(data, **changes, valid=None, valid_weights=None, valid_labels=None, valid_groups=None)


def _joined(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    return None if first is None or second is None else np.concatenate([first, second])
