"""A whole training: the loop, its curves, its scores and its warnings."""

import dataclasses
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.progress import progress_bar
from rbmjax.data.dataset import Dataset
from rbmjax.data.for_training import saved_model, training_data
from rbmjax.errors import Message, TrainingWarning
from rbmjax.likelihood.effort import Effort
from rbmjax.model import RBM
from rbmjax.training.monitor import Monitor, Point, Watch
from rbmjax.training.resolving import Training, resolve
from rbmjax.training.scores import Scores, final_scores
from rbmjax.training.spec import Spec
from rbmjax.training.warnings import Signs


@dataclasses.dataclass(frozen=True, repr=False)
class Fit:
    """A trained model. It prints its score beside that of independent columns, and its warnings.

    Args:
        rbm: The model: the last one, or with `keep="best"` the best on the validation rows.
        history: The points of its learning curves, oldest first.
        warnings: What went wrong, each with a remedy.
        scores: If it was scored: `log_likelihoods` by split, `baseline`, `test_error` and the `evaluation` of log Z.
        ladder: The earlier models that the sampler kept.
        draws: The models that the optimizer kept, by update.
        kept_update: The update after which `rbm` stood.
        spec: Its settings, resolved. `fit(data, **dict(spec))` trains it again.
    """

    rbm: RBM
    history: list[Point]
    warnings: list[Message]
    scores: Scores | None = None
    ladder: tuple[RBM, ...] | None = None
    draws: dict[int, RBM] = dataclasses.field(default_factory=dict)
    kept_update: int = 0
    spec: Spec | None = None

    def __repr__(self) -> str:
        model = f"An RBM of {self.rbm.visible:,} × {self.rbm.hidden:,} units, after {self.kept_update:,} updates."
        score = str(self.scores or "It has no score. Pass score=True to fit, or held-out rows to rbmjax.evaluate.")
        return "\n".join([model, score, *self.warnings])


class Fitting:
    """A training under way. `fit` runs one straight through, and a command saves it between chunks."""

    def __init__(self, training: Training, watch: Watch, devices: int | str = 1, moments: bool = False) -> None:
        self.training, self.monitor = training, Monitor(training.data, training.spec, watch, moments)
        self.loop, self.updates, self.due = training.loop(devices), training.spec.updates, self.monitor.due
        self.history: list[Point] = []
        self.sweeps_per_update = training.cost("sweeps")
        # The model of `best_point`, if it is to be kept.
        self.best: RBM | None = None
        self._warned: set[str] = set()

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
            if self.monitor.keeps_best and self.best_point is self.history[-1]:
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
        rbm = saved_model(self.training.data, rbm).rbm
        # A ladder leads down from the last model alone.
        ladder = trainer.sampler.ladder_of(state.sampler) if update == self.loop.update else None
        kept, schema = trainer.optimizer.kept_draws(state.optimizer), self.training.data.schema
        draws = {at: draw.with_schema(schema) for at, draw in kept.items()}
        found = list(self._warnings(None).values())
        return Fit(rbm, self.history, found, None, ladder, draws, update, self.training.spec)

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
    hidden: int | str = "auto",
    *,
    valid: ArrayLike | None = None,
    row_weights: ArrayLike | str | None = None,
    split: str = "auto",
    groups: ArrayLike | str | None = None,
    kinds: Mapping[str | int, str] | None = None,
    every: int | None = None,
    likelihood: str = "auto",
    score: bool | None = None,
    devices: int | str = 1,
    progress: bool = False,
    **settings: Any,
) -> Fit:
    """Train an RBM, and return it with its curves and warnings. Each is also raised, early, as a `TrainingWarning`.

    Args:
        data: Rows, or a `Dataset`, whose test rows are read only by `score`.
        hidden, settings: Any field of `Spec`, such as `sampler="pt"` or `updates=2000`.
        valid: Held-out rows for the curves. By default those of the `Dataset`, if it has any.
        row_weights: How much each training row counts, or "similarity" for 1 over the number of rows like it.
        split: Whether related rows stay together when some are held out: "auto", "random" or "groups".
        groups: A label for each row, or the name of a column. Rows with the same label are related.
        kinds: For some columns of a mixed table, "binary", "categorical" or "numeric" in place of what is inferred.
        every: The updates between points of the curves. By default there are 20 points.
        likelihood: Whether the curves have one: "always", "never", or "auto" for where it is cheap.
        score: End with the likelihood of every split, as `run` does. By default yes, if `data` is a `Dataset`.
        devices: How many devices share the chains, or "all".
        progress: Show progress bars.

    Raises:
        DivergedError: If a parameter becomes NaN or infinite.
    """
    spec = Spec.parse(settings | {"hidden": hidden})
    watch = Watch.parse({"every": every, "likelihood": likelihood, "test": isinstance(data, Dataset) and "final"})
    dataset = dataset_for(spec, data, valid=valid, row_weights=row_weights, split=split, groups=groups, kinds=kinds)
    fitting = Fitting(resolve(spec, dataset), watch, devices)
    with progress_bar("Training", progress, total=fitting.updates, unit="update", leave=True) as bar:
        for update in fitting.chunks():
            bar.update(update - bar.n)
            if update in fitting.due:
                _warn(fitting.new_warnings())
    is_scored = isinstance(data, Dataset) if score is None else score
    result = fitting.scored(Effort(progress=progress)) if is_scored else fitting.unscored()
    _warn(fitting.new_warnings(result.scores))
    return result


def train(data: ArrayLike | Dataset, hidden: int | str = "auto", **settings: Any) -> RBM:
    """The model of `fit`, alone. `data`, `hidden` and the other `settings` are as there."""
    settings.setdefault("score", False)
    return fit(data, hidden, **settings).rbm


def dataset_for(spec: Spec, data: ArrayLike | Dataset, **options: Any) -> Dataset:
    start, kind = spec.start(), None if spec.visible_units == "auto" else spec.visible_units
    return training_data(data, start.rbm if start else None, kind, **options)


def _warn(messages: list[Message]) -> None:
    for message in messages:
        warnings.warn(str(message), TrainingWarning, stacklevel=3)
