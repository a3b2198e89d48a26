"""A study whose runs are kept in memory."""

import dataclasses
from collections.abc import Sequence

import jax

from rbmjax._core.progress import progress_bar
from rbmjax.comparison.budget import Budget, seconds_per_update
from rbmjax.comparison.procedure import Heat
from rbmjax.comparison.trials import Trial
from rbmjax.comparison.tuning import TUNING_SEED, doubt_about
from rbmjax.data.dataset import Dataset
from rbmjax.errors import DivergedError, Message
from rbmjax.likelihood.baseline import independent_log_likelihood
from rbmjax.likelihood.effort import Effort
from rbmjax.model import RBM
from rbmjax.samplers.fused import code_of
from rbmjax.training.fitting import VALID_FRACTION, Fit, Fitting
from rbmjax.training.loop import TrainingLoop
from rbmjax.training.monitor import Monitor, Watch
from rbmjax.training.optimizers import Optimizer
from rbmjax.training.scores import final_scores
from rbmjax.training.setup import Layers
from rbmjax.training.trainer import Trainer


@dataclasses.dataclass(frozen=True, kw_only=True)
class FittedTrial(Trial):
    fit: Fit | None = None
    max_steps: int = Effort().max_steps


class MemoryArena:
    """An `Arena` with one heat, whose keys are the labels."""

    def __init__(
        self, data: Dataset, trainers: dict[str, Trainer], hidden: int, hidden_units: str, progress: bool
    ) -> None:
        self._layers = Layers(data.units, hidden_units)
        self._data, self._trainers, self._hidden, self._progress = data, dict(trainers), hidden, progress
        self._trials: dict[str, dict[int, FittedTrial]] = {label: {} for label in trainers}
        self._baseline = independent_log_likelihood(data, "test")
        self.warnings: list[Message] = []
        shapes = self._layers.shapes(data.marginals, hidden)
        for trainer in trainers.values():  # A sampler that refuses this model does so before any other has trained.
            jax.eval_shape(Trainer.init, trainer, jax.random.key(0), shapes, data.train)
        self._shapes: RBM = shapes

    def allot(self, budget: Budget) -> None:
        """Give each entry the updates that it can afford."""
        trainers = self._trainers
        if budget.unit == "seconds":
            loops = {key: self._loop(each, self._data, 0) for key, each in trainers.items()}
            costs = seconds_per_update(loops, budget.amount, self._progress)
        elif budget.unit == "work":
            costs = {key: each.work(self._shapes) for key, each in trainers.items()}
        else:
            costs = {key: each.sampler.sweeps(self._shapes, each.batch) for key, each in trainers.items()}
        for key, updates in budget.updates(costs).items():
            self.restart(key, updates)

    def heats(self) -> list[Heat]:
        title = f"{self._hidden} hidden units on {self._data.description}"
        return [Heat(title, "test", self._baseline, {label: label for label in self._trainers})]

    def untuned_rates(self) -> dict[str, float]:
        return {key: _recipe(trainer).lr for key, trainer in self._trainers.items()}

    def try_rates(self, rates: dict[str, list[float]]) -> dict[str, list[FittedTrial]]:
        data = self._data if self._data.valid is not None else self._data.with_validation(VALID_FRACTION)
        tried: dict[str, list[FittedTrial]] = {key: [] for key in rates}
        turns = [(key, lr) for turn in zip(*rates.values(), strict=True) for key, lr in zip(rates, turn, strict=True)]
        for key, lr in progress_bar("Tuning", self._progress, turns, unit="run"):
            trainer = _at_rate(self._trainers[key], lr).replace(
                marginals=data.marginals, row_weights=data.train_weights
            )
            tried[key].append(self._run(trainer, data, TUNING_SEED, "valid"))
        return tried

    def adopt(self, key: str, best: Trial, tried: Sequence[Trial], warning: Message | None, updates: int) -> None:
        self._trainers[key] = _at_rate(self._trainers[key], best.lr).replace(updates=updates)
        if warning:
            self.warnings.append(Message(f"Tuning {key}: {warning.marked}."))

    def train(self, seeds: dict[str, Sequence[int]]) -> dict[str, list[FittedTrial]]:
        # Entries take turns, so that a slow spell of the machine falls on all alike.
        jobs = sorted((seed, key) for key, own in seeds.items() for seed in own if seed not in self._trials[key])
        for seed, key in progress_bar("Runs", self._progress and bool(jobs), jobs, unit="run"):
            self._trials[key][seed] = self._run(self._trainers[key], self._data, seed, "test")
        return {key: [self._trials[key][seed] for seed in own] for key, own in seeds.items()}

    def restart(self, key: str, updates: int) -> None:
        self._trainers[key], self._trials[key] = self._trainers[key].replace(updates=updates), {}

    def rescore(self, key: str, seed: int, max_steps: int) -> bool:
        trial = self._trials[key][seed]
        if trial.fit is None or trial.max_steps >= max_steps:
            return False
        monitor = Monitor(self._data, Watch(test="final"), seed)
        scores = final_scores(monitor, trial.fit.rbm, [], Effort(max_steps=max_steps))
        fit = dataclasses.replace(trial.fit, scores=scores)
        self._trials[key][seed] = _with_fit(dataclasses.replace(trial, max_steps=max_steps), fit, "test")
        return True

    def _loop(self, trainer: Trainer, data: Dataset, seed: int) -> TrainingLoop:
        return TrainingLoop(trainer, data.train, self._hidden, seed, initial=self._layers.initial)

    def _run(self, trainer: Trainer, data: Dataset, seed: int, split: str) -> FittedTrial:
        watch = Watch(test="final" if split == "test" else False)
        fitting = Fitting(self._loop(trainer, data, seed), Monitor(data, watch, seed))
        trial = FittedTrial(
            seed=seed,
            status="diverged",
            lr=_recipe(trainer).lr,
            updates=int(trainer.updates),
            code=code_of(trainer.sampler, self._shapes),
        )
        try:
            for _ in fitting.chunks():
                pass
        except DivergedError:
            return trial
        return _with_fit(trial, fitting.scored(Effort()), split)


def _with_fit(trial: FittedTrial, fit: Fit, split: str) -> FittedTrial:
    assert fit.scores is not None
    evaluation, last = fit.scores.evaluation, fit.history[-1]
    gaps = [0.0, *(each.gap for each in evaluation.rounds), *(each.bridge_gap for each in evaluation.proposal_rounds)]
    return dataclasses.replace(
        trial,
        status="finished",
        fit=fit,
        score=fit.scores.log_likelihoods[split],
        reliable=evaluation.reliable,
        doubt=doubt_about(gaps[-1], evaluation.log_z_error),
        warnings=tuple(fit.warnings),
        train_seconds=last.train_seconds,
        sweeps=last.sweeps,
        work=last.work,
        device=jax.devices()[0].device_kind,
    )


def _recipe(trainer: Trainer) -> Optimizer:
    assert isinstance(trainer.optimizer, Optimizer)  # A Trainer wraps any other.
    return trainer.optimizer


def _at_rate(trainer: Trainer, lr: float | None) -> Trainer:
    return trainer.replace(optimizer=_recipe(trainer).replace(lr=lr))
