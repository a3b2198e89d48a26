"""Comparing samplers from Python."""

import dataclasses
import functools
import html
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from tabulate import tabulate

from rbmjax._native.backend import asked, backend
from rbmjax.comparison.procedure import Entry, Study, fair_backend, first_decisions, reader_of
from rbmjax.comparison.ranking import Ranking
from rbmjax.comparison.rules import Rules
from rbmjax.comparison.samples import drawn_from, qualities
from rbmjax.comparison.stores import FittedTrial, Memory
from rbmjax.comparison.tables import ranking_table
from rbmjax.comparison.trials import Standing
from rbmjax.comparison.verdict import compute_used, run_warnings, verdict_lines
from rbmjax.data.dataset import Dataset
from rbmjax.diagnostics.quality import Quality, Yardstick
from rbmjax.errors import InputError
from rbmjax.likelihood.effort import Effort
from rbmjax.model import RBM
from rbmjax.samplers.base import Sampler
from rbmjax.training.fitting import dataset_for
from rbmjax.training.spec import Spec

Written = Sampler | str | dict[str, Any]
_SHARED = ("seed", "keep", "visible_units")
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
        models: Each entry's model from its median seed. `models[contenders[0]]` is the winner's, if there is one.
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
    samplers: Sequence[Written] | Mapping[str, Written] = ("cd", "pcd", "pt"),
    hidden: int | str = "auto",
    *,
    progress: bool = False,
    **settings: Any,
) -> Comparison:
    """Train with each sampler on the same budget, and say which is best by the likelihood of test rows.

    With a sampler or kernel of your own, all entries run on JAX, unless this is called inside `rbmjax.backend`.

    Args:
        data: A `Dataset`, or rows, of which a tenth become the test rows.
        samplers: Names, `Sampler` objects, or settings such as `{"sampler": "cd", "k": 10}`. A dictionary of
            these gives them labels.
        hidden, settings: Any field of `Rules`, such as `seconds` or `seeds`, and any of `Spec`, for every entry.
            Also `valid`, `row_weights`, `split` and `groups`, as in `fit`.
        progress: Show progress bars.
    """
    given = {key: value for key, value in settings.items() if value is not None} | {"hidden": hidden}
    of_rules = {key: np.asarray(given.pop(key)).tolist() for key in given.keys() & Rules.model_fields.keys()}
    of_data = {key: given.pop(key) for key in given.keys() & {"valid", "row_weights", "split", "groups"}}
    written = {label: given | own for label, own in _labelled(samplers).items()}
    specs = {label: Spec.parse(own) for label, own in written.items()}
    # An optimizer that the caller has built has a rate of its own.
    has_rate = any(spec.lr or not isinstance(spec.optimizer, str | dict) for spec in specs.values())
    rules = Rules.parse(of_rules).checked(any("updates" in own for own in written.values()), has_rate)
    for key in (key for key in _SHARED if len({getattr(spec, key) for spec in specs.values()}) > 1):
        raise InputError(f"All entries must have the same ``{key}``.")
    dataset = dataset_for(reader_of(list(specs.values())), data, **of_data)
    dataset = dataset if isinstance(data, Dataset) else _with_test_rows(dataset)
    entries = [Entry.of(label, spec, dataset) for label, spec in specs.items()]
    if len({entry.training.spec.hidden for entry in entries}) > 1:
        raise InputError("All entries must have the same ``hidden``.")
    with backend(fair_backend(asked.value, entries)):
        decisions = first_decisions(entries, rules, progress)
        (ranking,) = Study(entries, rules, Memory(progress), decisions).conduct()
    doubts = [f"Tuning {key}: {tuned.warning}." for key, tuned in decisions.tuning.items() if tuned.warning]
    return _result(ranking, dataset, doubts)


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


def _labelled(samplers: Sequence[Written] | Mapping[str, Written]) -> dict[str, dict[str, Any]]:
    if isinstance(samplers, str | Sampler) or not samplers:
        raise InputError("``samplers`` must be a list, such as ['cd', 'pcd'].")
    listed = list(samplers.values() if isinstance(samplers, Mapping) else samplers)
    settings = [own if isinstance(own, dict) else {"sampler": own} for own in listed]
    if isinstance(samplers, Mapping):
        return dict(zip(map(str, samplers), settings, strict=True))
    names, labelled = [Spec.parse(own).name_of("sampler") for own in settings], {}
    for place, (name, written) in enumerate(zip(names, listed, strict=True)):
        if isinstance(written, str) and listed.count(written) > 1:
            raise InputError(f"``samplers`` has {name!r} twice.")
        number = f" {names[: place + 1].count(name)}" if names.count(name) > 1 else ""
        labelled[name + number] = settings[place]
    return labelled


def _with_test_rows(whole: Dataset) -> Dataset:
    return dataclasses.replace(whole, description=f"{len(whole.train):,} rows").with_test(_TEST_FRACTION)
