"""Running a study's jobs: in turn, many seeds at once, or through a Hydra launcher."""

import itertools
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hydra.core.hydra_config import HydraConfig

from experiments.commands.compare.settings import StudySettings
from experiments.outputs.console import likelihood_text, say
from experiments.runs.execution import execute
from experiments.runs.plan import Plan
from experiments.runs.together import train_together
from experiments.settings.configs import CONF
from experiments.settings.literals import literal_yaml
from rbmjax._core.progress import progress_bar
from rbmjax.errors import DivergedError, InputError


def run_here(jobs: list[tuple[str, Plan]], is_timed: bool, progress: bool) -> None:
    """A diverged job is a result, and the study goes on."""
    with progress_bar("Runs", progress, total=len(jobs), unit="run", smoothing=0) as bar:
        for label, members in itertools.groupby(jobs, key=lambda job: job[0]):
            plans = [plan for _, plan in members]
            if not is_timed:  # Seeds that share a vmap have no training time of their own.
                train_together(plans)
            for plan in plans:
                try:
                    summary = execute(plan, quiet=True)
                    outcome = likelihood_text(summary, "test" if "test_log_likelihood" in summary else "valid")
                except DivergedError as error:
                    outcome = f"diverged at update {error.update}"
                say(f"{label}, seed {plan.settings.spec.seed}: {outcome}")
                bar.update()


def run_through_launcher(plans: list[Plan], launcher: list[str]) -> None:
    """As an ordinary sweep of `run`, over one config file per job. Results come back in the run folders."""
    parent = plans[0].settings.folder.parent.absolute()
    parent.mkdir(parents=True, exist_ok=True)
    configs = Path(tempfile.mkdtemp(prefix=".jobs-", dir=parent))
    (configs / "job").mkdir()
    (configs / "jobs.yaml").write_text("defaults:\n  - job: j0\n")
    for number, plan in enumerate(plans):
        values = plan.settings.as_config() | {"invocation": {"folder": str(plan.settings.folder.absolute())}}
        (configs / "job" / f"j{number}.yaml").write_text(f"# @package _global_\n{literal_yaml(values)}", "utf-8")
    sweep = [f"job={','.join(f'j{number}' for number in range(len(plans)))}", f"out={parent}", *launcher]
    sources = ["--config-path", str(configs), "--config-name", "jobs", "--config-dir", str(CONF)]
    code = subprocess.run([sys.executable, "-m", "experiments.run", "-m", *sources, *sweep], check=False).returncode
    if code in (0, 1):  # After an interruption, jobs that are still queued need their configs.
        shutil.rmtree(configs)


def launcher_overrides(settings: StudySettings) -> list[str]:
    """The launcher for the study's jobs. With -m the launcher has the whole study, which then runs in one piece."""
    hydra = HydraConfig.get()
    if settings.invocation.sweep or hydra.runtime.choices["hydra/launcher"] == "basic":
        return []
    if settings.rules.seconds is None:
        return [override for override in hydra.overrides.hydra if "launcher" in override.split("=")[0]]
    if "Slurm" in hydra.launcher["_target_"]:
        raise InputError(
            "Seconds compare only on one device. Use budget.work, or add -m to submit the whole study as one job."
        )
    say("Timed jobs never share a device, so they run in turn. budget.work would use the launcher.")
    return []
