import json
import os
import subprocess
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.linalg import block_diag

import rbmjax
from experiments.settings.configs import options
from experiments.settings.objects import build_sampler

ROOT = Path(__file__).parents[1]
SAMPLERS = {name: build_sampler(option) for name, option in options("sampler").items() if name != "auto"}
# `gibbs` and `pcd` share one kernel.
KERNELS = {name: s.markov_kernel for name, s in SAMPLERS.items() if s.markov_kernel and name != "pcd"}
_TINY = "data=bars_and_stripes hidden=4 batch=8 updates=40 eval.every=10 out=out"
# Adam compiles sooner than the default, and every penalty is a program of its own.
_TINY += " optimizer=adam l1_squared=0 figures=false wandb.mode=disabled progress=false"


def thorough_except(usual, names):
    """Parameters of which only the usual ones run without `-m thorough`."""
    return [name if name in usual else pytest.param(name, marks=pytest.mark.thorough) for name in names]


def tiny(*arguments):
    given = {str(argument).split("=")[0] for argument in arguments}
    return [*(word for word in _TINY.split() if word.split("=")[0] not in given), *map(str, arguments)]


def spawn(name, *arguments, cwd, **environment):
    """Start a command in a process of its own. A variable given as None is unset."""
    environment["WANDB_SERVICE"] = None  # A real command would not share this process's W&B service.
    variables = {key: value for key, value in (os.environ | environment).items() if value is not None}
    return subprocess.Popen(
        [sys.executable, "-m", f"experiments.{name}", *map(str, arguments)],
        cwd=cwd,
        env=variables,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def finish(process, seconds=240):
    try:
        output = process.communicate(timeout=seconds)[0]
    finally:
        process.kill()
    return process.returncode, output


def random_rbm(seed, visible=5, hidden=4, scale=1.0):
    generator = np.random.default_rng(seed)
    W = scale * generator.normal(size=(visible, hidden))
    b, c = -W.sum(1) / 2 + 0.5 * generator.normal(size=visible), -W.sum(0) / 2 + 0.5 * generator.normal(size=hidden)
    return rbmjax.RBM(*(jnp.asarray(x, jnp.float32) for x in (W, b, c)))


def random_bits(seed, rows, columns, density=0.4):
    return (np.random.default_rng(seed).random((rows, columns)) < density).astype(np.uint8)


def same_model(first, second):
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in "Wbc")


def metrics(folder="out"):
    return [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"}


def joined(*models):
    """Independent models side by side, so that log Z is the sum of theirs."""
    parts = block_diag(*(m.W for m in models)), *(np.concatenate([getattr(m, name) for m in models]) for name in "bc")
    return rbmjax.RBM(*(jnp.asarray(part, jnp.float32) for part in parts))


def with_needle(rbm, share, log_z):
    """`rbm` with one more hidden unit, whose mode is a single far row with this share of the probability."""
    pattern = random_bits(7, 1, rbm.visible, 0.5)[0]
    weights = 30.0 * (2 * pattern.astype(float) - 1)
    bias = log_z + np.log(share / (1 - share)) + float(rbm.free_energy(pattern)) - weights @ pattern
    return rbmjax.RBM(jnp.column_stack([rbm.W, weights]), rbm.b, jnp.append(rbm.c, bias)), pattern
