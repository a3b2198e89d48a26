"""Each check says whether it passed, and what it found."""

import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import block_diag
from scipy.special import logsumexp

import rbmjax
from rbmjax.diagnostics.correctness import PASSED
from rbmjax.io.checkpoint import load_checkpoint, save_checkpoint
from rbmjax.samplers.names import SAMPLERS
from rbmjax.training.loop import TrainingLoop

Finding = tuple[bool, str]
_VISIBLE, _HIDDEN = 200, 12
_TOLERANCE = 0.01


def kernel_is_right(kernel: rbmjax.Kernel, chains: int) -> Finding:
    verdict = rbmjax.audit_correctness(kernel, chains=chains).verdict
    return verdict == PASSED, verdict


def log_z_is_right(method: str) -> Finding:
    """Against float64 on the host, on models side by side. Matmuls of lower precision would miss it."""
    generator, parts, truth = np.random.default_rng(0), [], 0.0
    states = (np.arange(2**_HIDDEN)[:, None] >> np.arange(_HIDDEN)) & 1
    for _ in range(1 if method == "exact" else 3):
        W = generator.normal(0, 0.3, (_VISIBLE, _HIDDEN)).astype(np.float32)
        b, c = -W.sum(1) / 2, -W.sum(0) / 2
        truth += float(logsumexp(states @ c + np.logaddexp(0, b + states @ W.T.astype(float)).sum(1)))
        parts.append((W, b, c))
    weights, *biases = zip(*parts, strict=True)
    rbm = rbmjax.RBM(jnp.asarray(block_diag(*weights)), *(jnp.concatenate(bias) for bias in biases))
    found = rbmjax.evaluate(rbm, method=method, max_steps=4000)
    is_close = abs(found.log_z - truth) <= 4 * found.log_z_error + _TOLERANCE
    return found.reliable and is_close, f"{found.log_z:.3f} ± {found.log_z_error:.3f}, where float64 gives {truth:.3f}"


def resume_is_exact() -> Finding:
    data = rbmjax.data.clusters()
    trainer = rbmjax.Trainer(SAMPLERS["jump"], data.marginals, updates=200)
    unbroken, resumed = (TrainingLoop(trainer, data.train, 32, seed=0) for _ in range(2))
    list(unbroken.chunks_until(77))
    with tempfile.TemporaryDirectory() as folder:
        save_checkpoint(path := Path(folder, "checkpoint.npz"), unbroken.state, {})
        resumed.state = load_checkpoint(path).restore(resumed.state)
    for loop in (unbroken, resumed):
        list(loop.chunks_until(200))
    is_same = all(map(np.array_equal, jax.tree.leaves(unbroken.state), jax.tree.leaves(resumed.state)))
    return is_same, "the same bits" if is_same else "other bits than the unbroken run's"
