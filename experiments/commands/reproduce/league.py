"""The league: a study of `compare` on each of several data sets, and one table of them all."""

import dataclasses
import shutil
from pathlib import Path

from experiments.commands.compare import command as compare
from experiments.commands.reproduce.league_page import Result, write_page
from experiments.commands.reproduce.page import Page
from experiments.commands.reproduce.runner import Runner
from experiments.outputs.console import say
from experiments.outputs.runtime import usable_cores
from experiments.outputs.summary import read_json, write_json
from experiments.settings.base import AbsolutePath, short_hash
from experiments.settings.composing import command_values
from experiments.settings.configs import Json, options
from experiments.settings.data import build_data
from experiments.settings.objects import build_sampler
from experiments.settings.suggestions import nearest
from rbmjax._core.settings import Count, Positive, Section
from rbmjax.errors import InputError
from rbmjax.io.storage import reporting_damage
from rbmjax.likelihood.exact import ROUTINE_UNITS, smaller_layer
from rbmjax.training.resolving import resolve
from rbmjax.training.spec import Spec

FORMAT_VERSION = 1


class DataSet(Section):
    data: str
    hidden: Count


class Longer(Section):
    sets: list[str]
    entries: Count
    factor: Positive
    protocol: Json


class Design(Section):
    sets: dict[str, DataSet]
    only: list[str] | None
    paths: dict[str, AbsolutePath | None]
    seconds: Positive
    # None leaves a sampler out.
    samplers: dict[str, Json | None]
    protocol: Json
    longer: Longer


def build(design: Design, runner: Runner, page: Page) -> None:
    for name in {*(design.only or ()), *design.longer.sets} - design.sets.keys():
        raise InputError(f"The league has no set {name!r}.{nearest(name, design.sets)}")
    league = _League(design, page.folder, runner)
    first = {name: league.result(name, name, list(design.samplers), {}) for name in design.sets}
    longer = {}
    for name in design.longer.sets:
        if result := first[name]:
            best = result.sound[: design.longer.entries]
            keys = design.longer.protocol | {
                "budget.seconds": design.seconds * design.longer.factor,
                "lr": best[0]["lr"],
            }
            longer[name] = league.result(f"{name}_longer", name, [entry["sampler"] for entry in best], keys)
    if not any(first.values()):
        raise InputError("No set of the league has a result. Give study.paths, or study.only with a set of MNIST.")
    write_page(page, first, longer, design.seconds, design.longer.factor)


@dataclasses.dataclass(frozen=True)
class _League:
    """A finished study leaves its ranking in sets/, which is all that the table needs, and a list of its runs."""

    design: Design
    folder: Path
    runner: Runner

    def result(self, label: str, name: str, samplers: list[str], own_keys: Json) -> Result | None:
        design, path = self.design, self.folder / "sets" / f"{label}.json"
        keys: Json = design.sets[name].model_dump() | {"budget.seconds": design.seconds}
        keys |= design.protocol | own_keys
        entries = {sampler: own for sampler in samplers if (own := design.samplers[sampler]) is not None}
        identity = short_hash([keys, entries])
        if stored := read_json(path, FORMAT_VERSION):
            if stored.get("identity") != identity:
                raise InputError(f"{path} holds a result under other settings. Choose another out=.")
            with reporting_damage(path, KeyError, TypeError):
                result = Result(*(stored[field.name] for field in dataclasses.fields(Result)))
                self.runner.reused += result.runs
            return result
        if design.only is not None and name not in design.only:
            return None
        place = {"path": given} if (given := design.paths.get(keys["data"])) else {}
        try:
            data = build_data(options("data")[keys["data"]] | place)
        except InputError as error:
            reason = str(error).replace("data.path", f"study.paths.{keys['data']}")
            say(f"{label} is left out. {reason}")
            return None

        model = resolve(Spec(hidden=keys["hidden"]), data).shapes
        keys["samplers"] = [
            {"sampler": sampler, "name": sampler} | own
            for sampler, own in entries.items()
            if build_sampler(options("sampler")[sampler]).supports(model)
            and (sampler != "exact" or smaller_layer(model) <= ROUTINE_UNITS)
        ]
        keys |= {f"data.{key}": value for key, value in place.items()} | {"wandb.mode": "disabled"}
        study_folder = self.folder / "runs" / label
        keys |= {"out": str(study_folder), "progress": self.runner.progress}
        summary = compare.main(command_values("compare", {"l1_squared": 0} | keys))
        (group,) = summary["groups"]
        found = {key: group[key] for key in ("verdict", "outcome", "contenders", "baseline", "margin")}
        cores = len(usable_cores())
        machine = f"{summary['device']}, {cores} {'core' if cores == 1 else 'cores'}"
        result = Result(**found, title=group["group"], ranking=summary["ranking"], machine=machine)
        path.parent.mkdir(exist_ok=True)
        shutil.copyfile(study_folder / "runs.csv", path.with_suffix(".csv"))
        write_json(path, {"identity": identity} | vars(result), FORMAT_VERSION)
        return result
