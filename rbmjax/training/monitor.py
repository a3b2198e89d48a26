"""What is measured on a model while it trains."""

import dataclasses
import functools
from typing import Literal

import numpy as np
from pydantic import StrictBool

from rbmjax._core.rows import has_gaps, known_cells, with_gaps
from rbmjax._core.settings import Count, Section
from rbmjax.data.dataset import Dataset
from rbmjax.data.weights import resampled
from rbmjax.diagnostics.coverage import Coverage
from rbmjax.diagnostics.quality import moment_errors
from rbmjax.errors import InputError
from rbmjax.likelihood.draws import display_method, display_samples, kind_of_draws, rows_at_hand
from rbmjax.likelihood.effort import ROUGH, Effort
from rbmjax.likelihood.estimate import Estimate, estimate_log_z
from rbmjax.likelihood.evaluation import independent_log_likelihood
from rbmjax.likelihood.exact import is_enumerable, smaller_layer
from rbmjax.likelihood.proxies import log_z_bound, pseudo_log_likelihood, reconstruction_error
from rbmjax.missing.conditionals import completed
from rbmjax.missing.marginal import rough_mean_free_energy
from rbmjax.model import RBM
from rbmjax.training.spec import Spec

# States × units that enumeration covers in about a fifth of a second on two cores.
_CHEAP_CELLS = 2**30
_FIGURE_SAMPLES, _MOMENT_SAMPLES = 100, 5000
_PROXY_ROWS, _COMPLETED_ROWS = 5000, 1000
_DEFAULT_POINTS = 20
_EARLY_HALVINGS = range(1, 5)
_CLUSTERED_ROWS, _BOUND_ROWS = 2000, 100


@dataclasses.dataclass(frozen=True)
class Point:
    """One point of the learning curves. Likelihoods are in nats per row, and None where they were not computed.

    `info` holds the means of what the sampler logs, since the point before. `likelihood_bound` is an upper bound on
    the training rows' likelihood, where that was not computed. `lost_share` is the data that no chain is near.
    """

    update: int
    train_seconds: float
    sweeps: float
    reconstruction_error: float
    pseudo_log_likelihood: float | None
    free_energy_gap: float | None = None
    train_log_likelihood: float | None = None
    valid_log_likelihood: float | None = None
    test_log_likelihood: float | None = None
    log_z: float | None = None
    reliable: bool | None = None
    mean_error: float | None = None
    correlation_error: float | None = None
    likelihood_bound: float | None = None
    lost_share: float | None = None
    work: float | None = None
    info: dict[str, float | list[float]] = dataclasses.field(default_factory=dict)

    def log_likelihood(self, split: str) -> float | None:
        return getattr(self, f"{split}_log_likelihood")


class Watch(Section):
    """When and what to measure.

    Args:
        every: The updates between points of the curves. None gives 20 points.
        rows: The most rows of each split behind the curves. The final scores use all.
        likelihood: Whether the curves have one: "always", "never", or "auto" for where it is cheap.
        test: Whether the test rows are read. "final" reads them only at the end, and False never.
    """

    every: Count | None = None
    rows: Count = 10_000
    likelihood: Literal["auto", "always", "never"] = "auto"
    test: StrictBool | Literal["final"] = True


def require_curve(spec: Spec, watch: Watch) -> None:
    if spec.keep == "best" and watch.likelihood == "never":
        raise InputError("``keep='best'`` goes by the validation likelihood. Leave ``likelihood='never'`` out.")


@dataclasses.dataclass(frozen=True)
class Samples:
    rows: np.ndarray
    kind: str


