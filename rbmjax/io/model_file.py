"""model.npz: a model that opens with plain `numpy.load`."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from rbmjax.errors import InputError
from rbmjax.io.layers import Read, kind_arrays, parameter_arrays, with_stored_kinds, with_stored_parameters
from rbmjax.io.matlab import MatFile
from rbmjax.io.storage import Archive, existing_file, require_known_version, write_arrays
from rbmjax.model import RBM, checked_model, marginals_for

# Version 2 names its kinds of unit. Binary models stay at 1, so that every release reads them.
FORMAT_VERSION = 2
_EXTRAS = ("marginals", "image_shape", "columns", "grey_range", "thresholds")
_NEEDS = "A model is an .npz, or a .mat saved with -v7, that holds W (visible, hidden), b and c."
# A file without a `kind` holds one RBM.
_KINDS = {
    "rbm": "one RBM",
    "ratings": "a ratings model, which ``load_recommender`` reads",
    "stack": "a stack of RBMs, which ``load_stack`` reads",
}


@dataclasses.dataclass(frozen=True)
class SavedModel:
    """A model, and what is stored with it.

    Args:
        rbm: The model.
        marginals: The means of the training columns.
        image_shape: The height and width of a row, if it is an image.
        columns: The columns' names.
        grey_range: The values that binarization took for 0 and 1.
        ladder: The earlier models that `TrajectoryTempering` kept, newest first.
        thresholds: Each column's own, if binarization took them from the data.
    """

    rbm: RBM
    marginals: np.ndarray | None = None
    image_shape: tuple[int, int] | None = None
    columns: tuple[str, ...] | None = None
    grey_range: tuple[float, float] | None = None
    ladder: tuple[RBM, ...] | None = None
    thresholds: np.ndarray | None = None


def save_model(path: str | Path, model: RBM | SavedModel) -> None:
    """Write `model` atomically to exactly `path`."""
    model = model if isinstance(model, SavedModel) else SavedModel(model)
    rbm = checked_model(model.rbm)
    arrays: dict[str, Any] = parameter_arrays(rbm) | extras_of(model)
    if model.ladder:
        rungs = [parameter_arrays(rung) for rung in model.ladder]
        arrays |= {f"ladder_{name}": [rung[name] for rung in rungs] for name in rungs[0]}
    write_model_file(path, arrays if rbm.is_binary else arrays | kind_arrays(rbm) | {"format_version": FORMAT_VERSION})


def load_model(path: str | Path) -> SavedModel:
    """Read `path`: a run folder, or any .npz or .mat that holds W (V, H), b (V,) and c (H,)."""
    archive = MatFile(existing_file(path)) if _start_of(path) == b"MATLAB 5" else open_model_file(path, "rbm")
    if missing := [name for name in "Wbc" if name not in archive.names]:
        raise InputError(f"{archive.path} has no array {missing[0]!r}. It holds: {', '.join(archive.names)}. {_NEEDS}")
    weights, b, c = (archive.read(name) for name in ("W", "b", "c"))
    version = archive.read("format_version").tolist() if "format_version" in archive.names else None
    extras = read_extras(archive)
    try:
        rbm = RBM(weights, _as_vector(b), _as_vector(c))  # type: ignore[arg-type]
        model = described(with_stored_kinds(rbm, archive.read) if version == FORMAT_VERSION else rbm, extras)
        has_ladder = version and "ladder_W" in archive.names
        return dataclasses.replace(model, ladder=_ladder(model.rbm, archive.read)) if has_ladder else model
    except InputError as error:
        raise InputError(f"{archive.path}: {error.message.marked}") from None


def write_model_file(path: str | Path, arrays: dict[str, Any]) -> None:
    arrays = {"format_version": 1} | arrays
    write_arrays(Path(path).expanduser(), {name: np.asarray(x) for name, x in arrays.items() if x is not None})


def open_model_file(path: str | Path, kind: str) -> Archive:
    """The file, or the folder's model.npz, if it holds a model of this kind."""
    path = Path(path).expanduser()
    if path.is_dir():
        if not (path / "model.npz").exists():
            raise InputError(f"{path} holds no model.npz. If it is an unfinished run, repeat its command to finish it.")
        path /= "model.npz"
    if _start_of(path).startswith((b"MATLAB", b"\x89HDF")):
        raise InputError(f"{path} is a MATLAB or HDF5 file that cannot be read as a model. {_NEEDS}")
    archive, found = Archive(path), "rbm"
    if "format_version" in archive.names:
        require_known_version(path, archive.read("format_version").tolist(), FORMAT_VERSION)
        found = str(archive.read("kind")) if "kind" in archive.names else found
    if found != kind:
        raise InputError(f"{path} is a model of the wrong kind: {_KINDS.get(found, found)}. This needs {_KINDS[kind]}.")
    return archive


def _start_of(path: str | Path) -> bytes:
    if not (path := Path(path).expanduser()).is_file():
        return b""
    with path.open("rb") as file:
        return file.read(8)


def read_extras(archive: Archive | MatFile) -> dict[str, np.ndarray]:
    # Another program's file may use these names for something else.
    is_ours = "format_version" in archive.names
    return {name: archive.read(name) for name in _EXTRAS if is_ours and name in archive.names}


def extras_of(model: SavedModel) -> dict[str, Any]:
    return {name: getattr(model, name) for name in _EXTRAS}


def _ladder(rbm: RBM, read: Read) -> tuple[RBM, ...]:
    stacked = {name: read(f"ladder_{name}") for name in parameter_arrays(rbm)}
    if (shape := stacked["W"].shape)[1:] != rbm.W.shape or any(x.shape[:1] != shape[:1] for x in stacked.values()):
        raise InputError(f"Its ladder of shape {shape} does not fit W of shape {rbm.W.shape}.")
    rungs = ({name: array[rung] for name, array in stacked.items()} for rung in range(shape[0]))
    return tuple(checked_model(with_stored_parameters(rbm, rung.__getitem__)) for rung in rungs)


def _as_vector(bias: np.ndarray) -> np.ndarray:
    """MATLAB has no vectors, so its biases arrive as one row or one column."""
    return bias.ravel() if bias.ndim == 2 and 1 in bias.shape else bias


def described(rbm: RBM, extras: dict[str, np.ndarray]) -> SavedModel:
    marginals, shape, columns, span, thresholds = (extras.get(name) for name in _EXTRAS)
    if shape is not None and (shape.shape != (2,) or shape.prod() != rbm.visible):
        raise InputError(f"image_shape {shape.tolist()} does not fit {rbm.visible} visible units.")
    if columns is not None and columns.shape != (rbm.visible_units.columns(rbm.visible),):
        raise InputError(f"There are {columns.size} column names for {rbm.visible} visible units.")
    return SavedModel(
        checked_model(rbm),
        None if marginals is None else marginals_for(rbm, marginals),
        None if shape is None else (int(shape[0]), int(shape[1])),
        None if columns is None else tuple(columns.tolist()),
        None if span is None else (float(span.min()), float(span.max())),
        thresholds=thresholds,
    )
