"""The output folder of a command that is not `run`."""

import contextlib
import itertools
import shlex
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from experiments.outputs.console import say
from experiments.outputs.locking import claimed
from experiments.outputs.runtime import provenance
from experiments.outputs.summary import read_summary, write_summary
from experiments.settings.base import RUNS, CommandSettings, short_hash
from experiments.settings.configs import Json
from rbmjax.errors import InputError
from rbmjax.io.storage import Archive


def resume_line(command: str, folder: Path) -> str:
    """The second half of a refusal: what the user may do about a folder that holds other work."""
    if folder.parent.name == "layers" and owner_of(folder.parents[1]) == "stack":
        command, folder = "stack", folder.parents[1]
    line = shlex.join(["python", "-m", f"experiments.{command}", f"resume={folder}"])
    return f"Choose another out=, or go on with it under its own settings:\n{line}"


def owner_of(folder: Path) -> str | None:
    """The command that wrote in `folder`, whether or not it finished."""
    if (folder / "study.json").exists():
        return "compare"
    return read_summary(folder).get("command", "run" if (folder / "metrics.jsonl").exists() else None)


class Output:
    def __init__(self, command: str, settings: CommandSettings, digest: str | None = None) -> None:
        self._command, self._settings = command, settings.as_config()
        decisive = {key: value for key, value in self._settings.items() if key not in ("out", "progress", "wandb")}
        self.name = f"{command}-{digest or short_hash(decisive)}"
        parent = RUNS if settings.out is None else Path(settings.out).expanduser()
        self.folder = parent / self.name if settings.out is None or settings.invocation.sweep else parent

    @contextlib.contextmanager
    def claimed(self, *files: str, is_resumable: bool = False) -> Iterator[Path]:
        """Hold the folder in order to write `files`. A command may replace its own results, and nobody else's."""
        with claimed(self.folder):
            if (owner := owner_of(self.folder)) not in (None, self._command):
                raise InputError(
                    f"{self.folder} holds the results of `{owner}`, which would be overwritten. Choose another out=."
                )
            for name in () if owner else files:
                if (self.folder / name).exists():
                    raise InputError(
                        f"{self.folder / name} was not written by `{self._command}`, "
                        "and would be overwritten. Choose another out=."
                    )
            if is_resumable and not owner:  # So that a stopped command knows its own files again.
                running = {"command": self._command, "status": "running", "name": self.name}
                write_summary(self.folder, running | {"settings": self._settings})
            yield self.folder

    def require_not_input(self, path: str | None, files: Iterable[str]) -> None:
        if path and Path(path).resolve() in [(self.folder / name).resolve() for name in files]:
            raise InputError(f"{path} is one of the files that {self._command} writes there. Choose another out=.")

    def require_no_model(self) -> None:
        if (self.folder / "model.npz").exists():
            raise InputError(
                f"{self.folder} holds a trained model, whose results would be overwritten. To use it, give it as "
                "model=, and choose another out=."
            )

    def save_model(self, save: Callable[[Path], object]) -> None:
        """Write model.npz with `save`. Another model that is there is kept beside it, with its summary."""
        current, new = self.folder / "model.npz", self.folder / ".model.new.npz"
        save(new)
        if current.exists() and not _have_same_arrays(current, new):
            number = next(n for n in itertools.count(1) if not (self.folder / f"model.earlier-{n}.npz").exists())
            shutil.copyfile(self.folder / "summary.json", self.folder / f"summary.earlier-{number}.json")
            kept = current.rename(self.folder / f"model.earlier-{number}.npz")
            say(f"{self.folder} held another model, which is kept as {kept.name}.")
        new.replace(current)

    def finish(self, results: Json) -> Json:
        summary = {"command": self._command, "status": "finished", "name": self.name} | results
        summary |= {"settings": self._settings} | provenance()
        write_summary(self.folder, summary)
        say(f"The results are in {self.folder}")
        return summary


def _have_same_arrays(first: Path, second: Path) -> bool:
    with contextlib.suppress(InputError):
        old, new = Archive(first), Archive(second)
        return old.names == new.names and all(np.array_equal(old.read(name), new.read(name)) for name in old.names)
    return False
