"""search.json: a search's settings and its journal, so that a resume tries nothing twice."""

from pathlib import Path
from typing import Self

from experiments.outputs.summary import read_json, write_json
from experiments.settings.configs import Json
from rbmjax._core.settings import Section
from rbmjax.comparison.searching.journal import Journal
from rbmjax.io.storage import reporting_damage

FORMAT_VERSION = 1


class SearchRecord(Section):
    # The keys of `search`.
    settings: Json
    # Of the rows and of any starting model.
    fingerprints: dict[str, str | None]
    backend: str
    journal: Journal

    def write(self, folder: Path) -> None:
        write_json(folder / "search.json", self.model_dump(), FORMAT_VERSION)

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        values = read_json(path := folder / "search.json", FORMAT_VERSION)
        with reporting_damage(path, TypeError, AttributeError):
            return cls.model_validate({key: values.get(key) for key in cls.model_fields}) if values else None
