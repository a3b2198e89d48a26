"""The `reproduce` command."""

import shlex
import time
from typing import cast

from omegaconf import OmegaConf

from experiments.commands.reproduce import centering, densities, league, notebook, rahmouni
from experiments.commands.reproduce.page import Page
from experiments.commands.reproduce.runner import Runner
from experiments.outputs.console import say
from experiments.outputs.folder import Output
from experiments.outputs.tracking import track_results
from experiments.settings.base import CommandSettings
from experiments.settings.configs import Json, flattened
from experiments.settings.run import WandbSettings
from experiments.settings.suggestions import nearest
from rbmjax._core.settings import Count, Section, UnknownKeyError
from rbmjax.errors import InputError

_SOURCES = {"report": rahmouni, "notebook": notebook, "centering": centering, "league": league, "densities": densities}
# These say how or where a study ran, and not what it was.
_NOT_ON_THE_PAGE = ("progress=", "wandb.", "study.path", "study.only=")
# These take hours, and add to the results that a clone already has.
_COMMITTED = ("league", "densities")


class ReproduceSettings(CommandSettings):
    study: Json
    quick: bool
    workers: Count | None
    wandb: WandbSettings


def main(values: Json) -> Json:
    settings = ReproduceSettings.parse(values)
    began, name = time.monotonic(), settings.study["name"]
    if name not in _SOURCES:
        raise InputError(f"There is no study {name!r}.{nearest(name, _SOURCES)}")
    design = _parsed(_SOURCES[name].Design, settings)
    if name in _COMMITTED and settings.out is None and not settings.quick:
        settings = settings.model_copy(update={"out": f"results/{name}"})
    output = Output("reproduce", settings)
    # Their files are committed without the summary that would vouch for them.
    files = () if (output.folder / "sets").is_dir() else ("README.md", "figures", "tables")
    with output.claimed(*files, is_resumable=True) as folder:
        page = Page(folder, settings.quick)
        runner = Runner(folder / "runs", settings.progress, settings.workers)
        _SOURCES[name].build(design, runner, page)
        seconds = time.monotonic() - began
        typed = [word for word in settings.invocation.typed if not word.startswith(_NOT_ON_THE_PAGE)]
        page.write(shlex.join(["python", "-m", "experiments.reproduce", *typed]), seconds, runner.reused)
        say(f"Open {folder / 'README.md'}")
        results = {"study": name, "quick": settings.quick, "seconds": seconds, "reused_runs": runner.reused}
        summary = output.finish(results | {"tables": page.tables})
        track_results(settings.wandb, folder, summary, page.figures, page.tables)
        return summary


def _parsed(kind: type[Section], settings: ReproduceSettings) -> Section:
    values = {key: value for key, value in settings.study.items() if key not in ("name", "quick")}
    quick = settings.study.get("quick", {}) if settings.quick else {}
    for key, _ in flattened(quick):
        if settings.invocation.sets(f"study.{key}"):
            raise InputError(f"quick=true sets study.{key} itself. Write study.quick.{key}, or leave quick out.")
    merged = OmegaConf.merge(values, quick)
    try:
        return kind.parse(cast(Json, OmegaConf.to_container(merged)))
    except UnknownKeyError as error:
        raise UnknownKeyError(f"study.{error.key}") from None
