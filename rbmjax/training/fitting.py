"""A whole training: the loop, its curves, its scores and its warnings."""

import dataclasses
import warnings
from collections.abc import Iterable, Iterator

import optax
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from rbmjax._core.rows import binary_rows
from rbmjax.data.dataset import Dataset
from rbmjax.diagnostics.moments import moment_errors
from rbmjax.errors import Message, TrainingWarning, whole_number
from rbmjax.likelihood.effort import Effort
from rbmjax.model import RBM, checked_model
from rbmjax.samplers.base import Sampler
from rbmjax.samplers.persistent import Persistent
from rbmjax.training.loop import TrainingLoop
from rbmjax.training.monitor import Monitor, Point, Watch
from rbmjax.training.optimizers import Adam, Optimizer
from rbmjax.training.scores import Scores, final_scores
from rbmjax.training.trainer import Trainer
from rbmjax.training.warnings import training_warnings


@dataclasses.dataclass(frozen=True)
class Fit:
    """A trained model.

    Args:
        rbm: The model.
        history: The points of its learning curves, oldest first.
        warnings: What went wrong, each with a remedy.
        scores: The final likelihoods, if they were asked for.
        ladder: The earlier models that the sampler kept.
        draws: The models that the optimizer kept, by update.
    """

    rbm: RBM
    history: list[Point]
    warnings: list[Message]
    scores: Scores | None = None
    ladder: tuple[RBM, ...] | None = None
    draws: dict[int, RBM] = dataclasses.field(default_factory=dict)


class Fitting:
    """A training under way. `fit` runs one straight through, and a command saves it between chunks."""

    def __init__(self, loop: TrainingLoop, monitor: Monitor) -> None:
        self.loop, self.monitor, self.updates = loop, monitor, int(loop.trainer.updates)
        self.history: list[Point] = []
        self.sweeps_per_update = loop.trainer.sampler.sweeps(loop.state.rbm, loop.trainer.batch)
        self.due = monitor.watch.due(self.updates)

    def chunks(self, pauses: Iterable[int] = ()) -> Iterator[int]:
        """Train to the end, yielding the update number after each chunk. A chunk also ends at each of `pauses`."""
        for pause in sorted({*self.due, *pauses}):
            for update in self.loop.chunks_until(pause):
                self.observe(update)
                yield update

    def observe(self, update: int) -> None:
        """Add a point to the history, if one is due."""
        if update in self.due:
            loop, since = self.loop, update - (self.history[-1].update if self.history else 0)
            work = loop.train_seconds, update * self.sweeps_per_update
            point = self.monitor.measured(loop.state.rbm, update, *work)
            self.history.append(dataclasses.replace(point, info=loop.take_info(since)))

    def unscored(self) -> Fit:
        state, trainer, final = self.loop.state, self.loop.trainer, self.history[-1].log_likelihood(self.monitor.split)
        kept = trainer.sampler.ladder_of(state.sampler), trainer.optimizer.kept_draws(state.optimizer)
        return Fit(state.rbm, self.history, training_warnings(self.monitor, self.history, final), None, *kept)

    def scored(self, effort: Effort) -> Fit:
        result = self.unscored()
        scores = final_scores(self.monitor, result.rbm, list(result.draws.values()), effort)
        if self.monitor.has_moments:
            errors: dict = moment_errors(self.monitor.held_out, scores.samples.rows)
            self.history[-1] = dataclasses.replace(self.history[-1], **errors)
        found = training_warnings(self.monitor, self.history, scores.log_likelihoods[self.monitor.split])
        return dataclasses.replace(result, scores=scores, warnings=found)


def fit(
    data: ArrayLike | Dataset,
    hidden: int = 64,
    *,
    valid: ArrayLike | None = None,
    sampler: Sampler | None = None,
    optimizer: Optimizer | optax.GradientTransformation | None = None,
    updates: int = 10_000,
    batch: int = 100,
    centering: bool | None = None,
    replacement: bool = False,
    seed: int = 0,
    init_from: RBM | None = None,
    every: int | None = None,
    likelihood: str = "auto",
    score: bool = False,
    devices: int | str = 1,
    progress: bool = False,
) -> Fit:
    """Train an RBM, and return it with its learning curves and warnings. Each is also raised as a `TrainingWarning`.

    Args:
        data: Rows of zeros and ones, or a `Dataset`, whose test rows are read only by `score`.
        hidden: The number of hidden units.
        valid: Held-out rows for the curves. By default those of the `Dataset`, if it has any.
        sampler: What estimates the model's moments. By default, PCD-1.
        optimizer: `Adam` (the default), `SGD`, `SGHMC` or any optax optimizer.
        updates: How many batches to train on.
        batch: The rows in each.
        centering: Train the centered RBM. By default yes, if the optimizer allows it.
        replacement: Draw batches independently, and not through shuffled epochs.
        seed: Of the first weights, the order of rows and the chains.
        init_from: A model to start from, whose size then replaces `hidden`.
        every: The updates between points of the curves. By default there are 20 points.
        likelihood: Whether the curves have one: "always", "never", or "auto" for where it is cheap.
        score: End with the likelihood of every split, as `run` does.
        devices: How many devices share the chains, or "all".
        progress: Show progress bars.

    Raises:
        DivergedError: If a parameter becomes NaN or infinite.
    """
    start = hidden if init_from is None else checked_model(init_from)
    rows = binary_rows(data.train if isinstance(data, Dataset) else data, getattr(start, "visible", None))
    dataset = data if isinstance(data, Dataset) else Dataset(rows, rows, "")
    if valid is not None:
        dataset = dataclasses.replace(dataset, valid=binary_rows(valid, rows.shape[1]))
    updates = whole_number("updates", updates, 1)
    centering = getattr(optimizer, "allows_centering", True) if centering is None else centering
    sampler, optimizer = sampler or Persistent(), optimizer or Adam()
    trainer = Trainer(sampler, dataset.marginals, optimizer, updates, batch, centering, replacement)
    watch = Watch(every, likelihood=likelihood, test="final" if isinstance(data, Dataset) else False)
    fitting = Fitting(TrainingLoop(trainer, rows, start, seed, devices), Monitor(dataset, watch, seed))
    with tqdm(total=updates, desc="Training", unit="update", disable=not progress) as bar:
        for update in fitting.chunks():
            bar.update(update - bar.n)
    result = fitting.scored(Effort(progress=progress)) if score else fitting.unscored()
    for warning in result.warnings:
        warnings.warn(str(warning), TrainingWarning, stacklevel=2)
    return result


def train(
    data: ArrayLike,
    hidden: int = 64,
    *,
    sampler: Sampler | None = None,
    optimizer: Optimizer | optax.GradientTransformation | None = None,
    updates: int = 10_000,
    batch: int = 100,
    centering: bool | None = None,
    seed: int = 0,
    init_from: RBM | None = None,
    devices: int | str = 1,
    progress: bool = False,
) -> RBM:
    """The model of `fit`, alone.

    `data`, `hidden`, `sampler`, `optimizer`, `updates`, `batch`, `centering`, `seed`, `init_from`, `devices` and
    `progress` are as there.
    """
    return fit(**locals()).rbm
