"""A whole training: the loop, its curves, its scores and its warnings."""

import dataclasses
import warnings
from collections.abc import Iterable, Iterator

import numpy as np
import optax
from numpy.typing import ArrayLike

from rbmjax._core.progress import progress_bar
from rbmjax.data.dataset import Dataset
from rbmjax.data.for_training import training_data
from rbmjax.errors import Message, TrainingWarning, whole_number
from rbmjax.likelihood.effort import Effort
from rbmjax.model import RBM, checked_model, in_zero_sum_gauge
from rbmjax.samplers.base import Sampler
from rbmjax.samplers.names import default_sampler, named_sampler
from rbmjax.training.loop import TrainingLoop
from rbmjax.training.monitor import Monitor, Point, Watch
from rbmjax.training.optimizers import Adam, Optimizer
from rbmjax.training.scores import Scores, final_scores
from rbmjax.training.setup import Layers, trainer_on
from rbmjax.training.warnings import Signs

# The share of the rows that `keep="best"` holds out, if none are.
VALID_FRACTION = 0.1


@dataclasses.dataclass(frozen=True)
class Fit:
    """A trained model.

    Args:
        rbm: The model: the last one, or with `keep="best"` the best on the validation rows.
        history: The points of its learning curves, oldest first.
        warnings: What went wrong, each with a remedy.
        scores: The final likelihoods, if they were asked for.
        ladder: The earlier models that the sampler kept.
        draws: The models that the optimizer kept, by update.
        kept_update: The update after which `rbm` stood.
    """

    rbm: RBM
    history: list[Point]
    warnings: list[Message]
    scores: Scores | None = None
    ladder: tuple[RBM, ...] | None = None
    draws: dict[int, RBM] = dataclasses.field(default_factory=dict)
    kept_update: int = 0


class Fitting:
    """A training under way. `fit` runs one straight through, and a command saves it between chunks."""

    def __init__(self, loop: TrainingLoop, monitor: Monitor) -> None:
        self.loop, self.monitor, self.updates = loop, monitor, int(loop.trainer.updates)
        self.history: list[Point] = []
        self.sweeps_per_update = loop.trainer.sampler.sweeps(loop.state.rbm, loop.trainer.batch)
        # The model of `best_point`, if it is to be kept.
        self.best: RBM | None = None
        self._warned: set[str] = set()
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
            spent = loop.train_seconds, update * self.sweeps_per_update
            state = loop.state
            chains = loop.trainer.sampler.rows_of(state.sampler)
            point = self.monitor.measured(state.rbm, None if chains is None else np.asarray(chains), update, *spent)
            info = loop.take_info(since)
            # A history from before work was counted has none to add to.
            earlier = self.history[-1].work if self.history else None
            work = (earlier or 0) + (since if earlier else update) * loop.trainer.work(state.rbm, info)
            self.history.append(dataclasses.replace(point, work=work, info=info))
            if self.monitor.watch.keep == "best" and self.best_point is self.history[-1]:
                self.best = state.rbm

    @property
    def best_point(self) -> Point:
        return max(self.history, key=lambda point: point.valid_log_likelihood or -np.inf)

    def new_warnings(self, scores: Scores | None = None) -> list[Message]:
        """The kinds of warning that hold now, and that no earlier call returned."""
        found = self._warnings(scores)
        new = [message for kind, message in found.items() if kind not in self._warned]
        self._warned |= found.keys()
        return new

    def unscored(self) -> Fit:
        state, trainer = self.loop.state, self.loop.trainer
        rbm, update = (state.rbm, self.loop.update) if self.best is None else (self.best, self.best_point.update)
        rbm = in_zero_sum_gauge(rbm)
        # A ladder leads down from the last model alone.
        ladder = trainer.sampler.ladder_of(state.sampler) if update == self.loop.update else None
        draws = trainer.optimizer.kept_draws(state.optimizer)
        return Fit(rbm, self.history, list(self._warnings(None).values()), None, ladder, draws, update)

    def scored(self, effort: Effort) -> Fit:
        result = self.unscored()
        scores = final_scores(self.monitor, result.rbm, list(result.draws.values()), effort)
        if self.monitor.has_moments:
            errors = self.monitor.moment_errors(scores.samples.rows)
            self.history[:] = [
                dataclasses.replace(point, **errors) if point.update == result.kept_update else point
                for point in self.history
            ]
        return dataclasses.replace(result, scores=scores, warnings=list(self._warnings(scores).values()))

    def _warnings(self, scores: Scores | None) -> dict[str, Message]:
        final = scores.log_likelihoods if scores else {}
        if not scores and self.loop.update == self.updates:
            kept = self.history[-1] if self.best is None else self.best_point
            known = {"train": kept.train_log_likelihood or kept.likelihood_bound, "valid": kept.valid_log_likelihood}
            final = {split: value for split, value in known.items() if value is not None}
        can_jump = self.loop.state.rbm.hidden_units.is_discrete
        return Signs(self.loop.trainer, self.monitor, self.history, final, can_jump).warnings()


