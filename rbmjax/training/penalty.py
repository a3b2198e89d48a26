"""A penalty on the weights that fits the data."""

import numpy as np

from rbmjax.data.dataset import Dataset

# These were fitted to the best penalties of 13 tables, whole and cut, on validation rows.
_STRENGTH, _NARROWNESS, _MANY_ROWS = 1.3, 5, 25_000
_SAMPLE_ROWS = 1000
# What rows that show no correlation at all are taken to have.
_LEAST_SIGNAL = 0.001


def auto_penalty(data: Dataset, hidden_units: str = "binary") -> float:
    """The `l1_squared` for the training rows of `data`, in a model with these `hidden_units`.

        1.3 · Σ variances / rows · (1 / signal + 5 / columns)^¼ · (1 + rows / 25,000)^½

    Σ variances / rows is the size of the covariance that chance alone makes among the features. The signal is the
    columns' squared covariances in excess of chance, as a multiple of it.
    """
    if data.is_whole_distribution:  # There is nothing to overfit.
        return 0.0
    weights = np.ones(len(data.train)) if data.train_weights is None else np.asarray(data.train_weights, np.float64)
    generator = np.random.RandomState(0)  # Its stream never changes, and so neither does a run's identity.
    chosen = generator.permutation(np.flatnonzero(weights))[:_SAMPLE_ROWS]
    rows, weights_of_rows = data.train[chosen], weights[chosen]
    shuffled = np.column_stack([generator.permutation(column) for column in rows.T])
    (variance, squares), (_, chance) = (_covariance_sums(data, own, weights_of_rows) for own in (rows, shuffled))
    if variance == 0:
        return 0.0
    count, columns = _effective_rows(weights), rows.shape[1]
    # Less two standard errors, so that luck does not pass for structure.
    excess = (squares - chance) / variance**2 - 6 / columns / _effective_rows(weights_of_rows)
    signal = max(count * excess, _LEAST_SIGNAL)
    penalty = _STRENGTH * variance / count * (1 / signal + _NARROWNESS / columns) ** 0.25
    penalty *= np.sqrt(1 + count / _MANY_ROWS)
    # Any other hidden unit has four times the variance of a bit, and so needs weights of half the size.
    return float(f"{penalty * (1 if hidden_units == 'binary' else 4):.2g}")


def _effective_rows(weights: np.ndarray) -> float:
    """Whole numbers count repeats of a row. Other weights have no scale of their own, and get Kish's formula."""
    return float(weights.sum() if (weights % 1 == 0).all() else weights.sum() ** 2 / (weights**2).sum())


def _covariance_sums(data: Dataset, rows: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The trace of the features' covariance and the sum of its squares, without a matrix of features by features."""
    features, shares = np.asarray(data.units.known_features(rows), np.float64), weights / weights.sum()
    deviations = np.sqrt(shares)[:, None] * (features - shares @ features)
    products = deviations @ deviations.T
    return float(np.trace(products)), float((products**2).sum())
