"""A model's parameters and its kinds of unit, as named arrays."""

from collections.abc import Callable

import jax
import numpy as np

from rbmjax.errors import InputError
from rbmjax.model import RBM
from rbmjax.units.base import Units
from rbmjax.units.kinds import hidden_layer, require_pair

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


def with_stored_kinds(rbm: RBM, visible: Units, read: Read) -> RBM:
    """`rbm` with these `visible` units, the hidden ones that are named, and the parameters of both."""
    require_pair(visible.name, hidden := str(read("hidden_units")))
    return with_stored_parameters(
        rbm.replace(visible_units=visible, hidden_units=hidden_layer(hidden, rbm.hidden)), read
    )


def _name(path: tuple) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="_").replace("_units", "")
