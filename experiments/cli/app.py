"""What every command does around its own job: help, Hydra, and errors without tracebacks."""

import io
import os
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from experiments.settings.configs import CONF, Json, known_keys

if TYPE_CHECKING:
    from omegaconf import DictConfig

# Commands keep their own records, so Hydra need leave no folder and no log.
_QUIET_HYDRA = {
    "hydra.run.dir": ".",
    "hydra.output_subdir": "null",
    "hydra/job_logging": "none",
    "hydra/hydra_logging": "none",
}


def entry_point(command: str, config_name: str, usage: str | None) -> Callable[[], None]:
    return lambda: _launch(command, config_name, usage)


def print_on_any_terminal() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _launch(command: str, config_name: str, usage: str | None) -> None:
    """Run the `main` of the module `command` on conf/`config_name`.yaml and the command line, then exit."""
    began = time.monotonic()
    print_on_any_terminal()
    if {"-h", "--help"} & set(sys.argv[1:]):
        print(f"{usage}\nKeys, with their defaults:\n\n{_keys_text(config_name)}")
        print("`--cfg job` shows every setting, with those of the chosen sampler and data.")
        return

    # Imports wait until here, so that --help answers at once.
    from experiments.cli.failures import describe_failure, exit_code

    try:
        _run_hydra(command, config_name, began)
    except (Exception, KeyboardInterrupt) as error:
        if (message := describe_failure(error, config_name)) is None:
            raise
        print(message, file=sys.stderr)
        sys.exit(exit_code(error))


def _keys_text(config_name: str) -> str:
    """The command's config, then those that it includes, but for the whole of `run`'s."""
    text = (CONF / f"{config_name}.yaml").read_text(encoding="utf-8")
    included = re.findall(r"^  - (?!_self_|config\b)(\w+)(?: +#.*)?$", text, re.MULTILINE)
    return "\n".join([text, *map(_keys_text, included)])


def _run_hydra(command: str, config_name: str, began: float) -> None:
    import hydra

    from experiments.cli.arguments import parse_arguments
    from experiments.cli.sweep import Sweep, run_job

    arguments = parse_arguments(sys.argv[1:], known_keys(config_name).keys())
    source = config_name
    if arguments.resume is not None:
        from experiments.cli.resuming import resumed_config

        source = resumed_config(arguments.resume, config_name, [word.split("=")[0] for word in arguments.overrides])
    sweep = Sweep(arguments.values.get("out")) if arguments.is_sweep else None
    own = _QUIET_HYDRA | (sweep.overrides() if sweep else {})
    extra = [f"{key}={value}" for key, value in own.items() if key not in arguments.values]
    sys.argv[1:] = [*arguments.flags, *arguments.overrides, *extra]
    # Subprocesses must import what this one does, and not a folder named experiments where the user happens to be.
    paths = [str(Path(sys.path[0]).absolute()), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    os.environ |= {"PYTHONSAFEPATH": "1", "PYTHONPATH": os.pathsep.join(dict.fromkeys(filter(None, paths)))}
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises its errors, which lets us word them.
    if arguments.is_sweep or {"hydra/launcher", "workers"} & arguments.values.keys():
        # Each process would else take three quarters of a GPU that they share.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

    flags = [flag for flag in arguments.flags if flag not in ("-m", "--multirun")]
    invocation: Json = {"flags": flags, "swept": arguments.swept_keys(), "is_resumed": source != config_name}
    invocation["began"] = None if arguments.is_sweep else began
    errors: list[Exception] = []

    @hydra.main(str(CONF), source, version_base="1.3")
    def job(config: "DictConfig") -> None:
        try:
            run_job(command, config, config_name, invocation)
        except Exception as error:
            errors.append(error)  # Raised here, Hydra would print every override above the message.

    has_ended = False
    try:
        job()
        has_ended = True
    finally:
        failed = sweep.print_outcomes(has_ended) if sweep else False
    if errors:
        raise errors[0]
    if failed:
        sys.exit(1)
