"""How closely samples resemble the data, by the figures that studies of tables and genomes report."""

import dataclasses

import numpy as np

from rbmjax._core.rows import has_gaps, known_cells, row_blocks, with_gaps
from rbmjax.data.dataset import Dataset
from rbmjax.data.weights import resampled
from rbmjax.diagnostics.coverage import Coverage
from rbmjax.units.base import Units
from rbmjax.units.binary import Binary

SAMPLES = 1000
_REFERENCE_ROWS = 5000
_COMPONENTS = 4
# The squared distance between features that one differing column makes.
_DISTANCE_PER_COLUMN = {"spin": 4, "categorical": 2}
_QUANTILES = np.linspace(0.005, 0.995, 100)
# Pairs grow as the square of the columns, so wider data is represented by an even spread of them.
_MAX_COLUMNS = 1000


@dataclasses.dataclass(frozen=True)
class Quality:
    """Rows against the training rows. No figure is 0 even for real rows, so read each beside the held-out rows'.

    Args:
        mean_error, correlation_error: Root-mean-square errors of the columns' means and covariances.
        cluster_error: The share of the rows that would have to change cluster, among five of k-means.
        component_error: The earth mover's distance along the first four principal components, in their standard
            deviations.
        adversarial_accuracy: How often a row's nearest neighbour is of its own kind (Yale et al. 2020). 0.5 is ideal.
        accuracy_on_real, accuracy_on_samples: Its two halves. Samples that crowd into one cluster have a high first
            and a low second, which can cancel.
        memorisation: That accuracy against held-out rows, minus that against training rows. 0 is ideal.
        nearest_distance: The mean number of columns in which a row differs from its nearest training row. For real
            values, the squared distance in standard deviations.
    """

    mean_error: float
    correlation_error: float
    cluster_error: float
    component_error: float
    adversarial_accuracy: float
    accuracy_on_real: float
    accuracy_on_samples: float
    memorisation: float | None
    nearest_distance: float


class Yardstick:
    """Measures `count` rows at a time, as many as there are held-out ones, since every figure depends on that.

    Complete rows are first given the gaps of training rows, so that missing cells favour neither side. In a mixed
    table, two numbers differ if their bins do.
    """

    def __init__(
        self, train: np.ndarray, held_out: np.ndarray, units: Units | None = None, most: int = SAMPLES
    ) -> None:
        generator, self._units = np.random.default_rng(0), units or Binary()
        self.count = min(SAMPLES, most, len(train), len(held_out))
        self.held_out = held_out[generator.permutation(len(held_out))[: self.count]]
        self._train, reference = train, train[generator.permutation(len(train))[:_REFERENCE_ROWS]]
        self._means, self._known = self._units.feature_means(reference), known_cells(reference)
        self._reference = self._features(reference)
        self._coverage, self._centre = Coverage(self._reference), self._reference.mean(0)
        self._components = leading_components(self._reference - self._centre, _COMPONENTS)

    @staticmethod
    def on(data: Dataset, split: str, most: int = SAMPLES) -> "Yardstick":
        """Weighted rows are resampled first."""
        pairs = ((getattr(data, name), data.weights(name)) for name in ("train", split))
        train, held_out = (rows if weights is None else resampled(rows, weights, len(rows)) for rows, weights in pairs)
        return Yardstick(train, held_out, data.units, most)

    def projected(self, rows: np.ndarray) -> np.ndarray:
        return (self._features(rows) - self._centre) @ self._components.T

    def independent_rows(self) -> np.ndarray:
        generator = np.random.default_rng(1)
        if isinstance(self._units, Binary):
            return (generator.random(self.held_out.shape) < self._centre).astype(np.uint8)
        return np.take_along_axis(self._train, generator.integers(len(self._train), size=self.held_out.shape), 0)

    def of_held_out(self) -> Quality:
        return dataclasses.replace(self.of(self.held_out), memorisation=None)

    def of(self, rows: np.ndarray) -> Quality:
        samples = self._features(self._with_like_gaps(rows[: self.count]))
        halves = own_kind_shares(self._reference[: self.count], samples)
        scores = [(x - self._centre) @ self._components.T for x in (samples, self._reference)]
        ours, theirs = (np.quantile(own, _QUANTILES, axis=0) for own in scores)
        held_out = self._features(self._with_like_gaps(self.held_out))
        return Quality(
            **moment_errors(self._reference, samples),
            cluster_error=self._coverage.misplaced_share(samples),
            component_error=float((np.abs(ours - theirs) / np.maximum(scores[1].std(0), 1e-9)).mean()),
            adversarial_accuracy=sum(halves) / 2,
            accuracy_on_real=halves[0],
            accuracy_on_samples=halves[1],
            memorisation=(sum(own_kind_shares(held_out, samples)) - sum(halves)) / 2,
            nearest_distance=float(self.nearest_distances(rows).mean()),
        )

    def nearest_distances(self, rows: np.ndarray) -> np.ndarray:
        """From each of the first `count` rows to its nearest training row."""
        samples = self._features(self._with_like_gaps(rows[: self.count]))
        blocks = row_blocks(self._train, max(len(self._centre), self.count))
        nearest = np.min([_distances(samples, self._features(block)).min(1) for block in blocks], axis=0)
        return nearest / _DISTANCE_PER_COLUMN.get(self._units.name, 1)

    def pairs(self, *sets: np.ndarray) -> list[np.ndarray]:
        """The `pair_correlations` of each of these `sets` of rows."""
        return [pair_correlations(self._features(self._with_like_gaps(rows))) for rows in sets]

    def _with_like_gaps(self, rows: np.ndarray) -> np.ndarray:
        patterns = np.random.default_rng(2).integers(len(self._known), size=len(rows))
        return rows if has_gaps(rows) else with_gaps(rows, self._known[patterns])

    def _features(self, rows: np.ndarray) -> np.ndarray:
        features = self._units.features(rows)
        return np.where(np.isnan(features), self._means, features) if has_gaps(rows) else features


def own_kind_shares(first: np.ndarray, second: np.ndarray) -> list[float]:
    """For each of two sets of one size, the share of rows whose nearest neighbour is in it. A tie counts half."""
    across, shares = _distances(first, second), []
    for rows, to_other in ((first, across.min(1)), (second, across.min(0))):
        within = _distances(rows, rows)
        np.fill_diagonal(within, np.inf)
        shares.append(float(1 + np.sign(to_other - within.min(1)).mean()) / 2)
    return shares


def leading_components(centered: np.ndarray, count: int) -> np.ndarray:
    """(count, columns). Those that the rows do not have are zero."""
    from scipy.sparse.linalg import svds

    if min(centered.shape) > 200 and centered.any():
        return svds(centered, k=count, random_state=0)[2][::-1]
    _, sizes, directions = np.linalg.svd(centered, full_matrices=False)
    leading = directions[sizes > 1e-6][:count]
    return np.pad(leading, ((0, count - len(leading)), (0, 0)))


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first, second = first.astype(np.float32), second.astype(np.float32)
    return (first**2).sum(1)[:, None] + (second**2).sum(1) - 2 * first @ second.T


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
