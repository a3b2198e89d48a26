"""From a caller's arguments to the data, the first model and the trainer."""

import dataclasses

import jax
import numpy as np
import optax

from rbmjax.data.dataset import Dataset
from rbmjax.model import RBM, initial_rbm
from rbmjax.samplers.base import Sampler
from rbmjax.training.optimizers import Optimizer
from rbmjax.training.trainer import Trainer
from rbmjax.units.base import Units
from rbmjax.units.kinds import require_pair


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
