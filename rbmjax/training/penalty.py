"""A penalty on the weights that fits the data."""

import numpy as np

from rbmjax.data.dataset import Dataset
from rbmjax.data.splits import relatives_in
from rbmjax.training.binned import penalty_share

# These were fitted to the best penalties of 13 tables, whole and cut, on validation rows.
_STRENGTH, _NARROWNESS, _MANY_ROWS = 1.3, 5, 25_000
_SAMPLE_ROWS = 1000
# What rows that show no correlation at all are taken to have.
_LEAST_SIGNAL = 0.001
# The evidence, in nats for each distinct row, beyond which repeated rows lower the penalty.
_NATS_PER_PATTERN = 3


def auto_penalty(data: Dataset, hidden_units: str = "binary") -> float:
    """The `l1_squared` for the training rows of `data`, in a model with these `hidden_units`.

        1.3 · Σ variances / rows · (1 / signal + 5 / columns)^¼ · (1 + rows / 25,000)^½

    Σ variances / rows is the size of the covariance that chance alone makes among the features. The signal is the
    columns' squared covariances in excess of chance, as a multiple of it. Copies of a record count once, and a table
    that is mostly a few patterns gets less.
    """
    if data.is_whole_distribution:  # There is nothing to overfit.
        return 0.0
    weights = np.ones(len(data.train)) if data.train_weights is None else np.asarray(data.train_weights, np.float64)
    if not data.units.alphabet and (records := relatives_in(data.train, None, "")) is not None:
        weights = weights * np.isin(np.arange(len(weights)), np.unique(records, return_index=True)[1])
    generator = np.random.RandomState(0)  # Its stream never changes, and so neither does a run's identity.
    chosen = generator.permutation(np.flatnonzero(weights))[:_SAMPLE_ROWS]
    rows, weights_of_rows = data.train[chosen], weights[chosen]
    shuffled = _shuffled(rows, generator)
    (variance, squares), (_, chance) = (_covariance_sums(data, own, weights_of_rows) for own in (rows, shuffled))
    if variance == 0:
        return 0.0
    count, columns = _effective_rows(weights), rows.shape[1]
    # Less two standard errors, so that luck does not pass for structure.
    excess = (squares - chance) / variance**2 - 6 / columns / _effective_rows(weights_of_rows)
    signal = max(count * excess, _LEAST_SIGNAL)
    penalty = _STRENGTH * variance / count * (1 / signal + _NARROWNESS / columns) ** 0.25
    penalty *= np.sqrt(1 + count / _MANY_ROWS) * _novelty(rows, weights_of_rows, generator)
    penalty *= penalty_share(data)
    # Any other hidden unit has four times the variance of a bit, and so needs weights of half the size.
    return float(f"{penalty * (1 if hidden_units == 'binary' else 4):.2g}")


def _novelty(rows: np.ndarray, weights: np.ndarray, generator: np.random.RandomState) -> float:
    """Below 1 if rows repeat far more than independent columns would. New rows will then be the same patterns."""
    if (weights % 1 == 0).all():
        total = int(weights.sum())
        repeats = np.linspace(0, total, min(total, _SAMPLE_ROWS), endpoint=False)
        rows = rows[np.searchsorted(weights.cumsum(), repeats, side="right")]
    own, chance = (np.unique(x, axis=0, return_counts=True)[1] for x in (rows, _shuffled(rows, generator)))
    evidence = own @ np.log(own) - chance @ np.log(chance)
    return 1 / max(float(evidence) / (_NATS_PER_PATTERN * len(own)), 1)


def _shuffled(rows: np.ndarray, generator: np.random.RandomState) -> np.ndarray:
    return np.column_stack([generator.permutation(column) for column in rows.T])


def _effective_rows(weights: np.ndarray) -> float:
    """Whole numbers count repeats of a row. Other weights have no scale of their own, and get Kish's formula."""
    return float(weights.sum() if (weights % 1 == 0).all() else weights.sum() ** 2 / (weights**2).sum())


def _covariance_sums(data: Dataset, rows: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The trace of the features' covariance and the sum of its squares, without a matrix of features by features."""
    features, shares = np.asarray(data.units.known_features(rows), np.float64), weights / weights.sum()
    deviations = np.sqrt(shares)[:, None] * (features - shares @ features)
    products = deviations @ deviations.T
    return float(np.trace(products)), float((products**2).sum())
