"""Finding runs, and sorting them into those that may be pooled and those that may be compared."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from experiments.job.folder import RunFolder
from experiments.records import read_summary
from experiments.settings.run import RunSettings
from experiments.study.record import MISTIMED, StudyRecord
from rbmjax.errors import InputError
from rbmjax.storage import reporting_damage


@dataclasses.dataclass(frozen=True)
class Run:
    folder: Path
    settings: RunSettings
    summary: dict[str, Any]
    metrics: list[dict[str, Any]]

    @property
    def status(self) -> str:
        return "unfinished" if self.summary["status"] in ("running", "interrupted") else self.summary["status"]

    @property
    def split(self) -> str:
        return "test" if self.settings.eval.test else "valid"

    @property
    def score(self) -> float | None:
        return self.summary[f"{self.split}_log_likelihood"] if self.status == "finished" else None

    def recipe(self) -> dict[str, Any]:
        """What must be equal for two runs on the same rows to be seeds of one entry."""
        return self.settings.recipe() | {"init_from": self.summary.get("init_fingerprint")}


@dataclasses.dataclass(frozen=True)
class Contestant:
    label: str
    runs: list[Run]
    # Seeds that a study planned, and that have no readable run.
    absent: int = 0

    @property
    def settings(self) -> RunSettings:
        return self.runs[0].settings

    @property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if run.status == "finished"]


@dataclasses.dataclass(frozen=True)
class Group:
    """Contestants with the same rows and model size, which are ranked together."""

    title: str
    split: str
    contestants: list[Contestant]


def find_runs(root: Path, study: StudyRecord | None) -> tuple[list[Run], list[tuple[str, str]]]:
    """The readable runs, and a (folder, problem) for each that gives no score."""
    markers = ("config.yaml", "metrics.jsonl", "checkpoint.npz")
    folders = {path.parent for marker in markers for path in root.rglob(marker)}
    found, problems = [], []
    for folder in sorted(folders | {root / "runs" / name for name in (study.runs if study else ())}):
        place = folder.relative_to(root)
        is_aside = any(
            above.name in ("tuning", MISTIMED) and (above.parent / "study.json").exists()
            for above in folder.parents[:2]
        )
        if is_aside or any(part.startswith(".") or part == "wandb" for part in place.parts):
            continue
        try:
            found.append(_read_run(folder))
        except (InputError, OSError) as error:
            problems.append(
                (str(place), f"broken: {error}".replace(f"{folder}/", "") if folder.exists() else "never started")
            )

    runs, seen = [], dict[str, Path]()
    for run in sorted(found, key=lambda run: run.status == "unfinished"):  # Of two copies, a finished one counts.
        place = run.folder.relative_to(root)
        identity = json.dumps(
            [run.recipe(), run.settings.seed, run.summary["data_fingerprint"], run.split], sort_keys=True
        )
        if identity in seen:
            problems.append((str(place), f"the same settings and seed as {seen[identity]}, so it is not counted again"))
            continue
        seen[identity] = place
        runs.append(run)
        if run.status != "finished":
            update = run.summary.get("diverged_at") or max(
                run.summary["updates"], *(row["update"] for row in run.metrics), 0
            )
            problems.append((str(place), f"{run.status} at update {update:,} of {run.settings.updates:,}"))
    return runs, problems


def _read_run(folder: Path) -> Run:
    files = RunFolder(folder)
    if missing := [name for name in ("config.yaml", "summary.json", "metrics.jsonl") if not (folder / name).exists()]:
        raise InputError(f"it has no {missing[0]}")
    settings, summary = files.read_config(), read_summary(folder)
    run = Run(folder, settings, summary, [])
    needed = ["status", "data", "data_fingerprint", "updates", "train_seconds", "sweeps", "device"]
    if summary.get("status") == "finished":
        needed += [f"{run.split}_log_likelihood", "reliable"]
    if lacking := [key for key in needed if summary.get(key) is None]:
        raise InputError(f"its summary.json has no {lacking[0]}")
    with reporting_damage(files.metrics):
        # A killed run may end in half a line.
        return dataclasses.replace(
            run, metrics=[json.loads(line) for line in files.metrics.read_text().split("\n")[:-1]]
        )


def group_runs(runs: list[Run], study: StudyRecord | None) -> list[Group]:
    pools: dict[tuple, dict[str, list[Run]]] = {}
    for run in sorted(runs, key=lambda run: (run.settings.hidden, run.settings.seed)):
        place = (run.summary["data_fingerprint"], run.split, run.settings.hidden)
        pools.setdefault(place, {}).setdefault(json.dumps(run.recipe(), sort_keys=True), []).append(run)
    data_sets = {place[0] for place in pools}
    groups = []
    for (fingerprint, split, hidden), recipes in pools.items():
        members, contestants = list(recipes.values()), []
        for own in members:
            label = (study and study.runs.get(own[0].folder.name)) or _label(own[0], [other[0] for other in members])
            expected = sum(
                name == label and f"-h{hidden}-" in folder for folder, name in (study.runs if study else {}).items()
            )
            contestants.append(Contestant(label, own, max(expected - len(own), 0)))
        data = members[0][0].summary["data"] + (f" [{fingerprint[:6]}]" if len(data_sets) > 1 else "")
        groups.append(
            Group(
                f"{hidden} hidden units on {data}" + (", validation rows" if split == "valid" else ""),
                split,
                contestants,
            )
        )
    return groups


def _label(run: Run, rivals: list[Run]) -> str:
    """The sampler and its k, and whatever else tells it from entries that share both."""
    name, k, recipe = run.settings.sampler["name"], run.settings.k, run.recipe()
    twins = [rival.recipe() for rival in rivals if (rival.settings.sampler["name"], rival.settings.k) == (name, k)]
    differing = [key for key in recipe if any(twin.get(key) != recipe[key] for twin in twins)]
    if "optimizer.name" in differing:
        same = [twin for twin in twins if twin["optimizer.name"] == recipe["optimizer.name"]]
        differing = [
            key for key in differing if key == "optimizer.name" or any(twin.get(key) != recipe[key] for twin in same)
        ]
    extras = [f"{key.removesuffix('.name').rsplit('.', 1)[-1]}={recipe[key]}" for key in differing]
    return " ".join([f"{name}-{k}" if k else name, *extras])
