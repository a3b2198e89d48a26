"""study.json: what a study has decided so far, so that a resume decides nothing twice."""

import dataclasses
import json
from pathlib import Path

from experiments.settings.configs import Json
from rbmjax.io.storage import reporting_damage, require_known_version, write_text

FORMAT_VERSION = 1
# The folder of runs that missed a budget of seconds, and were trained again.
MISTIMED = "mistimed"


@dataclasses.dataclass
class Decisions:
    # The settings that a resume must repeat, under dotted keys.
    identity: Json
    budget: str
    device: str
    updates: dict[str, int] = dataclasses.field(default_factory=dict)
    # Per entry: the lr chosen, each candidate's validation score, and any warning.
    tuning: dict[str, Json] = dataclasses.field(default_factory=dict)
    # The label of each final run, by the name of its folder.
    runs: dict[str, str] = dataclasses.field(default_factory=dict)
    command: str = ""
    exact_command: str = ""
    margin: float | None = None
    # Whether seeds were ever added after a look at the scores, which the tests must then allow for.
    is_sequential: bool = False
    backend: str = "jax"

    def write(self, folder: Path) -> None:
        write_text(folder / "study.json", json.dumps({"format_version": FORMAT_VERSION} | vars(self), indent=2) + "\n")

    @classmethod
    def read(cls, folder: Path) -> "Decisions | None":
        path = folder / "study.json"
        if not path.exists():
            return None
        with reporting_damage(path, TypeError, AttributeError):
            values = json.loads(path.read_bytes())
            require_known_version(path, values.pop("format_version", None), FORMAT_VERSION)
            return cls(**values)
