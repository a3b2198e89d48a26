"""A run's settings beside the training that they resolve to, checked before anything is written."""

import dataclasses
from typing import Self

import numpy as np

import rbmjax
from experiments.outputs.console import say
from experiments.settings.data import build_data
from experiments.settings.run import RunSettings
from rbmjax._core.sharding import device_mesh
from rbmjax.data.for_training import saved_model
from rbmjax.errors import InputError
from rbmjax.training.fitting import Fitting
from rbmjax.training.monitor import require_curve
from rbmjax.training.resolving import VALID_FRACTION, Training, resolve


@dataclasses.dataclass(frozen=True)
class Plan:
    settings: RunSettings
    training: Training
    device_count: int

    @classmethod
    def of(cls, settings: RunSettings, training: Training) -> Self:
        """Validation rows that `training` has held out go on record, so that later commands find them."""
        data = settings.data | ({"valid_fraction": VALID_FRACTION} if training.holds_rows_out else {})
        if not settings.eval.test and training.data.valid is None:
            raise InputError("eval.test=false needs validation rows. Set data.valid_fraction=0.1, or data.valid_path.")
        require_curve(training.spec, settings.eval)
        mesh = device_mesh(settings.devices)
        return cls(settings.changed(spec=training.spec, data=data), training, mesh.size if mesh else 1)

    @property
    def data(self) -> rbmjax.data.Dataset:
        return self.training.data

    def fitting(self) -> Fitting:
        return Fitting(self.training, self.settings.eval, self.settings.devices, moments=True)

    def snapshot_updates(self) -> set[int]:
        """As listed, or log-spaced before the last update and pushed apart where rounding would merge them."""
        updates, chosen = self.settings.spec.updates, [0]
        if isinstance(self.settings.snapshots, list):
            return {update for update in self.settings.snapshots if update <= updates}
        for ideal in np.geomspace(1, updates, min(self.settings.snapshots, updates) + 2)[1:-1]:
            chosen.append(max(round(ideal), chosen[-1] + 1))
        return {update for update in chosen[1:] if update < updates}

    def saved(self, rbm: rbmjax.RBM, ladder: tuple[rbmjax.RBM, ...] | None = None) -> rbmjax.SavedModel:
        return saved_model(self.data, rbm, ladder)


def make_plan(settings: RunSettings, data: rbmjax.data.Dataset | None = None) -> Plan:
    """`data` saves reading the same files again for each of several runs."""
    spec = settings.spec
    training = resolve(spec, data or build_data(settings.data, spec.start(), spec.visible_units))
    for key in ("k", "chains"):
        if getattr(spec, key) and not getattr(training.spec, key):
            say(f"sampler={spec.name_of('sampler')} has no use for {key}, which is ignored.")
    return Plan.of(settings, training)
