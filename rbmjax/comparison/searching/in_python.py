"""Searching from Python."""

import dataclasses
import time
import warnings
from typing import Any

from numpy.typing import ArrayLike

from rbmjax._core.progress import progress_bar
from rbmjax._core.settings import Positive, Section
from rbmjax.comparison.searching.journal import Candidate, Journal
from rbmjax.comparison.searching.procedure import Search
from rbmjax.comparison.searching.space import Settings, Space, sampler_name
from rbmjax.comparison.stores import Memory
from rbmjax.data.dataset import Dataset
from rbmjax.data.rejoining import with_validation_in_training
from rbmjax.errors import TrainingWarning
from rbmjax.training.fitting import Fit, dataset_for
from rbmjax.training.monitor import Watch
from rbmjax.training.spec import Spec

_NEVER = 2**31 - 1


class SearchBudget(Section):
    seconds: Positive = 60.0


@dataclasses.dataclass(frozen=True, repr=False, kw_only=True)
class Found(Fit):
    """The `Fit` that `search` hands back. It prints its choice too.

    Args:
        chosen: The settings that were chosen or given, as keywords of `fit`.
        candidates: All that was tried, in order.
        leader: The candidate that the model was made after. Its validation score is the only held-out one of rows
            that came without a test set. None if there was no time for any.
    """

    chosen: Settings
    candidates: list[Candidate]
    leader: Candidate | None

    def __repr__(self) -> str:
        shown = {key: sampler_name(value) if isinstance(value, dict) else value for key, value in self.chosen.items()}
        choice = ", ".join(f"{key}={value}" for key, value in shown.items() if isinstance(value, str | int | float))
        lines = [super().__repr__(), f"Chosen from {len(self.candidates)} candidates: {choice}."]
        if self.leader:
            lines.append(f"The best candidate scored {self.leader.merit:.3f} on rows that it had not seen.")
        return "\n".join(lines)


def search(
    data: ArrayLike | Dataset,
    seconds: float = 60,
    *,
    train_on_valid: bool = True,
    devices: int | str = 1,
    progress: bool = False,
    **settings: Any,
) -> Found:
    """The best model that can be found and trained in the time given, by the likelihood of validation rows.

    It chooses `hidden`, `init_weights`, `l1_squared`, `lr`, `sampler`, `k` and `updates`.

    Args:
        data: Rows, or a `Dataset`, whose test rows only score the final model.
        seconds: The wall time of the whole call, compiling and scoring included.
        train_on_valid: Whether the final model also learns from validation rows that you gave.
        devices: How many devices share the chains, or "all".
        progress: Show a progress bar.
        settings: Any field of `Spec`, which is then held fixed. Also `valid`, `row_weights`, `split` and `groups`,
            as in `fit`.

    Raises:
        InputError: If every model diverges, or has an unreliable log Z.
    """
    began, budget = time.monotonic(), SearchBudget.parse({"seconds": seconds}).seconds
    given = {key: value for key, value in settings.items() if value is not None}
    of_data = {key: given.pop(key) for key in given.keys() & {"valid", "row_weights", "split", "groups", "kinds"}}
    spec = Spec.parse(given)
    dataset = dataset_for(spec, data, **of_data)
    space = Space(spec, with_validation_in_training(dataset) if train_on_valid and spec.keep == "last" else dataset)
    # Curves would take time that the budget has not planned for, so there is one point unless the best is kept.
    every = None if spec.keep == "best" else _NEVER
    store = Memory(False, Watch(every=every, test=isinstance(data, Dataset) and "final"), devices)
    journal = Journal(budget, spent=time.monotonic() - began)
    with progress_bar("Searching", progress, total=round(budget), unit="s") as bar:

        def show(journal: Journal) -> None:
            bar.update(min(round(journal.spent), bar.total) - bar.n)

        outcome = Search(space, dataset, store, journal, show, devices).conduct()
    fit = outcome.trial.fit
    assert fit is not None
    found: dict[str, Any] = vars(fit) | {"warnings": [*outcome.warnings, *fit.warnings]}
    for message in found["warnings"]:
        warnings.warn(str(message), TrainingWarning, stacklevel=2)
    return Found(**found, chosen=given | outcome.settings, candidates=journal.candidates, leader=journal.leader)
