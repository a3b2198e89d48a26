"""The HDF5 files of RestrictedBoltzmannMachines.jl. Their axes arrive reversed, with a layer's parameters last."""

import jax.numpy as jnp
import numpy as np

from rbmjax.errors import InputError, warn_about_data
from rbmjax.io.hdf5 import HDF5File
from rbmjax.model import RBM
from rbmjax.units.base import Units
from rbmjax.units.binary import Binary
from rbmjax.units.categorical import Categorical
from rbmjax.units.gaussian import Gaussian
from rbmjax.units.relu import DoubleReLU, ReLU
from rbmjax.units.spin import Spin

_MODELS = ("RBM", "CenteredRBM", "StandardizedRBM")
# How many parameters a unit of each type has.
_SHARED = {"Binary": 1, "Spin": 1, "Gaussian": 2}
_VISIBLE = _SHARED | {"Potts": 1, "PottsGumbel": 1}
_HIDDEN = _SHARED | {"ReLU": 2, "dReLU": 4, "pReLU": 4, "xReLU": 4, "nsReLU": 3}


def is_julia(file: HDF5File) -> bool:
    return {"weights", "visible_par", "hidden_par"} <= set(file.names)


def model_of_julia(file: HDF5File, hidden_type: str | None) -> RBM:
    visible, hidden = (file.read(f"{layer}_par").astype(np.float64) for layer in ("visible", "hidden"))
    visible_units, b = _layer("visible", str(file.read("visible_type")), visible, _VISIBLE)
    hidden_units, c = _layer("hidden", hidden_type or _hidden_type(file, hidden), hidden, _HIDDEN)
    weights = file.read("weights").astype(np.float64)
    if weights.shape != hidden.shape[:-1] + visible.shape[:-1]:
        raise InputError(f"Its weights {weights.shape} do not fit its layers {visible.shape} and {hidden.shape}.")
    if "rbm_type" in file.names and (kind := str(file.read("rbm_type"))) not in _MODELS:
        raise InputError(f"Its rbm_type is {kind}, which rbmjax cannot read. Save it as a plain RBM.")

    def optional(name: str, size: int, default: float) -> np.ndarray:
        return file.read(name).reshape(size) if name in file.names else np.full(size, default)

    # A standardised model's weights meet (x - offset) / scale.
    W = weights.reshape(len(c), len(b)).T / np.outer(optional("scale_v", len(b), 1), optional("scale_h", len(c), 1))
    b, c = b - W @ optional("offset_h", len(c), 0), c - optional("offset_v", len(b), 0) @ W
    return RBM(W, b, c, visible_units=visible_units, hidden_units=hidden_units)  # type: ignore[arg-type]


def _hidden_type(file: HDF5File, parameters: np.ndarray) -> str:
    """The writer that stored no rbm_type put the visible layer's type under both names."""
    stated, count = str(file.read("hidden_type")), parameters.shape[-1]
    if stated != str(file.read("visible_type")) or ("rbm_type" in file.names and _HIDDEN.get(stated) == count):
        return stated
    fitting = [name for name, own in _HIDDEN.items() if own == count]
    doubt = f"calls both layers {stated}, as one old writer did whatever the hidden layer was"
    if count != 1 or parameters.ndim > 2:
        raise InputError(f"It {doubt}. Name that with ``hidden_type``: {' or '.join(fitting) or 'none fits'}.")
    assumed = stated if stated in fitting else "Binary"
    warn_about_data(f"{file.path} {doubt}. That is read as {assumed}; ``hidden_type`` names another.")
    return assumed


def _layer(layer: str, name: str, parameters: np.ndarray, types: dict[str, int]) -> tuple[Units, np.ndarray]:
    """The units, and their biases."""
    name = next((known for known in types if known.lower() == name.lower()), name)
    if parameters.ndim < 2 or types.get(name) != parameters.shape[-1]:
        remedy = "If it is one of these, set ``hidden_type``." if layer == "hidden" else "No setting helps."
        raise InputError(
            f"Its {layer} layer is {name}, with parameters of shape {parameters.shape}. rbmjax reads {layer} layers of "
            f"{', '.join(types)}. {remedy}"
        )
    first, *rest = parameters.reshape(-1, parameters.shape[-1]).T
    if name.startswith("Potts"):
        values = parameters.shape[-2]
        return Categorical((tuple(range(values)),) * (len(first) // values)), first
    if name in ("Binary", "Spin"):
        return Binary() if name == "Binary" else Spin(), first
    if name in ("Gaussian", "ReLU"):
        return (Gaussian if name == "Gaussian" else ReLU)(_logarithm(rest[0])), first
    if name == "dReLU":
        field_above, (field_below, precision_above, precision_below) = first, rest
    else:
        precision, gap, skew = (1, *rest) if name == "nsReLU" else rest
        skew = skew if name == "pReLU" else skew / (1 + np.abs(skew))
        field_above, field_below = first + gap / (1 + skew), first - gap / (1 - skew)
        precision_above, precision_below = precision / (1 + skew), precision / (1 - skew)
    kink = jnp.asarray((field_below - field_above) / 2)
    return DoubleReLU(_logarithm(precision_above), _logarithm(precision_below), kink), (field_above + field_below) / 2


def _logarithm(precision: np.ndarray) -> jnp.ndarray:
    """That library takes a precision's absolute value."""
    return jnp.log(np.abs(precision))
