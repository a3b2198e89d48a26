"""Trained models whose log Z is known, for `calibrate_log_z.py`.

A model of 20 hidden units is enumerated. A larger one is joined from such blocks, each trained on its own band of
columns, so its log Z is the sum of theirs.
"""

import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.linalg import block_diag

import rbmjax

_SAMPLERS = ("cd", "exact", "flip", "fpcd", "gibbs", "hmc", "hmc_leapfrog", "pcd", "pt", "pt_adaptive", "ptt")
_JOINED_SIZES = (60, 80, 100)
# Divides into bands of equal width for every size.
_COLUMNS = 720
_UPDATES, _LEARNING_RATE = 3000, 0.01


def designs(data_names: list[str]) -> Iterator[tuple[str, str, int]]:
    """The data, sampler and hidden units of each model: every pair joined, and then every pair at 20 units."""
    pairs = list(itertools.product(enumerate(_SAMPLERS), enumerate(data_names)))
    for (row, sampler), (column, data) in pairs:
        yield data, sampler, _JOINED_SIZES[(row + column) % len(_JOINED_SIZES)]
    for (_, sampler), (_, data) in pairs:
        yield data, sampler, 20


def known_model(rows: np.ndarray, sampler: str, hidden: int, cache: Path) -> tuple[rbmjax.RBM, float]:
    """A model of the first columns of `rows`, and its log Z. It is trained once, and kept in `cache`."""
    if not cache.exists():
        # The exact sampler enumerates at every update, which only small blocks allow.
        units = 10 if sampler == "exact" else 20
        bands = [rows] if hidden == units else np.split(rows[:, :_COLUMNS], hidden // units, axis=1)
        blocks = [_trained(band, units, sampler, seed) for seed, band in enumerate(bands)]
        np.savez(
            cache,
            W=block_diag(*(block.W for block in blocks)),
            b=np.concatenate([block.b for block in blocks]),
            c=np.concatenate([block.c for block in blocks]),
            log_z=sum(rbmjax.evaluate(block, method="exact").log_z for block in blocks),
        )
    with np.load(cache) as stored:
        return rbmjax.RBM(stored["W"], stored["b"], stored["c"]), float(stored["log_z"])


def _trained(rows: np.ndarray, hidden: int, sampler: str, seed: int) -> rbmjax.RBM:
    optimizer = rbmjax.Adam(_LEARNING_RATE)
    # A model that trained badly is a harder case, and stays in.
    with warnings.catch_warnings(action="ignore", category=rbmjax.TrainingWarning):
        return rbmjax.fit(
            rows,
            hidden,
            sampler=sampler,
            optimizer=optimizer,
            updates=_UPDATES,
            step_limit=0,
            seed=seed,
            likelihood="never",
        ).rbm
