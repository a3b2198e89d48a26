"""model.npz: a model that opens with plain `numpy.load`."""

import dataclasses
from pathlib import Path

import numpy as np

from rbmjax.errors import InputError
from rbmjax.model import RBM, checked_model
from rbmjax.rows import checked_marginals
from rbmjax.storage import Archive, require_known_version, write_arrays

FORMAT_VERSION = 1
_EXTRAS = ("marginals", "image_shape", "columns", "grey_range")


@dataclasses.dataclass(frozen=True)
class SavedModel:
    """A model, and what is known of the data it was trained on."""

    rbm: RBM
    marginals: np.ndarray | None = None
    image_shape: tuple[int, int] | None = None
    columns: tuple[str, ...] | None = None
    grey_range: tuple[float, float] | None = None


def save_model(path: str | Path, model: RBM | SavedModel) -> None:
    """Write `model` atomically to exactly `path`."""
    model = model if isinstance(model, SavedModel) else SavedModel(model)
    rbm = checked_model(model.rbm)
    arrays = {"format_version": FORMAT_VERSION, "W": rbm.W, "b": rbm.b, "c": rbm.c}
    arrays |= {name: getattr(model, name) for name in _EXTRAS}
    write_arrays(Path(path).expanduser(), {name: np.asarray(x) for name, x in arrays.items() if x is not None})


def load_model(path: str | Path) -> SavedModel:
    """Read a run folder's model, or any .npz that holds W (V, H), b (V,) and c (H,)."""
    path = Path(path).expanduser()
    if path.is_dir():
        if not (path / "model.npz").exists():
            raise InputError(f"{path} holds no model.npz. If it is an unfinished run, repeat its command to finish it.")
        path /= "model.npz"
    archive = Archive(path)
    extras = {}
    # Another program's file may use these names for something else.
    if "format_version" in archive.names:
        require_known_version(path, archive.read("format_version").tolist(), FORMAT_VERSION)
        extras = {name: archive.read(name) for name in _EXTRAS if name in archive.names}
    weights, b, c = (archive.read(name) for name in ("W", "b", "c"))
    try:
        return _checked(RBM(weights, _as_vector(b), _as_vector(c)), extras)  # type: ignore[arg-type]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _as_vector(bias: np.ndarray) -> np.ndarray:
    """MATLAB has no vectors, so its biases arrive as one row or one column."""
    return bias.ravel() if bias.ndim == 2 and 1 in bias.shape else bias


def _checked(rbm: RBM, extras: dict[str, np.ndarray]) -> SavedModel:
    marginals, shape, columns, span = (extras.get(name) for name in _EXTRAS)
    if shape is not None and (shape.shape != (2,) or shape.prod() != rbm.visible):
        raise InputError(f"image_shape {shape.tolist()} does not fit {rbm.visible} visible units.")
    if columns is not None and columns.shape != (rbm.visible,):
        raise InputError(f"There are {columns.size} column names for {rbm.visible} visible units.")
    return SavedModel(
        checked_model(rbm),
        None if marginals is None else checked_marginals(marginals, rbm.visible),
        None if shape is None else (int(shape[0]), int(shape[1])),
        None if columns is None else tuple(columns.tolist()),
        None if span is None else (float(span.min()), float(span.max())),
    )
