"""From a caller's arguments to the data, the first model and the trainer."""

import dataclasses

import jax
import numpy as np
import optax
from numpy.typing import ArrayLike

from rbmjax.data.dataset import Dataset
from rbmjax.data.weights import weights_of
from rbmjax.errors import InputError
from rbmjax.model import RBM, initial_rbm
from rbmjax.samplers.base import Sampler
from rbmjax.training.optimizers import Optimizer
from rbmjax.training.trainer import Trainer
from rbmjax.units.base import Units
from rbmjax.units.kinds import require_pair, visible_layer


@dataclasses.dataclass(frozen=True)
class Layers:
    """The kinds of unit of a model that is yet to be made, and how its weights are drawn."""

    visible: Units
    hidden: str
    scale: float = 0.01
    uniform: bool = False

    def __post_init__(self) -> None:
        require_pair(self.visible.name, self.hidden)

    def initial(self, key: jax.Array, marginals: jax.typing.ArrayLike, hidden: int) -> RBM:
        return initial_rbm(
            key, marginals, hidden, self.scale, self.uniform, visible_units=self.visible, hidden_units=self.hidden
        )

    def shapes(self, marginals: np.ndarray, hidden: int) -> RBM:
        return jax.eval_shape(lambda: self.initial(jax.random.key(0), marginals, hidden))


def training_data(
    data: ArrayLike | Dataset,
    model: RBM | None = None,
    kind: str | None = None,
    row_weights: ArrayLike | str | None = None,
    valid: ArrayLike | None = None,
) -> Dataset:
    """`data` for a visible layer of this `kind`, or for that of a `model` to go on with."""
    if model is not None and kind not in (None, model.visible_units.name):
        raise InputError(f"``visible_units={kind!r}``, but those of ``init_from`` are {model.visible_units.name}.")
    size = None if model is None else model.visible
    if isinstance(data, Dataset):
        dataset = data.with_units(model.visible_units if model else kind or data.units)
        dataset = dataclasses.replace(dataset, train=dataset.units.checked_rows(dataset.train, size))
    else:
        units = (
            model.visible_units
            if model
            else visible_layer(kind or "binary", [data] if valid is None else [data, valid])
        )
        rows = units.checked_rows(data, size)
        dataset = Dataset(rows, rows, "", units=units)
    if valid is not None:
        rows = dataset.units.checked_rows(valid, dataset.units.features(dataset.train[:1]).shape[1])
        dataset = dataclasses.replace(dataset, valid=rows, valid_weights=None)
    if row_weights is not None:
        weights = weights_of(dataset.train, dataset.units, row_weights)
        test_weights = weights if dataset.test is dataset.train else dataset.test_weights
        dataset = dataclasses.replace(dataset, train_weights=weights, test_weights=test_weights)
    return dataset


def trainer_on(
    data: Dataset,
    sampler: Sampler,
    optimizer: Optimizer | optax.GradientTransformation,
    updates: int,
    batch: int,
    centering: bool | None,
    replacement: bool,
    step_limit: float | None,
) -> Trainer:
    centering = bool(getattr(optimizer, "allows_centering", True)) if centering is None else centering
    options = updates, batch, centering, replacement, step_limit
    return Trainer(sampler, data.marginals, optimizer, *options, data.train_weights)
