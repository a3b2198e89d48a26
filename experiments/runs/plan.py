"""A job's settings turned into objects, and checked against each other before anything is written."""

import dataclasses
import functools
import hashlib

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

import rbmjax
from experiments.outputs.console import say
from experiments.settings.data import build_data
from experiments.settings.objects import accepts, build, build_sampler
from experiments.settings.run import RunSettings, UnitSettings
from rbmjax._core.sharding import device_mesh
from rbmjax.data.for_training import saved_model
from rbmjax.errors import InputError
from rbmjax.samplers.names import require_fitting
from rbmjax.training.fitting import VALID_FRACTION, Fitting
from rbmjax.training.loop import TrainingLoop
from rbmjax.training.monitor import Monitor, Watch
from rbmjax.training.neighbours import with_neighbours
from rbmjax.training.setup import Layers, trainer_on
from rbmjax.units.kinds import require_pair


@dataclasses.dataclass(frozen=True)
class Plan:
    settings: RunSettings
    data: rbmjax.data.Dataset
    trainer: rbmjax.Trainer
    start: rbmjax.RBM | int
    device_count: int

    def compile(self) -> TrainingLoop:
        settings = self.settings
        return TrainingLoop(self.trainer, self.data.train, self.start, settings.seed, settings.devices, self._initial)

    def fitting(self) -> Fitting:
        watch = Watch(**self.settings.eval.model_dump(), moments=True, keep=self.settings.keep)
        return Fitting(self.compile(), Monitor(self.data, watch, self.settings.seed))

    @property
    def layers(self) -> Layers:
        init = self.settings.init
        return Layers(self.data.units, self.settings.units.hidden, init.scale, init.weights == "uniform")

    def _initial(self, key: jax.Array, marginals: ArrayLike, hidden: int) -> rbmjax.RBM:
        rbm = self.layers.initial(key, marginals, hidden)
        if self.settings.init.weights == "neighbours":
            rbm = with_neighbours(rbm, self.data.train)
        return rbm if self.settings.init.biases == "marginals" else rbm.replace(b=jnp.zeros_like(rbm.b))

    def snapshot_updates(self) -> set[int]:
        """As listed, or log-spaced before the last update and pushed apart where rounding would merge them."""
        updates, chosen = self.settings.updates, [0]
        if isinstance(self.settings.snapshots, list):
            return {update for update in self.settings.snapshots if update <= updates}
        for ideal in np.geomspace(1, updates, min(self.settings.snapshots, updates) + 2)[1:-1]:
            chosen.append(max(round(ideal), chosen[-1] + 1))
        return {update for update in chosen[1:] if update < updates}

    def sweeps_per_update(self) -> float:
        return self.trainer.sampler.sweeps(self._model_shapes(), self.settings.batch)

    def work_per_update(self) -> float:
        return self.trainer.work(self._model_shapes())

    def check_sampler(self) -> None:
        """Let the sampler refuse this model, at the cost of a trace."""
        batch = jax.ShapeDtypeStruct((self.settings.batch, len(self.data.marginals)), np.float32)
        jax.eval_shape(self.trainer.sampler.init, jax.random.key(0), self._model_shapes(), batch)

    def _model_shapes(self) -> rbmjax.RBM:
        return self.layers.shapes(self.data.marginals, self.settings.hidden)

    @functools.cached_property
    def fingerprints(self) -> dict[str, str | None]:
        """Of the contents of this job's inputs, whose paths say nothing about them."""
        start = None
        if isinstance(self.start, rbmjax.RBM):
            contents = b"".join(np.asarray(x).tobytes() for x in jax.tree.leaves(self.start))
            start = hashlib.sha256(contents).hexdigest()[:16]
        return {"data_fingerprint": self.data.fingerprint, "init_fingerprint": start}

    def saved(self, rbm: rbmjax.RBM, ladder: tuple[rbmjax.RBM, ...] | None = None) -> rbmjax.SavedModel:
        return saved_model(self.data, rbm, ladder)


def make_plan(settings: RunSettings, data: rbmjax.data.Dataset | None = None) -> Plan:
    """`data` saves reading the same files again for each job of a study."""
    model = settings.load(settings.init_from) if settings.init_from else None
    settings = _with_units_of(model.rbm, settings) if model else settings
    if settings.units.visible != "auto":
        require_pair(settings.units.visible, settings.units.hidden)
    sampler = build_sampler(settings.sampler, k=settings.k, chains=settings.chains)
    for key in ("k", "chains"):
        if getattr(settings, key) is not None and not accepts("sampler", settings.sampler, key):
            say(f"sampler={settings.sampler['name']} has no use for {key}, which is ignored.")
            settings = settings.changed(**{key: None})
    shared = {"lr": settings.lr, "schedule": settings.schedule, "weight_decay": settings.weight_decay}
    penalties = {key: value for key in ("l1", "l1_squared") if (value := getattr(settings, key))}
    optimizer = build("optimizer", settings.optimizer | shared | penalties)

    data = data or build_data(settings.data, model, settings.units.visible)
    settings = settings.changed(units=settings.units.model_copy(update={"visible": data.units.name}))
    if settings.keep == "best" and data.valid is None:
        data = data.with_validation(VALID_FRACTION)
        settings = settings.changed(data=settings.data | {"valid_fraction": VALID_FRACTION})
    if settings.keep == "best" and settings.eval.likelihood == "never":
        raise InputError("keep=best goes by the validation likelihood. Leave eval.likelihood=never out.")
    if not settings.eval.test and data.valid is None:
        raise InputError("eval.test=false needs validation rows. Set data.valid_fraction=0.1, or data.valid_path.")
    if settings.init.weights == "neighbours" and {data.units.name, settings.units.hidden} != {"binary"}:
        raise InputError("init.weights=neighbours needs binary units in both layers. Leave it out.")
    if model:
        _require_fit(model.rbm, settings, data)
        settings = settings.changed(hidden=model.rbm.hidden)
    mesh = device_mesh(settings.devices)
    options = settings.model_dump(include={"updates", "batch", "centering", "replacement", "step_limit"})
    trainer = trainer_on(data, sampler, optimizer, **options)
    plan = Plan(settings, data, trainer, model.rbm if model else settings.hidden, mesh.size if mesh else 1)
    require_fitting(sampler, plan.layers.shapes(data.marginals, 1))
    return plan


def _with_units_of(rbm: rbmjax.RBM, settings: RunSettings) -> RunSettings:
    own = {"visible": rbm.visible_units.name, "hidden": rbm.hidden_units.name}
    for layer, kind in own.items():
        if settings.invocation.sets(f"units.{layer}") and getattr(settings.units, layer) not in ("auto", kind):
            raise InputError(f"init_from has {kind} {layer} units. Leave units.{layer} out.")
    return settings.changed(units=UnitSettings(**own))  # type: ignore[arg-type]


def _require_fit(rbm: rbmjax.RBM, settings: RunSettings, data: rbmjax.data.Dataset) -> None:
    if rbm.visible != len(data.marginals):
        raise InputError(f"The data has {data.train.shape[1]} columns, but init_from has {rbm.visible} visible units.")
    if settings.invocation.sets("hidden") and settings.hidden != rbm.hidden:
        raise InputError(f"hidden={settings.hidden}, but init_from has {rbm.hidden} hidden units. Leave hidden out.")
