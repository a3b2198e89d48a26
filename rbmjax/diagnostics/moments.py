"""The means and pair correlations of two sets of rows."""

import numpy as np

# Pairs grow as the square of the columns, so wider data is represented by an even spread of them.
_MAX_COLUMNS = 1000


def pair_correlations(rows: np.ndarray) -> np.ndarray:
    """The connected correlations ⟨vᵢvⱼ⟩ - ⟨vᵢ⟩⟨vⱼ⟩ for i < j."""
    columns = np.linspace(0, rows.shape[1] - 1, min(rows.shape[1], _MAX_COLUMNS)).astype(int)
    centered = rows[:, columns] - rows[:, columns].mean(0)
    return (centered.T @ centered / len(rows))[np.triu_indices(len(columns), 1)]


def moment_errors(data: np.ndarray, samples: np.ndarray) -> dict[str, float]:
    """Root-mean-square differences. Both include the sampling noise of the two sets."""
    pairs = pair_correlations(data) - pair_correlations(samples)
    return {
        "mean_error": float(np.sqrt(np.mean((data.mean(0) - samples.mean(0)) ** 2))),
        "correlation_error": float(np.sqrt(np.mean(pairs**2))) if pairs.size else 0.0,
    }
