"""The rows that a training is given, and what its model keeps of them."""

import dataclasses

from numpy.typing import ArrayLike

from rbmjax.data.dataset import Dataset
from rbmjax.data.weights import weights_of
from rbmjax.errors import InputError
from rbmjax.io.model_file import SavedModel
from rbmjax.model import RBM, in_zero_sum_gauge
from rbmjax.units.kinds import visible_layer


def training_data(
    data: ArrayLike | Dataset,
    model: RBM | None = None,
    kind: str | None = None,
    row_weights: ArrayLike | str | None = None,
    valid: ArrayLike | None = None,
) -> Dataset:
    """`data` for a visible layer of this `kind`, or for that of a `model` to go on with."""
    if model is not None and kind not in (None, model.visible_units.name):
        raise InputError(f"``visible_units={kind!r}``, but those of ``init_from`` are {model.visible_units.name}.")
    size = None if model is None else model.visible
    if isinstance(data, Dataset):
        dataset = data.with_units(model.visible_units if model else kind or data.units)
        dataset = dataclasses.replace(dataset, train=dataset.units.checked_rows(dataset.train, size))
    else:
        units = (
            model.visible_units
            if model
            else visible_layer(kind or "binary", [data] if valid is None else [data, valid])
        )
        rows = units.checked_rows(data, size)
        dataset = Dataset(rows, rows, "", units=units)
    if valid is not None:
        rows = dataset.units.checked_rows(valid, dataset.units.features(dataset.train[:1]).shape[1])
        dataset = dataclasses.replace(dataset, valid=rows, valid_weights=None)
    if row_weights is not None:
        weights = weights_of(dataset.train, dataset.units, row_weights)
        test_weights = weights if dataset.test is dataset.train else dataset.test_weights
        dataset = dataclasses.replace(dataset, train_weights=weights, test_weights=test_weights)
    return dataset


def saved_model(data: Dataset, rbm: RBM, ladder: tuple[RBM, ...] | None = None) -> SavedModel:
    """`rbm` as it is handed to its user, knowing the table that it was trained on."""
    described = data.marginals, data.image_shape, data.columns, data.grey_range
    return SavedModel(in_zero_sum_gauge(rbm), *described, ladder, data.thresholds)
