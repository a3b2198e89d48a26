"""Compiling the kernels on first use, for this processor and against the installed jaxlib's own headers."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from importlib import metadata
from pathlib import Path

import jax
import numpy as np
import platformdirs

SOURCES = Path(__file__).parent / "src"
_FLAGS = [
    "-std=c++17",
    "-O2",
    "-shared",
    "-fPIC",
    "-pthread",
    "-ffp-contract=fast",
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-DNDEBUG",
]
_AVX2 = ["-mavx2", "-mfma", "-mpopcnt"]
# Widest first: NumPy's names for each set of instructions, and the flags for it. ARM's NEON needs none.
_INSTRUCTIONS = {
    "avx512": ({"X86_V4", "AVX512_SKX"}, [*_AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]),
    "avx2": ({"X86_V3", "AVX2"}, _AVX2),
    "baseline": (set(), []),
}


class BuildError(Exception):
    """Why there are no native kernels here, in a few words."""


def instruction_sets() -> list[str]:
    """Those that this processor has, the widest first."""
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {})
    found = {*extensions.get("baseline", ()), *extensions.get("found", ())}
    return [name for name, (needed, _) in _INSTRUCTIONS.items() if not needed or needed & found]


def built_library() -> Path:
    """From the cache, if it is there. CXX names the compiler, and RBMJAX_CXXFLAGS adds flags."""
    flags = [*_FLAGS, *_INSTRUCTIONS[instruction_sets()[0]][1], *shlex.split(os.environ.get("RBMJAX_CXXFLAGS", ""))]
    contents = [path.read_bytes() for path in sorted(SOURCES.iterdir())]
    setting = [flags, os.environ.get("CXX"), metadata.version("jaxlib"), platform.machine(), platform.libc_ver()]
    library = _cache() / f"kernels-{hashlib.sha256(repr([contents, setting]).encode()).hexdigest()[:16]}.so"
    if not library.exists():
        _compile(flags, library)
    return library


def _cache() -> Path:
    folder = Path(os.environ.get("RBMJAX_NATIVE_CACHE") or platformdirs.user_cache_path("rbmjax") / "native")
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise BuildError(f"{folder} cannot be made; RBMJAX_NATIVE_CACHE names another folder") from error
    return folder


def _compile(flags: list[str], library: Path) -> None:
    named = shlex.split(os.environ.get("CXX", ""))
    compiler = named or [name for name in ("c++", "g++", "clang++") if shutil.which(name)][:1]
    if not compiler or not shutil.which(compiler[0]):
        raise BuildError("no C++ compiler was found")
    # Other processes may be building too, so the library appears whole or not at all.
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        partial, inputs = Path(scratch, library.name), ["-isystem", jax.ffi.include_dir(), str(SOURCES / "handlers.cc")]
        ended = subprocess.run([*compiler, *flags, *inputs, "-o", partial], capture_output=True, check=False)
        if ended.returncode or not partial.exists():
            library.with_suffix(".log").write_bytes(ended.stderr)
            raise BuildError(f"{compiler[0]} could not build them; see {library.with_suffix('.log')}")
        partial.replace(library)
