import dataclasses
import gc
import importlib
import json
import os
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import pytest

# Set before anything imports W&B or JAX, and inherited by every worker and subprocess.
if "RBMJAX_TEST_HOME" not in os.environ:
    _home = tempfile.TemporaryDirectory(prefix="rbmjax-tests-")
    os.environ["RBMJAX_TEST_HOME"] = _home.name
HOME = Path(os.environ["RBMJAX_TEST_HOME"])
_MAPS = Path("/proc/self/maps")
NOWHERE = "http://127.0.0.1:9"
for name in [name for name in os.environ if name.startswith("WANDB_")]:
    del os.environ[name]
os.environ |= {
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_X_DISABLE_STATS": "true",
    "WANDB_X_DISABLE_META": "true",
    "WANDB_X_DISABLE_MACHINE_INFO": "true",
    "WANDB_BASE_URL": NOWHERE,
    "WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL": NOWHERE,
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # Workers and subprocesses share a GPU, if there is one.
}
# Compiling is most of the suite's time, and these halve it. XLA aborts on a flag that it does not know.
_QUICK_COMPILE = ["--xla_backend_optimization_level=1", "--xla_llvm_disable_expensive_passes=true"]
if metadata.version("jaxlib").startswith("0.10."):
    _QUICK_COMPILE.append("--xla_cpu_use_fusion_emitters=false")
os.environ.setdefault("XLA_FLAGS", " ".join(_QUICK_COMPILE))
for name in (
    "WANDB_CONFIG_DIR",
    "WANDB_CACHE_DIR",
    "WANDB_DATA_DIR",
    "NETRC",
    "JAX_COMPILATION_CACHE_DIR",
    "RBMJAX_DATA",
    "RBMJAX_LOCKS",
    "RBMJAX_NATIVE_CACHE",
):
    os.environ[name] = str(HOME / name.lower())


@dataclasses.dataclass
class Outcome:
    code: int
    out: str
    err: str

    def summary(self, folder="out"):
        assert self.code == 0, self.err
        return json.loads(Path(folder, "summary.json").read_text())

    def refusal(self):
        """The message of a command that had to fail: short, and with no traceback."""
        lines = self.err.strip().splitlines()
        assert self.code == 1, self.out
        assert 1 <= len(lines) <= 2 and lines[0].startswith("Error: "), self.err
        return self.err


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        capsys.readouterr()
        try:
            importlib.import_module(f"experiments.{name}").main()
            code = 0
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capsys.readouterr())

    return call


@pytest.fixture
def run(command):
    """A tiny training into ./out. Later settings replace the ones given here."""
    from tests.helpers import tiny

    return lambda *arguments: command("run", *tiny(*arguments))


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing is most of the time that a tiny study takes."""
    for module in ("build", "sections"):
        monkeypatch.setattr(f"experiments.reporting.{module}.saved", lambda *_: None)


@pytest.fixture(autouse=True)
def _room_for_compiled_code():
    """Each compiled program maps memory, and XLA crashes at Linux's usual limit of 65,530 maps."""
    if _MAPS.exists() and _MAPS.read_bytes().count(b"\n") > 45_000:
        sys.modules["jax"].clear_caches()
        gc.collect()
