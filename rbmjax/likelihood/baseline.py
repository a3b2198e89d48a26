"""The likelihood that any trained model has to beat."""

import numpy as np

from rbmjax.data.dataset import Dataset
from rbmjax.units.binary import independent_biases


def independent_log_likelihood(data: Dataset, split: str) -> float:
    """The score on `split` of a model with no hidden units, whose columns have the training rows' means."""
    biases = np.asarray(independent_biases(data.marginals), np.float64)
    means = data.marginals if split == "train" else getattr(data, split).mean(0)
    return float(means @ biases - np.logaddexp(0, biases).sum())
