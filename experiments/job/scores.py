"""What a run measures: along the way for its curves, and once at the end."""

import dataclasses
from typing import Any

import numpy as np

import rbmjax
from experiments.job.plan import Plan
from experiments.records import log_z_keys
from rbmjax.diagnostics.modes import mode_weights
from rbmjax.diagnostics.moments import moment_errors
from rbmjax.enumeration import is_enumerable, smaller_layer
from rbmjax.likelihood.display import display_samples
from rbmjax.likelihood.evaluation import mean_free_energy
from rbmjax.model import independent_biases

# States × units that enumeration covers in about a fifth of a second on two cores.
_CHEAP_CELLS = 2**28
_CURVE_AIS = {"chains": 64, "max_steps": 1000}
_MOMENT_SAMPLES = 5000
_PROXY_ROWS = 5000
_FALL_SHARE = 0.02

UNITS = {
    "log_z": "nats",
    "*_log_likelihood": "nats per row",
    "pseudo_log_likelihood": "nats per held-out row",
    "free_energy_gap": "nats per row, held-out minus training",
    "reconstruction_error": "squared error per visible unit, held-out rows",
    "mean_error": "root mean square over columns",
    "correlation_error": "root mean square over pairs of columns, of their covariance",
    "mode_weight_error": "total variation between the model's and the true weights of the modes",
    "sweeps": "Gibbs sweeps of one chain, summed",
    "*_seconds": "seconds",
    "swap_rate, acceptance": "probability",
    "crossing_rate": "share of hidden units flipped per step",
    "round_trips": "per ladder and step",
}


def _is_cheap(rbm: rbmjax.RBM) -> bool:
    return is_enumerable(rbm) and 2 ** smaller_layer(rbm) * max(rbm.W.shape) <= _CHEAP_CELLS


def _subset(rows: np.ndarray, count: int) -> np.ndarray:
    return (
        rows if len(rows) <= count else rows[np.sort(np.random.default_rng(0).choice(len(rows), count, replace=False))]
    )


