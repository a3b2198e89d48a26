"""Comparing samplers from Python."""

import dataclasses
import functools
import html
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from tabulate import tabulate

from rbmjax._native.backend import asked, backend
from rbmjax.comparison.budget import DEFAULT_SECONDS, Budget
from rbmjax.comparison.in_memory import FittedTrial, MemoryArena
from rbmjax.comparison.procedure import Rules, conduct, fair_backend
from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.samples import drawn_from, qualities
from rbmjax.comparison.standings import Standing
from rbmjax.comparison.statistics import FIRST_LOOK
from rbmjax.comparison.tables import ranking_table
from rbmjax.comparison.tuning import DEFAULT_FACTORS
from rbmjax.comparison.verdict import compute_used, run_warnings, verdict_lines
from rbmjax.data.dataset import Dataset
from rbmjax.data.for_training import training_data
from rbmjax.diagnostics.quality import Quality, Yardstick
from rbmjax.errors import InputError, require_between, whole_number
from rbmjax.likelihood.effort import Effort
from rbmjax.model import RBM
from rbmjax.samplers.base import Sampler
from rbmjax.samplers.names import named_sampler
from rbmjax.training.optimizers import Adam, Optimizer
from rbmjax.training.setup import trainer_on

_TEST_FRACTION = 0.1


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`. It prints as a table, and a notebook shows it as one.

    Args:
        winner: The label of the entry that is shown to be the best, if one is.
        contenders: The labels of those that could be, the leader first.
        baseline: The test log-likelihood of independent columns.
        verdict: What to use, by how much it leads and what failed, a line each.
        ranking: Each entry's `label`, `mean`, `low`, `high`, `worst`, `scores` by seed and whether it `failed`.
        warnings: Those of the runs and of the study.
        models: Each entry's model from its median seed.
        _details, _data: What its table and its `quality` are made from.
    """

    winner: str | None
    contenders: list[str]
    baseline: float
    verdict: str
    ranking: list[Standing]
    warnings: list[str]
    models: dict[str, RBM]
    _details: Ranking = dataclasses.field(kw_only=True)
    _data: Dataset = dataclasses.field(kw_only=True)

    @functools.cached_property
    def quality(self) -> dict[str, Quality]:
        """Of samples from each of `models`, beside held-out rows and independent columns. Measured on first use."""
        data, yardstick = self._data, Yardstick.on(self._data, "test")
        drawn = {
            label: drawn_from(rbm, data, data.marginals, yardstick.count, Effort())
            for label, rbm in self.models.items()
        }
        return qualities(yardstick, drawn)

    def __repr__(self) -> str:
        return "\n".join([self.verdict, "", self._table("simple"), *self.warnings])

    def _repr_html_(self) -> str:
        verdict, warnings = ("<br>".join(map(html.escape, text)) for text in (self.verdict.splitlines(), self.warnings))
        return f"<p><strong>{verdict}</strong></p>{self._table('html')}<p>{warnings}</p>"

    def _table(self, style: str) -> str:
        table = ranking_table(self._details)
        return str(tabulate(table.rows, table.columns, style, disable_numparse=True))


def compare(
    data: ArrayLike | Dataset,
    samplers: Sequence[Sampler | str] | Mapping[str, Sampler | str] = ("cd", "pcd", "pt"),
    hidden: int = 64,
    *,
    seeds: int | str | Sequence[int] = 5,
    seconds: float | None = None,
    work: float | None = None,
    sweeps: float | None = None,
    updates: int | None = None,
    margin: float | None = None,
    max_seeds: int = 20,
    tune: bool = False,
    factors: Sequence[float] = DEFAULT_FACTORS,
    optimizer: Optimizer | None = None,
    batch: int = 100,
    centering: bool | None = None,
    step_limit: float | None = None,
    progress: bool = False,
    visible_units: str | None = None,
    hidden_units: str = "binary",
) -> Comparison:
    """Train with each sampler on the same budget, and say which is best by the likelihood of test rows.

    With a sampler or kernel of your own, all entries run on JAX, unless this is called inside `rbmjax.backend`.

    Args:
        data: A `Dataset`, or rows, of which a tenth become the test rows.
        samplers: Names or `Sampler` objects. A dictionary gives them labels.
        hidden: The number of hidden units.
        seeds: How many each entry gets, or a list of them. "auto" gives contenders more, until there is an answer.
        seconds, work, sweeps, updates: The budget of each run. Give one. With none, it is 10 seconds.
        margin: Entries within this many nats are equal. By default, 1% of the leader's gain over independent columns.
        max_seeds: The most seeds that "auto" gives an entry.
        tune: First choose each entry's learning rate on validation rows.
        factors: The rates that this tries, as multiples of the optimizer's.
        optimizer, batch, centering, step_limit, visible_units, hidden_units: As in `fit`, for every entry.
        progress: Show progress bars.
    """
    budget = _budget({"seconds": seconds, "work": work, "sweeps": sweeps, "updates": updates})
    if margin is not None:
        require_between("margin", margin, 0)
    optimizer = optimizer or Adam()
    if tune and not isinstance(optimizer, Optimizer):
        raise InputError("``tune=True`` cannot change the rate of an optax optimizer. Use rbmjax.Adam or rbmjax.SGD.")
    rules = Rules(_seeds(seeds, max_seeds), isinstance(seeds, str), budget, margin, factors if tune else ())
    dataset = training_data(data, kind=visible_units)
    dataset = dataset if isinstance(data, Dataset) else _with_test_rows(dataset)
    length = 1 if updates is None else whole_number("updates", updates, 1)
    trainers = {
        label: trainer_on(dataset, sampler, optimizer, length, batch, centering, False, step_limit)
        for label, sampler in _labelled(samplers).items()
    }
    with backend(fair_backend(asked.value, (trainer.sampler for trainer in trainers.values()))):
        arena = MemoryArena(dataset, trainers, whole_number("hidden", hidden, 1), hidden_units, progress)
        if budget:
            arena.allot(budget)
        (ranking,) = conduct(arena, rules)
    return _result(ranking, dataset, list(arena.warnings))


def _result(ranking: Ranking[FittedTrial], data: Dataset, warnings: list[str]) -> Comparison:
    used, is_equal = compute_used(ranking)
    medians = {standing.label: standing.median_trial for standing in ranking.standings}
    return Comparison(
        winner=ranking.winner,
        contenders=ranking.contender_labels,
        baseline=ranking.group.baseline or 0.0,
        verdict="\n".join(verdict_lines(ranking)),
        ranking=list(ranking.standings),
        warnings=[*([] if is_equal else [used]), *run_warnings(ranking), *warnings],
        models={label: trial.fit.rbm for label, trial in medians.items() if trial and trial.fit},
        _details=ranking,
        _data=data,
    )


def _budget(options: Mapping[str, float | None]) -> Budget | None:
    given = {unit: amount for unit, amount in options.items() if amount is not None} or {"seconds": DEFAULT_SECONDS}
    if len(given) > 1:
        raise InputError(f"Give one budget, not {' and '.join(f'``{unit}``' for unit in given)}.")
    ((unit, amount),) = given.items()
    require_between(unit, amount, 0, strict=True)
    return None if unit == "updates" else Budget(unit, amount)


def _seeds(seeds: int | str | Sequence[int], max_seeds: int) -> list[int]:
    if isinstance(seeds, str):
        if seeds != "auto":
            raise InputError(f"``seeds`` must be a number, a list or 'auto', not {seeds!r}.")
        return list(range(whole_number("max_seeds", max_seeds, FIRST_LOOK)))
    if np.ndim(seeds) == 0:
        return list(range(whole_number("seeds", seeds, 1)))
    listed = [whole_number("seeds", seed, 0) for seed in np.ravel(seeds)]
    if not listed or len(set(listed)) < len(listed):
        raise InputError(f"``seeds={listed}`` must hold at least one seed, and none twice.")
    return listed


def _labelled(samplers: Sequence[Sampler | str] | Mapping[str, Sampler | str]) -> dict[str, Sampler]:
    if isinstance(samplers, str | Sampler) or not samplers:
        raise InputError("``samplers`` must be a list, such as ['cd', 'pcd'].")
    if isinstance(samplers, Mapping):
        return {str(label): named_sampler(sampler) for label, sampler in samplers.items()}
    names = [sampler if isinstance(sampler, str) else type(sampler).__name__ for sampler in samplers]
    labelled = {}
    for place, (name, sampler) in enumerate(zip(names, samplers, strict=True)):
        if isinstance(sampler, str) and names.count(name) > 1:
            raise InputError(f"``samplers`` has {name!r} twice.")
        number = f" {names[: place + 1].count(name)}" if names.count(name) > 1 else ""
        labelled[name + number] = named_sampler(sampler)
    return labelled


def _with_test_rows(whole: Dataset) -> Dataset:
    return dataclasses.replace(whole, description=f"{len(whole.train):,} rows").with_test(_TEST_FRACTION)
