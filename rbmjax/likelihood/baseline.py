"""The likelihood that any trained model has to beat."""

from typing import cast

import numpy as np

from rbmjax.data.dataset import Dataset
from rbmjax.units.gaussian import Gaussian


def independent_log_likelihood(data: Dataset, split: str) -> float:
    """The score on `split` of a model with no hidden units, whose columns have the training rows' statistics."""
    units, rows, weights = data.units, getattr(data, split), data.weights(split)
    if not units.is_discrete:
        # The best independent Gaussians, whatever precisions a model has learned since.
        train, features = (units.features(x).astype(np.float64) for x in (data.train, rows))
        variances = np.average((train - data.marginals) ** 2, 0, data.train_weights)
        squares = np.average((features - data.marginals) ** 2, 0, weights)
        scales = cast(Gaussian, units).scale
        return float(-(squares / variances + np.log(2 * np.pi * variances)).sum() / 2 - np.log(scales).sum())
    field = units.field_for(data.marginals)
    means = data.marginals if split == "train" else units.feature_means(rows, weights)
    return float(means @ np.asarray(field, np.float64) - float(units.log_partition(field)))
