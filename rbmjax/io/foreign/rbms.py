"""The HDF5 archives of the Python library rbms, which hold a model for each saved update."""

import re

from rbmjax.errors import InputError, warn_about_data
from rbmjax.io.foreign.named_arrays import model_of
from rbmjax.io.hdf5 import HDF5File
from rbmjax.model import RBM
from rbmjax.schema.labels import Labels
from rbmjax.units.spin import Spin

_KINDS = {"BBRBM": "binary", "PBRBM": "Potts", "IIRBM": "Ising"}
# Its alphabets by their size. RNA shares its codes with DNA.
_ALPHABETS = {21: "-ACDEFGHIKLMNPQRSTVWY", 5: "-ACGT"}


def saved_updates(file: HDF5File) -> list[str]:
    found = {match[1] for name in file.names if (match := re.fullmatch(r"(update_\d+)/(params/)?weight_matrix", name))}
    return sorted(found, key=lambda name: int(name.removeprefix("update_")))


def model_of_rbms(file: HDF5File, key: str | None, axes: str | None) -> RBM:
    kind = str(file.read("model_type")) if "model_type" in file.names else None
    if kind not in (None, *_KINDS):
        known = ", ".join(f"{name} ({words})" for name, words in _KINDS.items())
        raise InputError(
            f"Its model_type is {kind}, whose layers rbmjax cannot read. No setting helps. It reads {known}."
        )
    update = _chosen_update(file, key)
    group = f"{update}/params" if f"{update}/params/weight_matrix" in file.names else update
    weights, b, c = (file.read(f"{group}/{name}") for name in ("weight_matrix", "vbias", "hbias"))
    # Other programs save updates under the same names, with other axes and alphabets.
    is_marked = kind is not None or group != update
    usual = "visible_hidden" if weights.ndim != 3 else "sites_values_hidden" if is_marked else None
    rbm = model_of("weight_matrix", weights, b, c, axes or usual)
    if is_marked and weights.ndim == 3 and axes in (None, usual) and (alphabet := _ALPHABETS.get(weights.shape[1])):
        return rbm.replace(visible_units=Labels.of_alphabet(alphabet, len(weights)).layer(len(weights)))
    return rbm.replace(visible_units=Spin(), hidden_units=Spin()) if kind == "IIRBM" else rbm


def _chosen_update(file: HDF5File, key: str | None) -> str:
    updates = saved_updates(file)
    listed = ", ".join(updates if len(updates) <= 8 else [*updates[:3], "...", *updates[-3:]])
    if key is None:
        if len(updates) > 1:
            warn_about_data(
                f"{file.path} holds {len(updates)} models ({listed}). This is the last; ``model_key`` names another."
            )
        return updates[-1]
    if (name := f"update_{key.removeprefix('update_')}") not in updates:
        raise InputError(f"It has no {name}. ``model_key`` may be: {listed}.")
    return name
