"""All that decides a trained model, besides its rows. Every default of a training stands here."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, GetPydanticSchema, SkipValidation

from rbmjax._core.descriptions import Description
from rbmjax._core.settings import Count, NonNegative, Positive, Section, Whole
from rbmjax.io.model_file import SavedModel, load_model
from rbmjax.model import checked_model
from rbmjax.samplers.base import Sampler
from rbmjax.training.natural import Natural
from rbmjax.training.optimizers import SGD, Adam, Optimizer
from rbmjax.training.parameter_sampling import SGHMC
from rbmjax.training.trainer import Trainer

OPTIMIZERS: dict[str, Optimizer] = {"natural": Natural(), "adam": Adam(), "sgd": SGD(), "sghmc": SGHMC()}
AUTO_HIDDEN = 64
_DEFAULT_OPTIMIZER = "natural"


def _absolute(start: object) -> object:
    return str(Path(start).expanduser().absolute()) if isinstance(start, str | Path) else start


class Spec(Section):
    """The settings of a training. `fit` and the commands both make one, and `Fit.spec` holds it with nothing left open.

    Args:
        sampler: What estimates the model's moments: a name or a `Sampler`. "auto" is the first of jump and pcd that
            fits the units.
        optimizer: A name, a `Natural`, `Adam`, `SGD` or `SGHMC`, or any optax optimizer.
        hidden: The number of hidden units. "auto" is 64, or that of `init_from`.
        visible_units: binary, spin, categorical, gaussian or mixed. "auto" goes by the data.
        hidden_units: binary, spin, gaussian, relu or drelu. "auto" is binary, or those of `init_from`.
        k: Kernel steps per update. None is the sampler's own.
        chains: Negative chains, per rung when tempering. None is the sampler's own.
        batch: The rows in one update.
        updates: How many batches to train on. "auto" is 10,000, or up to 30,000 for a long mixed table.
        seed: Of the first weights, the order of rows and the chains.
        lr: The learning rate. None is the optimizer's own.
        schedule: cosine, linear or constant. None is the optimizer's own.
        centering: Train the centered RBM. None is yes, if the optimizer allows it.
        weight_decay: A penalty on the squares of the weights. None is the optimizer's own.
        l1: A penalty that makes the weights sparse. None is the optimizer's own.
        l1_squared: Another, against overfitting. "auto" sets it from the data, unless an optimizer object has its own.
        step_limit: How far one update may move the model, in nats. 0 is no limit, and None the optimizer's own.
        keep: The "last" model, or the "best" on the validation rows. Without any, a tenth is held out.
        init_from: A model to start from, or its file or run folder.
        model_key, weight_axes, hidden_type: How to read another library's file, as in `load_model`.
        init_weights: normal, uniform, or neighbours, which starts each hidden unit on five correlated columns.
        init_scale: The standard deviation of the first weights, or their uniform bound.
        init_biases: "marginals" matches the first visible biases to the data's means. Or "zero".
        replacement: Draw batches independently, and not through shuffled epochs.
    """

    sampler: SkipValidation[str | Description | Sampler] = "auto"
    optimizer: Annotated[Any, AfterValidator(lambda given: given or _DEFAULT_OPTIMIZER)] = _DEFAULT_OPTIMIZER
    hidden: Count | Literal["auto"] = "auto"
    visible_units: Any = "auto"
    hidden_units: Any = "auto"
    k: Count | None = None
    chains: Count | None = None
    batch: Count = Trainer.batch
    # Nearly all that reads it sees a resolved Spec, where it is a number.
    updates: Annotated[Any, GetPydanticSchema(lambda _, schema_of: schema_of(Count | Literal["auto"]))] = "auto"
    seed: Whole = 0
    lr: Positive | None = None
    schedule: Literal["cosine", "constant", "linear"] | None = None
    centering: bool | None = None
    weight_decay: NonNegative | None = None
    l1: NonNegative | None = None
    l1_squared: NonNegative | Literal["auto"] | None = "auto"
    step_limit: NonNegative | None = None
    keep: Literal["last", "best"] = "last"
    init_from: Annotated[Any, AfterValidator(_absolute)] = None
    model_key: str | int | None = None
    weight_axes: str | None = None
    hidden_type: str | None = None
    init_weights: Literal["normal", "uniform", "neighbours"] = "normal"
    init_scale: NonNegative = 0.01
    init_biases: Literal["marginals", "zero"] = "marginals"
    replacement: bool = Trainer.replacement

    def start(self) -> SavedModel | None:
        """The model of `init_from`."""
        if isinstance(self.init_from, str):
            return load_model(self.init_from, **self.model_dump(include={"model_key", "weight_axes", "hidden_type"}))
        return None if self.init_from is None else SavedModel(checked_model(self.init_from))

    def name_of(self, part: Literal["sampler", "optimizer"]) -> str:
        """What a table calls this `part`: its name, or else its class."""
        value = getattr(self, part)
        return value if isinstance(value, str) else value["name"] if isinstance(value, dict) else type(value).__name__