class Scorer:
    def __init__(self, plan: Plan) -> None:
        self._settings, self._data = plan.settings, plan.data
        # The rows behind the curves.
        self.split = "valid" if plan.data.valid is not None else "test" if plan.settings.eval.test is True else "train"
        self.train = _subset(plan.data.train, plan.settings.eval.rows)
        self._all_held_out = _subset(getattr(plan.data, self.split), plan.settings.eval.rows)
        self.held_out = _subset(self._all_held_out, _PROXY_ROWS)
        self._last_samples: tuple[rbmjax.RBM, np.ndarray] | None = None

    def curves(self, rbm: rbmjax.RBM, is_last: bool) -> dict[str, Any]:
        train, held_out = mean_free_energy(rbm, self.train), mean_free_energy(rbm, self._all_held_out)
        row: dict[str, Any] = {
            "reconstruction_error": rbmjax.reconstruction_error(rbm, self.held_out),
            "pseudo_log_likelihood": rbmjax.pseudo_log_likelihood(rbm, self.held_out),
        }
        if self.split != "train":
            row["free_energy_gap"] = held_out - train
        wanted = self._settings.eval.likelihood
        has_likelihood = wanted == "always" or (wanted == "auto" and _is_cheap(rbm))
        if has_likelihood:
            result = self._log_z(rbm, **_CURVE_AIS)
            row |= {
                "train_log_likelihood": -train - result.log_z,
                f"{self.split}_log_likelihood": -held_out - result.log_z,
            }
            row |= {"log_z": result.log_z, "reliable": result.reliable}
        if self._data.image_shape is None and (is_last or (has_likelihood and _is_cheap(rbm))):
            row |= moment_errors(self.held_out, self.samples(rbm))
        return row

    def final(self, rbm: rbmjax.RBM) -> dict[str, Any]:
        result = self._log_z(rbm, **self._settings.ais.model_dump(), progress=self._settings.progress)
        splits = {
            "train": self._data.train,
            "valid": self._data.valid,
            "test": self._data.test if self._settings.eval.test else None,
        }
        scores = {
            f"{name}_log_likelihood": -mean_free_energy(rbm, rows) - result.log_z
            for name, rows in splits.items()
            if rows is not None
        }
        return scores | log_z_keys(result) | self._modes(rbm)

    def ensemble(self, draws: dict[int, rbmjax.RBM]) -> dict[str, Any]:
        """The scores of the models that the optimizer kept, if it kept any."""
        if not draws:
            return {}
        split = "test" if self._settings.eval.test else "valid"
        result = rbmjax.evaluate_ensemble(
            list(draws.values()),
            getattr(self._data, split),
            method="exact" if is_enumerable(draws[max(draws)]) else "ais",
            marginals=self._data.marginals,
            seed=self._settings.seed,
            progress=self._settings.progress,
            **self._settings.ais.model_dump(),
        )
        return {"ensemble": dataclasses.asdict(result) | {"split": split, "updates": list(draws)}}

    def _modes(self, rbm: rbmjax.RBM) -> dict[str, Any]:
        if (modes := self._data.modes) is None:
            return {}
        weights = mode_weights(rbm, modes, self._data.marginals, self._settings.seed)
        if weights is None:
            return {"mode_weights": None, "mode_weight_error": None}
        return {"mode_weights": weights.tolist(), "mode_weight_error": float(np.abs(weights - modes.weights).sum() / 2)}

    def samples(self, rbm: rbmjax.RBM) -> np.ndarray:
        """Kept for the last model, whose moments and figures both need them."""
        if self._last_samples is None or not np.array_equal(self._last_samples[0].W, rbm.W):
            count = 100 if self._data.image_shape else _MOMENT_SAMPLES
            self._last_samples = rbm, display_samples(rbm, self._data.marginals, count, self._settings.seed)
        return self._last_samples[1]

    def independent_log_likelihood(self) -> float:
        """The held-out score of a model with no hidden units."""
        biases = np.asarray(independent_biases(self._data.marginals), np.float64)
        return float(getattr(self._data, self.split).mean(0) @ biases - np.logaddexp(0, biases).sum())

    def warnings(self, rows: list[dict[str, Any]], final: dict[str, Any]) -> list[str]:
        found = []
        key = f"{self.split}_log_likelihood"
        curve, label = (key, "likelihood") if key in rows[-1] else ("pseudo_log_likelihood", "pseudo-likelihood")
        if fall := describe_fall([(row["update"], row[curve]) for row in rows if row.get(curve) is not None]):
            found.append(
                f"The {self.split} {label} {fall}. Try a lower lr, a larger k, another sampler or fewer updates."
            )
        baseline = self.independent_log_likelihood()
        if final[key] < (1 + _FALL_SHARE) * baseline:
            found.append(f"The likelihood fell below that of independent units ({baseline:.2f}), so training did harm.")
        return found

    def _log_z(self, rbm: rbmjax.RBM, **options: Any) -> rbmjax.Evaluation:
        method = "exact" if is_enumerable(rbm) else "ais"
        # The training rows give AIS its scouts. Few are needed, and their score is not used.
        return rbmjax.evaluate(
            rbm,
            _subset(self.train, 1000),
            method=method,
            marginals=self._data.marginals,
            seed=self._settings.seed,
            **options,
        )


def describe_fall(curve: list[tuple[int, float]]) -> str | None:
    """Words for a curve whose whole last quarter lies clearly below its peak."""
    if len(curve) < 3:
        return None
    peak_update, peak = max(curve, key=lambda point: point[1])
    if max(value for _, value in curve[-max(2, len(curve) // 4) :]) >= peak - _FALL_SHARE * abs(peak):
        return None
    return f"fell from {peak:.2f} at update {peak_update} to {curve[-1][1]:.2f}"
