"""Finding runs, and sorting them into those that may be pooled and those that may be compared."""

import contextlib
import dataclasses
import json
from pathlib import Path

from experiments.outputs.study import MISTIMED, StudyRecord
from experiments.outputs.summary import read_summary
from experiments.runs.folder import RunFolder
from experiments.runs.model_data import data_section
from experiments.settings.base import Invocation
from experiments.settings.configs import Json
from experiments.settings.data import build_data
from experiments.settings.run import RunSettings, recipe_of
from rbmjax.comparison.trials import Contestant, Group, Standing, Trial
from rbmjax.comparison.tuning import doubt_about
from rbmjax.data import Dataset
from rbmjax.errors import InputError
from rbmjax.likelihood.evaluation import independent_log_likelihood


@dataclasses.dataclass(frozen=True, kw_only=True)
class Run(Trial):
    """A trial that has a run folder."""

    split: str
    folder: Path
    settings: RunSettings
    summary: Json
    metrics: list[Json]

    def recipe(self) -> Json:
        """What must be equal for two runs on the same rows to be seeds of one entry."""
        return recipe_of(self.settings.spec) | {"init_from": self.summary.get("init_fingerprint")}


def settings_of(standing: Standing[Run]) -> RunSettings:
    return standing.contestant.trials[0].settings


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
            found.append(read_run(folder))
        except (InputError, OSError) as error:
            problems.append(
                (str(place), f"broken: {error}".replace(f"{folder}/", "") if folder.exists() else "never started")
            )

    runs, seen = [], dict[str, Path]()
    for run in sorted(found, key=lambda run: run.status == "unfinished"):  # Of two copies, a finished one counts.
        place = run.folder.relative_to(root)
        identity = json.dumps(
            [run.recipe(), run.settings.spec.seed, run.summary["data_fingerprint"], run.split], sort_keys=True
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
            problems.append((str(place), f"{run.status} at update {update:,} of {run.settings.spec.updates:,}"))
    return runs, problems


def read_run(folder: Path) -> Run:
    files = RunFolder(folder)
    if missing := [name for name in ("config.yaml", "summary.json", "metrics.jsonl") if not (folder / name).exists()]:
        raise InputError(f"it has no {missing[0]}")
    settings, summary = files.read_config(), read_summary(folder)
    split = "test" if settings.eval.test else "valid"
    needed = ["status", "data", "data_fingerprint", "updates", "train_seconds", "sweeps", "device"]
    if summary.get("status") == "finished":
        needed += [f"{split}_log_likelihood", "reliable"]
    if lacking := [key for key in needed if summary.get(key) is None]:
        raise InputError(f"its summary.json has no {lacking[0]}")
    status = "unfinished" if summary["status"] in ("running", "interrupted") else summary["status"]
    last_round = summary.get(summary.get("log_z_method", ""), {})
    gap = last_round.get("gap", last_round.get("bridge_gap"))  # The second is in runs of format 1.
    return Run(
        seed=settings.spec.seed,
        status=status,
        score=summary[f"{split}_log_likelihood"] if status == "finished" else None,
        train_score=summary.get("train_log_likelihood"),
        error=summary.get("log_z_error") or 0.0,
        reliable=bool(summary.get("reliable")),
        doubt=doubt_about(gap, summary.get("log_z_error")),
        max_steps=settings.ais.step_limit,
        warnings=tuple(summary.get("warnings", ())),
        lr=settings.spec.lr,
        updates=settings.spec.updates,
        train_seconds=summary["train_seconds"],
        sweeps=summary["sweeps"],
        work=summary.get("work"),
        device=summary["device"],
        code=summary.get("code", "jax"),
        shared_a_vmap=bool(summary.get("seeds_in_vmap")),
        split=split,
        folder=folder,
        settings=settings,
        summary=summary,
        metrics=files.read_metrics(),
    )


def data_of(runs: list[Run], given: Dataset | None) -> dict[str, Dataset]:
    """The rows behind the runs, by fingerprint, as far as they can still be read."""
    found = {given.fingerprint: given} if given else {}
    sources = {(run.summary["data_fingerprint"], json.dumps(run.settings.data)): run for run in runs}
    for (fingerprint, _), run in sources.items():
        if fingerprint not in found:
            with contextlib.suppress(InputError):
                data = build_data(data_section(str(run.folder), {}, Invocation()), kind=run.settings.spec.visible_units)
                found[data.fingerprint] = data
    return found


def group_runs(runs: list[Run], study: StudyRecord | None, data: dict[str, Dataset]) -> list[Group[Run]]:
    pools: dict[tuple, dict[str, list[Run]]] = {}
    for run in sorted(runs, key=lambda run: (run.settings.spec.hidden, run.settings.spec.seed)):
        place = (run.summary["data_fingerprint"], run.split, run.settings.spec.hidden)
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
        name = members[0][0].summary["data"] + (f" [{fingerprint[:6]}]" if len(data_sets) > 1 else "")
        baseline = next((run.summary["baseline"] for own in members for run in own if "baseline" in run.summary), None)
        if baseline is None and fingerprint in data:
            baseline = independent_log_likelihood(data[fingerprint], split)
        groups.append(Group(Group.title_for(hidden, name, split), split, contestants, baseline))
    return groups


def _label(run: Run, rivals: list[Run]) -> str:
    """The sampler and its k, and whatever else tells it from entries that share both."""
    name, k, recipe = run.settings.spec.name_of("sampler"), run.settings.spec.k, run.recipe()
    twins = [
        rival.recipe()
        for rival in rivals
        if (rival.settings.spec.name_of("sampler"), rival.settings.spec.k) == (name, k)
    ]
    differing = [key for key in recipe if any(twin.get(key) != recipe[key] for twin in twins)]
    if "optimizer.name" in differing:
        same = [twin for twin in twins if twin["optimizer.name"] == recipe["optimizer.name"]]
        differing = [
            key for key in differing if key == "optimizer.name" or any(twin.get(key) != recipe[key] for twin in same)
        ]
    extras = [f"{key.removesuffix('.name').rsplit('.', 1)[-1]}={recipe[key]}" for key in differing]
    return " ".join([f"{name}-{k}" if k else name, *extras])
