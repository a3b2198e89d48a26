"""A model's parameters and its kinds of unit, as named arrays."""

import json
from collections.abc import Callable

import jax
import numpy as np

from rbmjax.errors import InputError
from rbmjax.model import RBM
from rbmjax.units.base import Units
from rbmjax.units.categorical import Categorical
from rbmjax.units.gaussian import Gaussian
from rbmjax.units.kinds import VISIBLE, hidden_layer, require_pair

Read = Callable[[str], np.ndarray]


def parameter_arrays(rbm: RBM) -> dict[str, np.ndarray]:
    """W, b and c, then the units' own, such as `hidden_kink`."""
    return {_name(path): np.asarray(leaf) for path, leaf in jax.tree.leaves_with_path(rbm)}


def with_stored_parameters(template: RBM, read: Read) -> RBM:
    """A model like `template`, with the arrays that `parameter_arrays` named."""

    def stored(path: tuple, like: jax.Array) -> np.ndarray:
        if (array := read(_name(path))).shape != like.shape:
            raise InputError(f"Its {_name(path)} has shape {array.shape}, and should have {like.shape}.")
        return array

    return jax.tree.map_with_path(stored, template)


def kind_arrays(rbm: RBM) -> dict[str, object]:
    units = rbm.visible_units
    arrays: dict[str, object] = {"visible_units": units.name, "hidden_units": rbm.hidden_units.name}
    if isinstance(units, Categorical):
        arrays |= {"visible_values": json.dumps(units.values, ensure_ascii=False), "visible_alphabet": units.alphabet}
    if isinstance(units, Gaussian):
        arrays |= {"visible_centre": units.centre, "visible_scale": units.scale}
    return arrays


def with_stored_kinds(rbm: RBM, read: Read) -> RBM:
    """`rbm` with the units that `kind_arrays` described, and their parameters."""
    visible, hidden = str(read("visible_units")), str(read("hidden_units"))
    require_pair(visible, hidden)
    rbm = rbm.replace(visible_units=_visible(visible, rbm.visible, read), hidden_units=hidden_layer(hidden, rbm.hidden))
    return with_stored_parameters(rbm, read)


def _visible(name: str, size: int, read: Read) -> Units:
    if name == "categorical":
        try:
            units = Categorical(
                tuple(map(tuple, json.loads(str(read("visible_values"))))), str(read("visible_alphabet"))
            )
            fits = len(units.codes) == size
        except (TypeError, ValueError):
            fits = False
        if not fits:
            raise InputError(f"Its visible_values are not lists of {size} values in all, one for each row of W.")
        return units
    if name == "gaussian":
        centre, scale = read("visible_centre"), read("visible_scale")
        if not (
            {centre.shape, scale.shape} <= {(size,), (1,)} and np.isfinite(centre + scale).all() and min(scale) > 0
        ):
            raise InputError(f"Its visible_centre and visible_scale must be {size} numbers each, the scales above 0.")
        return Gaussian.standard(size).replace(centre=tuple(centre.tolist()), scale=tuple(scale.tolist()))
    return VISIBLE[name]()


def _name(path: tuple) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="_").replace("_units", "")