def fit(
    data: ArrayLike | Dataset,
    hidden: int = 64,
    *,
    valid: ArrayLike | None = None,
    sampler: Sampler | str | None = None,
    optimizer: Optimizer | optax.GradientTransformation | None = None,
    updates: int = 10_000,
    batch: int = 100,
    centering: bool | None = None,
    replacement: bool = False,
    step_limit: float | None = None,
    keep: str = "last",
    seed: int = 0,
    init_from: RBM | None = None,
    every: int | None = None,
    likelihood: str = "auto",
    score: bool = False,
    devices: int | str = 1,
    progress: bool = False,
    visible_units: str | None = None,
    hidden_units: str = "binary",
    row_weights: ArrayLike | str | None = None,
) -> Fit:
    """Train an RBM, and return it with its curves and warnings. Each is also raised, early, as a `TrainingWarning`.

    Args:
        data: Rows, or a `Dataset`, whose test rows are read only by `score`.
        hidden: The number of hidden units.
        valid: Held-out rows for the curves. By default those of the `Dataset`, if it has any.
        sampler: What estimates the model's moments, or its name on the command line. By default "jump", or "pcd"
            for hidden units with real values.
        optimizer: `Adam` (the default), `SGD`, `SGHMC` or any optax optimizer.
        updates: How many batches to train on.
        batch: The rows in each.
        centering: Train the centered RBM. By default yes, if the optimizer allows it.
        replacement: Draw batches independently, and not through shuffled epochs.
        step_limit: How far one update may move the model, in nats. 0 is no limit, and None the optimizer's own.
        keep: Which model to return: the "last", or the "best" on the validation rows. Without any, a tenth is held out.
        seed: Of the first weights, the order of rows and the chains.
        init_from: A model to start from, whose size then replaces `hidden`.
        every: The updates between points of the curves. By default there are 20 points.
        likelihood: Whether the curves have one: "always", "never", or "auto" for where it is cheap.
        score: End with the likelihood of every split, as `run` does.
        devices: How many devices share the chains, or "all".
        progress: Show progress bars.
        visible_units: "binary", "spin", "categorical" or "gaussian". By default those of the `Dataset`, or bits.
        hidden_units: "binary", "spin", "gaussian", "relu" or "drelu". `init_from` brings its own units.
        row_weights: How much each training row counts, or "similarity" for 1 over the number of rows like it.

    Raises:
        DivergedError: If a parameter becomes NaN or infinite.
    """
    start = whole_number("hidden", hidden, 1) if init_from is None else checked_model(init_from)
    dataset = training_data(data, init_from, visible_units, row_weights, valid)
    if keep == "best" and dataset.valid is None:
        dataset = dataset.with_validation(VALID_FRACTION)
    layers = Layers(dataset.units, hidden_units)
    sampler = named_sampler(sampler or default_sampler(init_from or layers.shapes(dataset.marginals, 1)))
    updates = whole_number("updates", updates, 1)
    trainer = trainer_on(dataset, sampler, optimizer or Adam(), updates, batch, centering, replacement, step_limit)
    watch = Watch(every, likelihood=likelihood, test="final" if isinstance(data, Dataset) else False, keep=keep)
    loop = TrainingLoop(trainer, dataset.train, start, seed, devices, layers.initial)
    fitting = Fitting(loop, Monitor(dataset, watch, seed))
    with progress_bar("Training", progress, total=updates, unit="update", leave=True) as bar:
        for update in fitting.chunks():
            bar.update(update - bar.n)
            if update in fitting.due:
                _warn(fitting.new_warnings())
    result = fitting.scored(Effort(progress=progress)) if score else fitting.unscored()
    _warn(fitting.new_warnings(result.scores))
    return dataclasses.replace(result, rbm=result.rbm.with_schema(dataset.schema))


def _warn(messages: list[Message]) -> None:
    for message in messages:
        warnings.warn(str(message), TrainingWarning, stacklevel=3)


def train(
    data: ArrayLike | Dataset,
    hidden: int = 64,
    *,
    sampler: Sampler | str | None = None,
    optimizer: Optimizer | optax.GradientTransformation | None = None,
    updates: int = 10_000,
    batch: int = 100,
    centering: bool | None = None,
    step_limit: float | None = None,
    seed: int = 0,
    init_from: RBM | None = None,
    devices: int | str = 1,
    progress: bool = False,
    visible_units: str | None = None,
    hidden_units: str = "binary",
    row_weights: ArrayLike | str | None = None,
) -> RBM:
    """The model of `fit`, alone.

    `data`, `hidden`, `sampler`, `optimizer`, `updates`, `batch`, `centering`, `step_limit`, `seed`, `init_from`,
    `devices`, `progress`, `visible_units`, `hidden_units` and `row_weights` are as there.
    """
    return fit(**locals()).rbm
