"""The rows that a training is given, and what its model keeps of them."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbmjax.data.dataset import Dataset
from rbmjax.data.weights import weights_of
from rbmjax.errors import InputError
from rbmjax.io.model_file import SavedModel
from rbmjax.model import RBM, in_zero_sum_gauge, schema_of
from rbmjax.schema.schema import Rows, Schema


def training_data(
    data: ArrayLike | Dataset,
    model: RBM | None = None,
    kind: str | None = None,
    row_weights: ArrayLike | str | None = None,
    valid: ArrayLike | None = None,
    split: str = "auto",
    groups: ArrayLike | str | None = None,
    kinds: Mapping | None = None,
) -> Dataset:
    """`data` for a visible layer of this `kind`, or for that of a `model` to go on with.

    `split` and `groups` govern any rows that are held out later. `groups` labels each row, or names a column.
    """
    if model is not None and kind not in (None, own := schema_of(model).coding.kind):
        raise InputError(f"``visible_units={kind!r}``, but those of ``init_from`` are {own}.")
    if kinds and (model is not None or isinstance(data, Dataset)):
        raise InputError("``kinds`` comes too late for a model or a Dataset. Give it where the table is first read.")
    dropped: tuple[str, ...] = ()
    # A model without a schema takes that of its data.
    schema = model and (model.schema or (data.schema if isinstance(data, Dataset | Rows) else None) or schema_of(model))
    if isinstance(groups, str):
        frame: Any = data
        if not hasattr(frame, "iloc") or groups not in frame.columns:
            raise InputError(f"``groups={groups!r}`` needs a DataFrame with that column.")
        data, groups, dropped = frame.drop(columns=groups), frame[groups], (groups,)
        valid = valid.drop(columns=list(dropped), errors="ignore") if hasattr(valid, "iloc") else valid  # type: ignore[union-attr]
    if isinstance(data, Dataset):
        dataset = data.encoded_by(schema or kind or data.schema)
        dataset.units.checked_rows(dataset.train)
    else:
        schema = schema or Schema.inferred([data] if valid is None else [data, valid], kind, kinds)
        rows = schema.encode(data)
        dataset = Dataset(rows, rows, "", schema=schema.replace(dropped=dropped or None), rule=schema.coding)
    if model is not None:
        model.with_schema(dataset.schema)  # Refuses a model of another size.
        dataset = dataclasses.replace(dataset, rule=None)
    if valid is not None:
        dataset = dataclasses.replace(dataset, valid=dataset.schema.encode(valid), valid_weights=None)
    if groups is not None:
        if np.shape(groups) != dataset.train.shape[:1]:
            raise InputError(f"``groups`` must be one label for each of {len(dataset.train):,} rows.")
        dataset = dataclasses.replace(dataset, train_groups=np.asarray(groups).astype(str))
    dataset = dataset if split == "auto" else dataclasses.replace(dataset, split=split)
    if isinstance(row_weights, str) and row_weights == "similarity":
        return dataset.weighted_by_similarity()
    if row_weights is None:
        return dataset
    weights = weights_of(dataset.train, dataset.units, row_weights)
    test_weights = weights if dataset.test is dataset.train else dataset.test_weights
    return dataclasses.replace(
        dataset, train_weights=weights, test_weights=test_weights, is_weighted_by_similarity=False
    )


def saved_model(data: Dataset, rbm: RBM, ladder: tuple[RBM, ...] | None = None) -> SavedModel:
    """`rbm` as it is handed to its user, knowing the table that it was trained on."""
    return SavedModel(in_zero_sum_gauge(rbm).with_schema(data.schema), data.marginals, ladder=ladder)
