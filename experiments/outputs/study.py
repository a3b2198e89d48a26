"""study.json: a study's settings and what it has decided so far, so that a resume decides nothing twice."""

from pathlib import Path
from typing import Self

from experiments.outputs.summary import read_json, write_json
from experiments.settings.configs import Json
from experiments.settings.migration import FORMAT_VERSION, migrated_study
from rbmjax._core.settings import Section
from rbmjax.comparison.tuning import Tuned
from rbmjax.io.storage import reporting_damage

# The folder of runs that missed a budget, and were trained again.
MISTIMED = "mistimed"


class StudyRecord(Section):
    # The keys of `compare`, with every entry resolved.
    settings: Json
    # Of the rows, under "data", and of each entry's starting model.
    fingerprints: dict[str, str | None]
    budget: str
    device: str
    backend: str
    updates: dict[str, int]
    tuning: dict[str, Tuned] = {}
    # The label of each final run, by the name of its folder.
    runs: dict[str, str] = {}
    command: str = ""
    exact_command: str = ""
    margin: float | None = None
    # Whether seeds were ever added after a look at the scores, which the tests must then allow for.
    is_sequential: bool = False

    def write(self, folder: Path) -> None:
        write_json(folder / "study.json", self.model_dump(), FORMAT_VERSION)

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        values = read_json(path := folder / "study.json", FORMAT_VERSION)
        with reporting_damage(path, TypeError, AttributeError):
            return cls.model_validate(migrated_study(values, folder)) if values else None
