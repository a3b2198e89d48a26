"""A linear probe: how well a softmax regression tells labels from features."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from rbmjax._core.numerics import contract
from rbmjax.data.splits import split_row_numbers
from rbmjax.errors import InputError

# Ridge strengths on the summed loss, strongest first, so that each fit starts the next.
_RIDGES = (10.0, 1.0, 0.1)
_ITERATIONS = 100


def probe_accuracy(train: np.ndarray, train_labels: np.ndarray, test: np.ndarray, test_labels: np.ndarray) -> float:
    """The share of test rows classified correctly. The ridge strength is chosen on a tenth of the training rows."""
    classes, labels = np.unique(train_labels, return_inverse=True)
    if not 2 <= len(classes) <= max(2, len(train) // 2):
        raise InputError(f"A probe needs classes, but {len(train):,} rows have {len(classes):,} different labels.")
    mean = train.mean(0, dtype=np.float32)
    features, (_, held) = jnp.asarray(train - mean), split_row_numbers(len(train), 0.1, 0, "valid_fraction")
    counted = np.ones(len(train), np.float32)
    counted[held] = 0

    fits, parameters = {}, np.zeros((train.shape[1] + 1, len(classes)))
    for ridge in _RIDGES:
        fits[ridge] = parameters = _fitted(parameters, features, labels, counted, ridge)
    best = max(fits, key=lambda ridge: np.mean(_predicted(fits[ridge], train[held] - mean) == labels[held]))
    parameters = _fitted(fits[best], features, labels, np.ones_like(counted), best)
    return float(np.mean(classes[_predicted(parameters, test - mean)] == test_labels))


def _predicted(parameters: np.ndarray, features: np.ndarray) -> np.ndarray:
    return (features @ parameters[:-1] + parameters[-1]).argmax(1)


def _fitted(start: np.ndarray, features: Array, labels: np.ndarray, counted: np.ndarray, ridge: float) -> np.ndarray:
    from scipy.optimize import minimize

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = _loss(flat.reshape(start.shape).astype(np.float32), features, labels, counted, ridge)
        return float(loss), np.asarray(gradient, np.float64).ravel()

    result = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
    return result.x.reshape(start.shape)


@jax.jit
@jax.value_and_grad
def _loss(parameters: Array, features: Array, labels: Array, counted: Array, ridge: float) -> Array:
    losses = optax.softmax_cross_entropy_with_integer_labels(
        contract(features, parameters[:-1]) + parameters[-1], labels
    )
    return ((counted * losses).sum() + ridge * (parameters[:-1] ** 2).sum() / 2) / counted.sum()
