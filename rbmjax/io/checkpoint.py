"""checkpoint.npz: a training state, and JSON notes of the caller's own."""

import dataclasses
import json
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np

from rbmjax.errors import InputError
from rbmjax.io.layers import parameter_arrays, with_stored_parameters
from rbmjax.io.storage import Archive, reporting_damage, require_known_version, write_arrays
from rbmjax.model import RBM

# Of a model that is not binary. A binary one's stays at 1.
FORMAT_VERSION = 2
State = TypeVar("State")


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    path: Path
    notes: dict[str, Any]
    arrays: dict[str, np.ndarray]
    # The parameters of the best model so far, if the training keeps it.
    best: dict[str, np.ndarray]

    def best_model(self, like: RBM) -> RBM | None:
        return jax.device_put(with_stored_parameters(like, self.best.__getitem__)) if self.best else None

    @property
    def update(self) -> int:
        return int(self.arrays["update"])

    def restore(self, template: State) -> State:
        """The stored state, in the structure of a fresh one from the same settings."""
        expected = _named_leaves(template)
        for name in sorted(expected.keys() | self.arrays.keys()):
            stored, wanted = (_layout(arrays.get(name)) for arrays in (self.arrays, expected))
            if stored != wanted:
                raise InputError(
                    f"{self.path} does not fit this training: its {name} is {stored}, and should be {wanted}. "
                    "If the sampler's code has changed, choose another folder to write to."
                )
        return jax.tree.unflatten(jax.tree.structure(template), [self.arrays[name] for name in expected])


def save_checkpoint(path: Path, state: Any, notes: dict[str, Any], best: RBM | None = None) -> None:
    header = {
        "format_version": np.asarray(1 if state.rbm.is_binary else FORMAT_VERSION),
        "record": np.frombuffer(json.dumps(notes).encode(), np.uint8),
    }
    if best is not None:
        header |= {f"best/{name}": array for name, array in parameter_arrays(best).items()}
    write_arrays(path, header | {name: np.asarray(leaf) for name, leaf in _named_leaves(state).items()})


def load_checkpoint(path: Path) -> Checkpoint:
    archive = Archive(path)
    require_known_version(path, archive.read("format_version").tolist(), FORMAT_VERSION)
    arrays = {name: archive.read(name) for name in archive.names if name not in ("format_version", "record")}
    with reporting_damage(path, KeyError):
        int(arrays["update"])
        best = {name.removeprefix("best/"): arrays.pop(name) for name in list(arrays) if name.startswith("best/")}
        return Checkpoint(path, json.loads(archive.read("record").tobytes()), arrays, best)


def _named_leaves(state: object) -> dict[str, jax.Array]:
    """Leaves in tree order. The optimizer's are numbered, because optax may rename its internals."""
    named = {}
    optimizer_leaves = 0
    for path, leaf in jax.tree.leaves_with_path(state):
        name = jax.tree_util.keystr(path, simple=True, separator="/")
        if name.startswith("optimizer"):
            name, optimizer_leaves = f"optimizer/{optimizer_leaves}", optimizer_leaves + 1
        named[name] = leaf
    return named


def _layout(array: jax.Array | np.ndarray | None) -> str:
    return "absent" if array is None else f"{array.dtype}{list(array.shape)}"
