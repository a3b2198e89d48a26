"""Where a study's runs take place. This store keeps them in memory, and the commands have one of folders."""

import dataclasses
from collections.abc import Sequence
from typing import Protocol, TypeVar

import jax

from rbmjax._core.progress import progress_bar
from rbmjax.comparison.trials import Trial
from rbmjax.comparison.tuning import Tuned, doubt_about
from rbmjax.errors import DivergedError
from rbmjax.likelihood.effort import Effort
from rbmjax.samplers.fused import code_of
from rbmjax.training.fitting import Fit, Fitting
from rbmjax.training.monitor import Monitor, Watch
from rbmjax.training.resolving import Training
from rbmjax.training.scores import final_scores

Stored = TypeVar("Stored", bound=Trial)


@dataclasses.dataclass(frozen=True)
class Job:
    """One training of the entry with this `key` and `label`. A tuning job never reads the test rows."""

    key: str
    label: str
    training: Training
    is_tuning: bool = False


@dataclasses.dataclass(frozen=True)
class Decisions:
    """What a study has settled, by the keys of its entries. A resume decides none of it again."""

    updates: dict[str, int]
    tuning: dict[str, Tuned] = dataclasses.field(default_factory=dict)


class Store(Protocol[Stored]):
    def run(self, jobs: Sequence[Job]) -> Sequence[Stored | None]:
        """The trial of each job, in order, or None for one that did not end."""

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
    progress: bool

    def run(self, jobs: Sequence[Job]) -> list[FittedTrial]:
        return [_trained(job) for job in progress_bar("Runs", self.progress, jobs, unit="run")]

    def rescore(self, job: Job, trial: FittedTrial, max_steps: int) -> FittedTrial:
        assert trial.fit is not None
        monitor = Monitor(job.training.data, job.training.spec, _watch(job))
        scores = final_scores(monitor, trial.fit.rbm, list(trial.fit.draws.values()), Effort(max_steps=max_steps))
        return _scored(job, trial, dataclasses.replace(trial.fit, scores=scores), max_steps)

    def set_aside(self, jobs: Sequence[Job], updates: int) -> None:
        pass

    def keep(self, decisions: Decisions) -> None:
        pass


def _watch(job: Job) -> Watch:
    return Watch(test=False if job.is_tuning else "final")


def _trained(job: Job) -> FittedTrial:
    spec, fitting, effort = job.training.spec, Fitting(job.training, _watch(job)), Effort()
    code = code_of(job.training.trainer.sampler, job.training.shapes)
    trial = FittedTrial(seed=spec.seed, status="diverged", lr=spec.lr, updates=spec.updates, code=code)
    try:
        list(fitting.chunks())
    except DivergedError:
        return trial
    return _scored(job, trial, fitting.scored(effort), effort.max_steps)


def _scored(job: Job, trial: FittedTrial, fit: Fit, max_steps: int) -> FittedTrial:
    assert fit.scores is not None
    evaluation, last = fit.scores.evaluation, fit.history[-1]
    gaps = [0.0, *(each.gap for each in evaluation.rounds), *(each.bridge_gap for each in evaluation.proposal_rounds)]
    return dataclasses.replace(
        trial,
        status="finished",
        fit=fit,
        score=fit.scores.log_likelihoods["valid" if job.is_tuning else "test"],
        reliable=evaluation.reliable,
        doubt=doubt_about(gaps[-1], evaluation.log_z_error),
        max_steps=max_steps,
        warnings=tuple(fit.warnings),
        train_seconds=last.train_seconds,
        sweeps=last.sweeps,
        work=last.work,
        device=jax.devices()[0].device_kind,
    )
