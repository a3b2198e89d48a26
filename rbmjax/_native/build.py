"""Compiling the kernels on first use, for this processor and against the installed jaxlib's own headers."""

import ctypes
import functools
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import jax
import numpy as np
import platformdirs

TARGET = "rbmjax_kernels"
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
_INSTRUCTIONS = [
    ({"X86_V4", "AVX512_SKX"}, [*_AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]),
    ({"X86_V3", "AVX2"}, _AVX2),
]


class BuildError(Exception):
    """Why there are no native kernels here, in a few words."""


@functools.cache
def obstacle() -> str | None:
    """Why the C++ routines cannot run, if they cannot. The first call builds, loads and tries them."""
    try:
        handler = getattr(ctypes.CDLL(str(built_library())), TARGET)
        jax.ffi.register_ffi_target(TARGET, jax.ffi.pycapsule(handler), platform="cpu")
        with ThreadPoolExecutor(1) as thread:  # A new thread is outside whatever is being traced.
            return None if thread.submit(_adds_up).result() else "their first result was wrong"
    except (BuildError, OSError, RuntimeError) as error:
        return str(error).splitlines()[0]


def _adds_up() -> bool:
    call = jax.ffi.ffi_call(TARGET, jax.ShapeDtypeStruct((1, 2), np.float32))
    result = call(np.ones((3, 2), np.float32), np.ones((1, 3), np.float32), name="weighted", steps=1)
    return np.array_equal(result, [[3, 3]])


def _instruction_flags() -> list[str]:
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {})
    found = {*extensions.get("baseline", ()), *extensions.get("found", ())}
    return next((flags for names, flags in _INSTRUCTIONS if names & found), [])


def built_library() -> Path:
    """From the cache, if it is there. CXX names the compiler, and RBMJAX_CXXFLAGS adds flags."""
    flags = [*_FLAGS, *_instruction_flags(), *shlex.split(os.environ.get("RBMJAX_CXXFLAGS", ""))]
    contents = [path.read_bytes() for path in sorted(SOURCES.iterdir())]
    setting = [flags, os.environ.get("CXX"), metadata.version("jaxlib"), platform.machine(), platform.libc_ver()]
    stem = _cache() / f"kernels-{_digest(repr([contents, setting]).encode())}"
    # Loading a damaged library would crash the process, so each one's name holds the digest of its bytes.
    for library in stem.parent.glob(f"{stem.name}-*.so"):
        if library.stem.endswith(_digest(library.read_bytes())):
            return library
    return _compiled(flags, stem)


def _digest(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()[:16]


def _cache() -> Path:
    folder = Path(os.environ.get("RBMJAX_NATIVE_CACHE") or platformdirs.user_cache_path("rbmjax") / "native")
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise BuildError(f"{folder} cannot be made; RBMJAX_NATIVE_CACHE names another folder") from error
    return folder


def _compiled(flags: list[str], stem: Path) -> Path:
    named = shlex.split(os.environ.get("CXX", ""))
    compiler = named or [name for name in ("c++", "g++", "clang++") if shutil.which(name)][:1]
    if not compiler or not shutil.which(compiler[0]):
        raise BuildError("no C++ compiler was found")
    # Other processes may be building too, so the library appears whole or not at all.
    with tempfile.TemporaryDirectory(dir=stem.parent) as scratch:
        partial, inputs = Path(scratch, "kernels.so"), ["-isystem", jax.ffi.include_dir(), str(SOURCES / "handlers.cc")]
        ended = subprocess.run([*compiler, *flags, *inputs, "-o", partial], capture_output=True, check=False)
        if ended.returncode or not partial.exists():
            stem.with_suffix(".log").write_bytes(ended.stderr)
            raise BuildError(f"{compiler[0]} could not build them; see {stem.with_suffix('.log')}")
        return partial.replace(f"{stem}-{_digest(partial.read_bytes())}.so")
