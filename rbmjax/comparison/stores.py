"""Where a study's runs take place. This store keeps them in memory, and the commands have one of folders."""

import contextlib
import dataclasses
import math
from collections.abc import Sequence
from typing import Protocol, TypeVar

import jax
import numpy as np

from rbmjax._core.progress import progress_bar
from rbmjax.comparison.trials import Trial
from rbmjax.comparison.tuning import Tuned, doubt_about
from rbmjax.errors import DivergedError
from rbmjax.likelihood.effort import Effort
from rbmjax.likelihood.estimate import Evaluation, estimate_log_z
from rbmjax.likelihood.evaluation import row_scores
from rbmjax.samplers.fused import code_of
from rbmjax.training.fitting import Fit, Fitting
from rbmjax.training.monitor import Monitor, Watch
from rbmjax.training.resolving import Training
from rbmjax.training.scores import final_scores

Stored = TypeVar("Stored", bound=Trial)
_Made = TypeVar("_Made", bound=Trial, covariant=True)
# A hopeless run is not worth minutes. A contender is scored again if this was too little.
_FIRST_EFFORT = Effort(max_steps=16_000)


@dataclasses.dataclass(frozen=True)
class Job:
    """One training of the entry with this `key` and `label`. A tuning job never reads the test rows."""

    key: str
    label: str
    training: Training
    is_tuning: bool = False
    # Of its log Z, if not the store's usual one.
    effort: Effort | None = None


@dataclasses.dataclass(frozen=True)
class Decisions:
    """What a study has settled, by the keys of its entries. A resume decides none of it again."""

    updates: dict[str, int]
    tuning: dict[str, Tuned] = dataclasses.field(default_factory=dict)


class Runs(Protocol[_Made]):
    def run(self, jobs: Sequence[Job]) -> Sequence[_Made | None]:
        """The trial of each job, in order, or None for one that did not end."""


class Store(Runs[Stored], Protocol[Stored]):
    def rescore(self, job: Job, trial: Stored, max_steps: int) -> Stored:
        """`trial`, with a longer estimate of log Z."""

    def set_aside(self, jobs: Sequence[Job], updates: int) -> None:
        """These jobs missed the budget, and their entry will train again with so many `updates`."""

    def keep(self, decisions: Decisions) -> None: ...


@dataclasses.dataclass(frozen=True, kw_only=True)
class FittedTrial(Trial):
    fit: Fit | None = None


@dataclasses.dataclass(frozen=True)
class Memory:
    """`watch` is that of the final runs."""

    progress: bool
    watch: Watch = dataclasses.field(default_factory=lambda: Watch(test="final"))
    devices: int | str = 1

    def run(self, jobs: Sequence[Job]) -> list[FittedTrial]:
        return [self._trained(job) for job in progress_bar("Runs", self.progress, jobs, unit="run")]

    def rescore(self, job: Job, trial: FittedTrial, max_steps: int) -> FittedTrial:
        assert trial.fit is not None
        monitor = Monitor(job.training.data, job.training.spec, self.watch)
        scores = final_scores(monitor, trial.fit.rbm, list(trial.fit.draws.values()), Effort(max_steps=max_steps))
        return _scored(trial, dataclasses.replace(trial.fit, scores=scores), max_steps)

    def set_aside(self, jobs: Sequence[Job], updates: int) -> None:
        pass

    def keep(self, decisions: Decisions) -> None:
        pass

    def _trained(self, job: Job) -> FittedTrial:
        spec, effort = job.training.spec, job.effort or _FIRST_EFFORT
        code, device = code_of(job.training.trainer.sampler, job.training.shapes), jax.devices()[0].device_kind
        trial = FittedTrial(
            seed=spec.seed, status="diverged", lr=spec.lr, updates=spec.updates, code=code, device=device
        )
        with contextlib.suppress(DivergedError):
            if job.is_tuning and spec.keep == "last":
                return _validated(trial, job.training, effort, self.devices)
            fitting = Fitting(job.training, Watch(test=False) if job.is_tuning else self.watch, self.devices)
            list(fitting.chunks())
            return _scored(trial, fitting.scored(effort), effort.max_steps or math.inf)
        return trial


def _validated(trial: FittedTrial, training: Training, effort: Effort, devices: int | str) -> FittedTrial:
    """With no curves and no samples, which would take longer than a short training does."""
    loop, data = training.loop(devices), training.data
    list(loop.chunks_until(trial.updates))
    rbm = loop.state.rbm
    found = estimate_log_z(rbm, data.train, data.marginals, effort, trial.seed).evaluation
    valid, train = (
        float(np.average(row_scores(rbm, getattr(data, split), found.log_z)[0], weights=data.weights(split)))
        for split in ("valid", "train")
    )
    work = trial.updates * loop.trainer.work(rbm, loop.take_info(trial.updates))
    return dataclasses.replace(
        _finished(trial, found), score=valid, train_score=train, train_seconds=loop.train_seconds, work=work
    )


def _scored(trial: FittedTrial, fit: Fit, max_steps: float) -> FittedTrial:
    assert fit.scores is not None
    scores, last = fit.scores.log_likelihoods, fit.history[-1]
    return dataclasses.replace(
        _finished(trial, fit.scores.evaluation),
        fit=fit,
        score=scores[fit.scores.split],
        train_score=scores["train"],
        max_steps=max_steps,
        warnings=tuple(fit.warnings),
        train_seconds=last.train_seconds,
        sweeps=last.sweeps,
        work=last.work,
    )


def _finished(trial: FittedTrial, found: Evaluation) -> FittedTrial:
    doubt = doubt_about(found.rounds[-1].gap if found.rounds else None, found.log_z_error)
    return dataclasses.replace(trial, status="finished", error=found.log_z_error, reliable=found.reliable, doubt=doubt)
