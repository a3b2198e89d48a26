"""Large trained models whose log Z is known, for `calibrate_log_z.py`.

Each is joined from blocks of 18 hidden units. A block is trained on its own band of columns and enumerated, and the
joined model's log Z is the sum of theirs. Where a table has too few columns, the bands go round it again.
"""

import dataclasses
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from measure_defaults import dataset
from scipy.linalg import block_diag

import rbmjax
from rbmjax.units.categorical import Categorical

_BLOCK_UNITS, _ROWS, _UPDATES = 18, 4000, 2000
# All but the first train badly on purpose. Their models have modes far from the data, or have lost some of its own.
_SETTINGS: dict[str, dict[str, Any]] = {
    "defaults": {},
    "pcd": {"sampler": "pcd", "l1_squared": 0},
    "cd": {"sampler": "cd", "l1_squared": 0},
    "rushed": {"sampler": "pcd", "l1_squared": 0, "lr": 0.03, "schedule": "constant"},
}


@dataclasses.dataclass(frozen=True)
class Design:
    data: str
    settings: str
    blocks: int
    band: int

    @property
    def name(self) -> str:
        return f"{self.data}-{self.settings}-{self.blocks * _BLOCK_UNITS}"


_WIDE = ["mnist", "silhouettes", "genomes"]
DESIGNS = [
    *(Design(data, "defaults", 12, 56) for data in [*_WIDE, "accidents", "mushrooms", "dna", "nips", "plants"]),
    *(Design(data, "cd", 12, 56) for data in [*_WIDE, "accidents", "plants"]),
    *(Design(data, "defaults", 8, 98) for data in [*_WIDE, "accidents", "mushrooms", "dna", "nips"]),
    *(Design(data, "pcd", 8, 98) for data in [*_WIDE, "mushrooms"]),
    *(Design(data, "rushed", 8, 98) for data in [*_WIDE, "accidents"]),
    *(Design(data, "defaults", 8, 9) for data in ["kunitz", "lattice_proteins"]),
    *(Design(data, "defaults", 16, 9) for data in ["kunitz", "lattice_proteins"]),
    Design("kunitz", "pcd", 8, 9),
    *(Design(data, "defaults", 28, 28) for data in [*_WIDE, "nips"]),
    *(Design(data, "defaults", 55, 14) for data in _WIDE),
]


@dataclasses.dataclass(frozen=True)
class KnownModel:
    rbm: rbmjax.RBM
    log_z: float
    rows: np.ndarray


def known_model(design: Design, data_folder: Path, cache: Path) -> KnownModel:
    """It is trained once, and kept in the folder `cache`."""
    path = cache / f"{design.name}.npz"
    if not path.exists():
        np.savez_compressed(path, **_joined(design, dataset(data_folder, design.data)))
    with np.load(path) as stored:
        rbm, sites = rbmjax.RBM(stored["W"], stored["b"], stored["c"]), stored["rows"].shape[1]
        if sites != rbm.visible:
            rbm = rbm.replace(visible_units=Categorical((tuple(range(rbm.visible // sites)),) * sites))
        return KnownModel(rbm, float(stored["log_z"]), stored["rows"])


def _joined(design: Design, data: rbmjax.data.Dataset) -> dict[str, Any]:
    rows = np.random.default_rng(0).choice(np.asarray(data.train), _ROWS)
    rows = rows.take(range(design.blocks * design.band), axis=1, mode="wrap")
    blocks = [_block(band, data, design, seed) for seed, band in enumerate(np.split(rows, design.blocks, axis=1))]
    return {
        "W": block_diag(*(block.W for block in blocks)),
        "b": np.concatenate([block.b for block in blocks]),
        "c": np.concatenate([block.c for block in blocks]),
        "log_z": sum(rbmjax.evaluate(block, method="exact").log_z for block in blocks),
        "rows": rows,
    }


def _block(rows: np.ndarray, whole: rbmjax.data.Dataset, design: Design, seed: int) -> rbmjax.RBM:
    if isinstance(units := whole.units, Categorical):
        units = Categorical(units.values[: design.band])
    band = rbmjax.data.Dataset(rows, rows[:1], design.name, units=units)
    with warnings.catch_warnings(action="ignore", category=rbmjax.TrainingWarning):
        options = {"updates": _UPDATES, "every": _UPDATES, "likelihood": "never", "seed": seed}
        return rbmjax.train(band, _BLOCK_UNITS, **options, **_SETTINGS[design.settings])