class Monitor:
    def __init__(self, data: Dataset, spec: Spec, watch: Watch, moments: bool = False) -> None:
        """With `moments`, samples are compared with the held-out rows wherever they come cheap."""
        require_curve(spec, watch)
        self.data, self.watch, self.seed, self.keeps_best = data, watch, spec.seed, spec.keep == "best"
        every = watch.every or -(-spec.updates // _DEFAULT_POINTS)
        # Few rows can be overfitted long before the first regular point.
        early = {every >> halvings for halvings in _EARLY_HALVINGS} if self.keeps_best else set()
        self.due = {at for at in (*early, *range(every, spec.updates, every), spec.updates) if 0 < at <= spec.updates}
        # The rows behind the curves.
        self.split = "valid" if data.valid is not None else "test" if watch.test is True else "train"
        self._train = _subset(data.train, watch.rows, data.weights("train"))
        self._all_held_out = _subset(getattr(data, self.split), watch.rows, data.weights(self.split))
        self.held_out = _subset(self._all_held_out, _PROXY_ROWS)
        self.has_moments = moments and data.image_shape is None

    def measured(self, rbm: RBM, chains: np.ndarray | None, update: int, seconds: float, sweeps: float) -> Point:
        train = rough_mean_free_energy(rbm, self._train)
        held_out = train if self.split == "train" else rough_mean_free_energy(rbm, self._all_held_out)
        units = rbm.visible_units
        found: dict = {"free_energy_gap": None if self.split == "train" else held_out - train}
        is_cheap = is_enumerable(rbm) and 2 ** smaller_layer(rbm) * max(rbm.W.shape) <= _CHEAP_CELLS
        is_asked = self.watch.likelihood == "always" or self.keeps_best
        if is_asked or (self.watch.likelihood == "auto" and is_cheap):
            result = (estimate := self.estimate(rbm, ROUGH)).evaluation
            found |= {"log_z": result.log_z, "reliable": result.reliable, "train_log_likelihood": -train - result.log_z}
            found[f"{self.split}_log_likelihood"] = -held_out - result.log_z
            if is_cheap and self.has_moments:
                found |= self.moment_errors(self.samples(estimate).rows)
        else:
            starts = [units.with_placeholders(_subset(self._train, _BOUND_ROWS))]  # Any start gives a bound.
            starts += [] if chains is None else [_subset(chains, _BOUND_ROWS)]
            found["likelihood_bound"] = -train - float(log_z_bound(rbm, np.concatenate([*map(units.states, starts)])))
        if chains is not None:
            found["lost_share"] = self._coverage.lost_share(units.features(chains))
        whole = completed(rbm, _subset(self.held_out, _COMPLETED_ROWS)) if has_gaps(self.held_out) else self.held_out
        pseudo = pseudo_log_likelihood(rbm, whole) if units.is_discrete else None
        return Point(update, seconds, sweeps, reconstruction_error(rbm, whole), pseudo, **found)

    def moment_errors(self, samples: np.ndarray) -> dict:
        return moment_errors(*self.features_beside(samples))

    def features_beside(self, samples: np.ndarray) -> list[np.ndarray]:
        """Those of the held-out rows and of `samples`, which get the same gaps so that like meets like."""
        masked = with_gaps(samples, np.resize(known_cells(self.held_out), samples.shape))
        return [self.data.units.known_features(rows) for rows in (self.held_out, masked)]

    def estimate(self, rbm: RBM, effort: Effort) -> Estimate:
        return estimate_log_z(rbm, self._train, self.data.marginals, effort, self.seed)

    def samples(self, estimate: Estimate) -> Samples:
        count = _FIGURE_SAMPLES if self.data.image_shape else _MOMENT_SAMPLES
        if estimate.evaluation.reliable:
            return Samples(rows_at_hand(estimate, _FIGURE_SAMPLES, count, self.seed), kind_of_draws(estimate))
        return Samples(
            display_samples(estimate.rbm, self.data.marginals, count, self.seed), display_method(estimate.rbm)
        )

    def independent_log_likelihood(self, split: str) -> float:
        return independent_log_likelihood(self.data, split)

    @functools.cached_property
    def _coverage(self) -> Coverage:
        return Coverage(self.data.units.known_features(_subset(self._train, _CLUSTERED_ROWS)))


def _subset(rows: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Rows that count alike. Weighted ones are resampled."""
    if weights is not None:
        return resampled(rows, weights, count)
    if len(rows) <= count:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), count, replace=False))]
