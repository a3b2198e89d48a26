"""model.npz, which opens with plain `numpy.load`, and the way in for other libraries' files."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any, cast

import numpy as np

from rbmjax.errors import InputError
from rbmjax.io.foreign.julia import is_julia, model_of_julia
from rbmjax.io.foreign.named_arrays import AXES, model_of_arrays
from rbmjax.io.foreign.rbms import model_of_rbms, saved_updates
from rbmjax.io.hdf5 import HDF5File
from rbmjax.io.layers import Read, parameter_arrays, with_stored_kinds, with_stored_parameters
from rbmjax.io.matlab import MatFile
from rbmjax.io.storage import Archive, require_known_version, write_arrays
from rbmjax.model import RBM, checked_model, marginals_for, schema_of
from rbmjax.schema.bits import Bits
from rbmjax.schema.labels import Labels
from rbmjax.schema.numbers import Numbers
from rbmjax.schema.schema import Schema, as_tuples

FORMAT_VERSION = 3
# What describes the table: since version 3 the first two, and before that the others.
_EXTRAS = ["marginals", "schema", "image_shape", "columns", "grey_range", "thresholds"]
_EXTRAS += [f"visible_{part}" for part in ("units", "values", "alphabet", "centre", "scale")]
# A file without a `kind` holds one RBM.
_KINDS = {
    "rbm": "one RBM",
    "ratings": "a ratings model, which ``load_recommender`` reads",
    "raters": "the private ratings of a ratings model",
    "stack": "a stack of RBMs, which ``load_stack`` reads",
}


@dataclasses.dataclass(frozen=True)
class SavedModel:
    """A model, and what is stored with it.

    Args:
        rbm: The model, with its `schema`.
        marginals: The means of the training columns.
        image_shape, columns: The schema's image shape and column names. If they are given, the schema takes them.
        ladder: The earlier models that `TrajectoryTempering` kept, newest first.
    """

    rbm: RBM
    marginals: np.ndarray | None = None
    image_shape: tuple[int, int] | None = None
    columns: tuple[str, ...] | None = None
    ladder: tuple[RBM, ...] | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        schema = schema_of(self.rbm).replace(image_shape=self.image_shape, names=self.columns)
        self.__dict__.update(rbm=self.rbm.with_schema(schema), image_shape=schema.image_shape, columns=schema.names)


def save_model(path: str | Path, model: RBM | SavedModel) -> None:
    """Write `model`, with its schema, atomically to exactly `path`."""
    model = model if isinstance(model, SavedModel) else SavedModel(checked_model(model))
    rbm = checked_model(model.rbm)
    arrays: dict[str, Any] = parameter_arrays(rbm) | extras_of(model) | {"hidden_units": rbm.hidden_units.name}
    arrays["kept_log_z"] = rbm.kept_log_z and json.dumps(rbm.kept_log_z)
    if model.ladder:
        rungs = [parameter_arrays(rung) for rung in model.ladder]
        arrays |= {f"ladder_{name}": [rung[name] for rung in rungs] for name in rungs[0]}
    write_model_file(path, arrays)


def load_model(
    path: str | Path | Any,
    *,
    model_key: str | int | None = None,
    weight_axes: str | None = None,
    hidden_type: str | None = None,
) -> SavedModel:
    """Read a model of rbmjax or of another library. Nothing is ever unpickled.

    Args:
        path: A run folder; an HDF5 file of rbms or of RestrictedBoltzmannMachines.jl; an .npz or .mat with three
            arrays under usual names, such as W (V, H), b and c; or a fitted scikit-learn `BernoulliRBM`.
        model_key: Which of a file's models: an update of rbms, or the name of a weight matrix.
        weight_axes: Their order, such as "hidden_visible" or "values_sites_hidden", where the file does not tell.
        hidden_type: The hidden layer of a Julia file that misstates it, such as "dReLU".
    """
    if weight_axes not in (None, *AXES):
        raise InputError(f"``weight_axes`` must be one of {', '.join(AXES)}, not {weight_axes!r}.")
    if not isinstance(path, str | os.PathLike):
        return _of_estimator(path)
    archive, key = _opened(Path(path).expanduser()), None if model_key is None else str(model_key)
    is_ours = isinstance(archive, Archive) and "format_version" in archive.names
    try:
        if isinstance(archive, HDF5File) and is_julia(archive):
            _require_unused(model_key=key, weight_axes=weight_axes)
            return described(model_of_julia(archive, hidden_type), {})
        _require_unused(hidden_type=hidden_type)
        if isinstance(archive, HDF5File) and saved_updates(archive):
            return described(model_of_rbms(archive, key, weight_axes), {})
        _require_unused(weight_axes=weight_axes if is_ours else None)
        rbm = model_of_arrays(archive.names, archive.read, key, weight_axes)
        return _with_own_extras(rbm, cast(Archive, archive)) if is_ours else described(rbm, {})
    except InputError as error:
        message = error.message.marked
        raise InputError(message if str(archive.path) in message else f"{archive.path}: {message}") from None


def _opened(path: Path) -> Archive | MatFile | HDF5File:
    start = _start_of(path)
    if start == b"MATLAB 5":
        return MatFile(path)
    if start.startswith((b"MATLAB", b"\x89HDF")):
        return HDF5File(path, is_matlab=start.startswith(b"MATLAB"))
    return open_model_file(path, "rbm")


def _require_unused(**options: str | None) -> None:
    for name in (name for name, value in options.items() if value is not None):
        raise InputError(f"``{name}`` does not apply to this kind of file. Leave it out.")


def _with_own_extras(rbm: RBM, archive: Archive) -> SavedModel:
    extras = read_extras(archive)
    if archive.read("format_version") > 1:
        rbm = with_stored_kinds(rbm, _stored_schema(rbm, extras).units, archive.read)
    if "kept_log_z" in archive.names:
        rbm = rbm.replace(kept_log_z=json.loads(str(archive.read("kept_log_z"))))
    model = described(rbm, extras)
    return dataclasses.replace(model, ladder=_ladder(model.rbm, archive.read)) if "ladder_W" in archive.names else model


def _of_estimator(estimator: Any) -> SavedModel:
    names = ["components_", "intercept_visible_", "intercept_hidden_"]
    if not all(hasattr(estimator, name) for name in names):
        raise InputError(f"Expected a path or a fitted BernoulliRBM, but this {type(estimator).__name__} is neither.")
    columns = {"columns": estimator.feature_names_in_} if hasattr(estimator, "feature_names_in_") else {}
    return described(model_of_arrays(names, lambda name: np.asarray(getattr(estimator, name)), None, None), columns)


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


def read_extras(archive: Archive) -> dict[str, np.ndarray]:
    return {name: archive.read(name) for name in _EXTRAS if name in archive.names}


def extras_of(model: SavedModel) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "marginals": model.marginals, "schema": schema_of(model.rbm).as_json()}


def _ladder(rbm: RBM, read: Read) -> tuple[RBM, ...]:
    stacked = {name: read(f"ladder_{name}") for name in parameter_arrays(rbm)}
    if (shape := stacked["W"].shape)[1:] != rbm.W.shape or any(x.shape[:1] != shape[:1] for x in stacked.values()):
        raise InputError(f"Its ladder of shape {shape} does not fit W of shape {rbm.W.shape}.")
    rungs = ({name: array[rung] for name, array in stacked.items()} for rung in range(shape[0]))
    return tuple(checked_model(with_stored_parameters(rbm, rung.__getitem__)) for rung in rungs)


def described(rbm: RBM, extras: dict[str, np.ndarray]) -> SavedModel:
    marginals = marginals_for(rbm, extras["marginals"]) if "marginals" in extras else None
    return SavedModel(checked_model(rbm).with_schema(_stored_schema(rbm, extras)), marginals)


def _stored_schema(rbm: RBM, extras: dict[str, np.ndarray]) -> Schema:
    """Versions 1 and 2 held its parts as arrays of their own."""
    parts = {name: as_tuples(array.tolist()) for name, array in extras.items() if name != "marginals"}
    try:
        if "schema" in parts:
            return Schema.of_json(parts["schema"])
        schema, kind = schema_of(rbm), parts.get("visible_units", "binary")
        if kind == "categorical":
            values = as_tuples(json.loads(parts["visible_values"]))
            schema = Schema(
                Labels(kind, values, parts["visible_alphabet"], bool(parts["visible_alphabet"])), len(values)
            )
        elif kind == "gaussian":
            schema = schema.replace(coding=Numbers(kind, parts["visible_centre"], parts["visible_scale"]))
        elif parts.keys() & {"visible_units", "grey_range", "thresholds"}:
            thresholds = parts.get("thresholds")
            schema = schema.replace(coding=Bits(kind, thresholds and "threshold", thresholds, parts.get("grey_range")))
        return schema.replace(names=parts.get("columns"), image_shape=parts.get("image_shape"))
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise InputError(f"Its description of its columns is damaged ({error}).") from None
