"""From a `Spec` and its rows to a training with nothing left open."""

import dataclasses
import functools
import hashlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from rbmjax._core.descriptions import Description, built, described
from rbmjax._core.pytree import PyTree
from rbmjax._core.rows import has_gaps, known_cells, known_weights
from rbmjax.data.dataset import Dataset
from rbmjax.errors import InputError, require_instance, warn_about_data
from rbmjax.model import RBM, initial_rbm
from rbmjax.samplers.base import Sampler
from rbmjax.samplers.names import AUTO_SAMPLERS, SAMPLERS, require_fitting
from rbmjax.schema.schema import listed
from rbmjax.training.binned import Binned, auto_updates
from rbmjax.training.loop import TrainingLoop
from rbmjax.training.neighbours import with_neighbours
from rbmjax.training.optimizers import Optimizer
from rbmjax.training.penalty import auto_penalty
from rbmjax.training.spec import AUTO_HIDDEN, OPTIMIZERS, Spec
from rbmjax.training.trainer import Trainer
from rbmjax.units.kinds import require_pair

# The share of the rows that is held out when a choice needs validation rows, and there are none.
VALID_FRACTION = 0.1
# The fields of each part that a Spec states itself.
LIFTED = {"sampler": ("k", "chains"), "optimizer": ("lr", "schedule", "weight_decay", "l1", "l1_squared")}


@dataclasses.dataclass(frozen=True)
class Training:
    """A resolved `spec`, and the objects that it stands for. `start` is the model of `init_from`."""

    spec: Spec
    data: Dataset
    trainer: Trainer
    start: RBM | None
    # Whether validation rows were taken from the training rows for `keep="best"`.
    holds_rows_out: bool
    # The training rows that have a known cell.
    rows: np.ndarray

    def loop(self, devices: int | str = 1) -> TrainingLoop:
        start, initial = self.start or int(self.spec.hidden), functools.partial(_first_model, self.spec, self.data)
        return TrainingLoop(self.trainer, self.rows, start, self.spec.seed, devices, initial)

    @functools.cached_property
    def shapes(self) -> RBM:
        return self.start or _shapes(self.spec, self.data)

    def cost(self, unit: str) -> float:
        """That of one update, in "sweeps" or in "work"."""
        trainer = self.trainer
        return trainer.work(self.shapes) if unit == "work" else trainer.sampler.sweeps(self.shapes, trainer.batch)

    def check_sampler(self) -> None:
        """Let the sampler refuse this model, at the cost of a trace."""
        batch = jax.ShapeDtypeStruct((self.spec.batch, len(self.data.marginals)), np.float32)
        jax.eval_shape(self.trainer.sampler.init, jax.random.key(0), self.shapes, batch)

    @functools.cached_property
    def fingerprints(self) -> dict[str, str | None]:
        """Of the contents of its inputs, whose paths say nothing about them."""
        contents = b"".join(np.asarray(x).tobytes() for x in jax.tree.leaves(self.start))
        start = hashlib.sha256(contents).hexdigest()[:16] if self.start else None
        return {"data_fingerprint": self.data.fingerprint, "init_fingerprint": start}


def resolve(spec: Spec, data: Dataset) -> Training:
    """Settle every "auto" and None, and refuse settings that do not go together. A resolved Spec stays as it is."""
    if holds_rows_out := spec.keep == "best" and data.valid is None:
        data = data.with_validation(VALID_FRACTION)
    taught = _teaching_rows(data)
    start = saved.rbm if (saved := spec.start()) else None
    spec = spec.changed(**_layers(spec, data, start))
    if spec.updates == "auto":
        spec = spec.changed(updates=auto_updates(taught, int(Trainer.updates)))
    shapes = start or _shapes(spec.changed(hidden=1), data)
    sampler, of_sampler = _part("sampler", _fitting_sampler(spec.sampler, shapes), spec)
    require_instance("sampler", sampler, Sampler, "Wrap a kernel in rbmjax.Persistent.")
    require_fitting(sampler, shapes)
    spec = spec.changed(l1_squared=_penalty(spec, taught))
    optimizer, of_optimizer = _part("optimizer", spec.optimizer, spec)
    is_recipe = isinstance(optimizer, Optimizer)
    for key in () if is_recipe else LIFTED["optimizer"]:
        if getattr(spec, key):
            raise InputError(f"``{key}`` cannot be set on an optax optimizer. Build it in, or use rbmjax.Natural.")
    spec = spec.changed(
        **of_sampler,
        **of_optimizer,
        centering=(not is_recipe or optimizer.allows_centering) if spec.centering is None else spec.centering,
        step_limit=(optimizer.own_step_limit if is_recipe else 0.0) if spec.step_limit is None else spec.step_limit,
    )
    options = spec.model_dump(include={"updates", "batch", "centering", "replacement", "step_limit"})
    options["binned"] = Binned.of(taught)
    missing = ~known_cells(taught.train) if has_gaps(taught.train) else None
    trainer = Trainer(sampler, data.marginals, optimizer, row_weights=taught.train_weights, missing=missing, **options)
    return Training(spec, data, trainer, start, holds_rows_out, taught.train)


