"""The `reproduce` command."""

import shlex
import time
from typing import Any

from omegaconf import OmegaConf

from experiments.cli.configs import flattened
from experiments.cli.suggestions import nearest
from experiments.console import say
from experiments.output import Output
from experiments.reproduction import centering, notebook, report
from experiments.reproduction.page import Page
from experiments.reproduction.runner import Runner
from experiments.reproduction.workers import default_workers
from experiments.runtime import enable_compilation_cache
from experiments.settings.base import CommandSettings, Count, UnknownKeyError
from experiments.settings.run import WandbSettings
from experiments.tracking import track_results
from rbmjax.errors import InputError

_STUDIES: dict[str, Any] = {"report": report, "notebook": notebook, "centering": centering}


class ReproduceSettings(CommandSettings):
    study: dict[str, Any]
    quick: bool
    workers: Count | None
    wandb: WandbSettings


def reproduce(settings: ReproduceSettings) -> dict[str, Any]:
    enable_compilation_cache()
    began, name = time.monotonic(), settings.study["name"]
    if name not in _STUDIES:
        raise InputError(f"There is no study {name!r}.{nearest(name, _STUDIES)}")
    study = _parsed(_STUDIES[name].Study, settings)
    output = Output("reproduce", settings)
    with output.claimed("README.md", "figures", "tables", is_resumable=True) as folder:
        page = Page(folder, settings.quick)
        runner = Runner(folder / "runs", settings.progress, settings.workers or default_workers())
        _STUDIES[name].build(study, runner, page)
        seconds = time.monotonic() - began
        typed = [word for word in settings.invocation.typed if not word.startswith(("progress=", "wandb."))]
        page.write(shlex.join(["python", "-m", "experiments.reproduce", *typed]), seconds, runner.reused)
        say(f"Open {folder / 'README.md'}")
        results = {"study": name, "quick": settings.quick, "seconds": seconds, "reused_runs": runner.reused}
        summary = output.finish(results | {"tables": page.tables})
        track_results(settings.wandb, folder, summary, page.figures, page.tables)
        return summary


def _parsed(kind: Any, settings: ReproduceSettings) -> Any:
    values = {key: value for key, value in settings.study.items() if key not in ("name", "quick")}
    quick = settings.study.get("quick", {}) if settings.quick else {}
    for key, _ in flattened(quick):
        if settings.invocation.sets(f"study.{key}"):
            raise InputError(f"quick=true sets study.{key} itself. Write study.quick.{key}, or leave quick out.")
    merged = OmegaConf.merge(values, quick)
    try:
        return kind.parse(OmegaConf.to_container(merged))
    except UnknownKeyError as error:
        raise UnknownKeyError(f"study.{error.key}") from None