def description_of(section: str, name: str) -> Description:
    """The sampler or optimizer of this name, as its file in conf/ gives it."""
    table = {"auto": SAMPLERS[AUTO_SAMPLERS[0]]} | SAMPLERS if section == "sampler" else OPTIMIZERS
    if name not in table:
        raise InputError(f"``{section}`` must be one of {', '.join(table)}, or an object, not {name!r}.")
    return {"name": name} | described(table[name])


def _teaching_rows(data: Dataset) -> Dataset:
    """`data` less its empty training rows, or an error if a column is empty."""
    if not has_gaps(data.train):
        return data
    if empty := np.flatnonzero(known_weights(data.train, data.train_weights) == 0).tolist():
        names = listed([data.columns[column] if data.columns else str(column + 1) for column in empty])
        raise InputError(
            f"Column {names} has no known cell in any training row, so nothing can be learned about it. Drop it; for a "
            "file, ``drop_columns`` does that."
        )
    taught = data.without_empty_rows()
    if count := len(data.train) - len(taught.train):
        warn_about_data(f"{count:,} training row(s) have no known cell. Such a row teaches nothing, and scores 0.")
    return taught


def _layers(spec: Spec, data: Dataset, start: RBM | None) -> dict[str, Any]:
    found: dict[str, Any] = {"hidden": AUTO_HIDDEN, "visible_units": data.schema.coding.kind, "hidden_units": "binary"}
    given = {key: value for key in ("hidden", "hidden_units") if (value := getattr(spec, key)) not in ("auto", None)}
    if start:
        if start.visible != len(data.marginals):
            raise InputError(
                f"The data has {data.train.shape[1]} columns, but ``init_from`` has {start.visible} visible units."
            )
        if start.schema and not start.schema.has_rows_like(data.schema):
            raise InputError("``init_from`` has other columns, or another order or coding of them, than these rows.")
        found |= {"hidden": start.hidden, "hidden_units": start.hidden_units.name}
        for key in (key for key in given if given[key] != found[key]):
            raise InputError(f"``init_from`` has {found[key]} hidden units, not {given[key]}. Leave ``{key}`` out.")
    layers = found | given
    require_pair(data.units.name, layers["hidden_units"])
    if spec.init_weights == "neighbours" and {layers["visible_units"], layers["hidden_units"]} != {"binary"}:
        raise InputError("``init_weights='neighbours'`` needs binary units in both layers. Leave it out.")
    return layers


def _fitting_sampler(sampler: Any, shapes: RBM) -> Any:
    if sampler in ("auto", None, description_of("sampler", "auto")):
        return next((name for name in AUTO_SAMPLERS if SAMPLERS[name].supports(shapes)), AUTO_SAMPLERS[0])
    is_adjusted = isinstance(sampler, dict) and sampler.get("name") == "auto"
    return sampler | {"name": AUTO_SAMPLERS[0]} if is_adjusted else sampler


def _penalty(spec: Spec, data: Dataset) -> float | None:
    """The Spec's own number, else the optimizer's, else one from the data. A posterior's prior takes none."""
    if spec.l1_squared not in ("auto", None):
        return float(spec.l1_squared)
    optimizer, _ = _part("optimizer", spec.optimizer, spec.changed(l1_squared=None))
    # An object that the caller has built is taken at its word, also if that is 0.
    is_built = not isinstance(spec.optimizer, str | dict)
    if not isinstance(optimizer, Optimizer) or optimizer.l1_squared or (is_built and optimizer.l1_squared == 0):
        return None
    return auto_penalty(data, spec.hidden_units) if spec.l1_squared and optimizer.allows_centering else 0.0


def _part(section: str, given: Any, spec: Spec) -> tuple[Any, dict[str, Any]]:
    """The sampler or optimizer with the Spec's own values in it, and the Spec's fields that then describe it."""
    given = description_of(section, given) if isinstance(given, str) else given
    part, keys = built(section, given) if isinstance(given, dict) else given, LIFTED[section]
    if isinstance(part, PyTree):
        fields = {field.name for field in dataclasses.fields(part)}  # type: ignore[arg-type]
        own = {key: value for key in keys if key in fields and (value := getattr(spec, key)) is not None}
        part = part.replace(**own) if own else part
    stated = {key: value for key, value in given.items() if key not in keys} if isinstance(given, dict) else part
    return part, {section: stated} | {key: getattr(part, key, None) for key in keys}


def _first_model(spec: Spec, data: Dataset, key: jax.Array, marginals: ArrayLike, hidden: int) -> RBM:
    units = {"visible_units": data.units, "hidden_units": spec.hidden_units}
    rbm = initial_rbm(key, marginals, hidden, spec.init_scale, spec.init_weights == "uniform", **units)
    if spec.init_weights == "neighbours":
        rbm = with_neighbours(rbm, data.train)
    return rbm if spec.init_biases == "marginals" else rbm.replace(b=jnp.zeros_like(rbm.b))


def _shapes(spec: Spec, data: Dataset) -> RBM:
    plain = spec.changed(init_weights="normal")
    return jax.eval_shape(lambda: _first_model(plain, data, jax.random.key(0), data.marginals, int(spec.hidden)))
