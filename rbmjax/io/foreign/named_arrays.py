"""A model as three arrays, under the names that people usually give them."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from rbmjax.errors import InputError
from rbmjax.model import RBM
from rbmjax.units.categorical import Categorical

_POTTS_AXES = ("sites", "values", "hidden")
AXES = ("visible_hidden", "hidden_visible", *map("_".join, itertools.permutations(_POTTS_AXES)))


@dataclasses.dataclass(frozen=True)
class _Naming:
    """The names that a weight matrix's biases may have, and its axes if its name settles them."""

    visible: Sequence[str]
    hidden: Sequence[str]
    axes: str | None = None


_VISIBLE = ("vbias", "vb", "v_bias", "visible_bias", "visible_biases", "visbiases", "bv", "b_v")
_HIDDEN = ("hbias", "hb", "h_bias", "hidden_bias", "hidden_biases", "hidbiases", "bh", "b_h")
_OUR_OWN = _Naming(["b"], ["c"], AXES[0])
_NAMINGS = {
    "vishid": _Naming(["visbiases"], ["hidbiases", "hidrecbiases"], AXES[0]),
    "hidpen": _Naming(["hidgenbiases"], ["penrecbiases"], AXES[0]),
    "components_": _Naming(["intercept_visible_"], ["intercept_hidden_"], AXES[1]),
    "components": _Naming(["intercept_visible"], ["intercept_hidden"], AXES[1]),
    "weight_matrix": _Naming(["vbias"], ["hbias"], AXES[0]),
} | dict.fromkeys(("W", "w", "weight", "weights"), _Naming(_VISIBLE, _HIDDEN))
_NEEDS = (
    "A model holds W (visible, hidden), b and c; vishid, visbiases and hidbiases; scikit-learn's attributes; or a "
    "weight matrix with vbias and hbias."
)


def model_of_arrays(names: Sequence[str], read: Callable[[str], np.ndarray], key: str | None, axes: str | None) -> RBM:
    found = {name: naming for name, naming in _NAMINGS.items() if name in names and _biases(naming, names)}
    if {"W", "b", "c"} <= set(names):  # Whatever else such a file holds, this is its model.
        found = {"W": _OUR_OWN} if key is None else found | {"W": _OUR_OWN}
    if not found:
        lacking = [name for name in "Wbc" if name not in names]
        listed = ", ".join(names[:20]) + ", ..." * (len(names) > 20)
        raise InputError(f"It has no array {lacking[0]!r}. It holds: {listed or 'nothing'}. {_NEEDS}")
    if key not in found and (key is not None or len(found) > 1):
        raise InputError(
            f"It holds the weights of {len(found)} model(s): {', '.join(found)}. Name one with ``model_key``."
        )
    key = key or next(iter(found))
    b, c = map(read, _biases(found[key], names))
    return model_of(key, read(key), b, c, axes or found[key].axes)


def model_of(name: str, weights: np.ndarray, b: np.ndarray, c: np.ndarray, axes: str | None) -> RBM:
    """Weights with three axes are a Potts model's."""
    b, c = _as_vector(b), _as_vector(c)
    if weights.ndim == 3:
        return _potts_model(name, weights, b, c, axes)
    if axes in AXES[2:]:
        raise InputError(f"Its weights {name} have no sites, but the shape {weights.shape}. Leave ``weight_axes`` out.")
    is_turned = (axes or _axes_by_size(name, weights, b)) == AXES[1]
    if weights.shape == (c.size, b.size) != (b.size, c.size) and not is_turned:
        raise InputError(
            f"{name} looks transposed, or the biases swapped: it is {weights.shape}, with {b.size} visible and "
            f"{c.size} hidden biases. If its rows are hidden units, set ``weight_axes='hidden_visible'``."
        )
    return RBM(weights.T if is_turned else weights, b, c)  # type: ignore[arg-type]


def _potts_model(name: str, weights: np.ndarray, b: np.ndarray, c: np.ndarray, axes: str | None) -> RBM:
    """Sites and values can change places without any shape going wrong, so their order is never guessed."""

    def sizes(order: str) -> dict[str, int]:
        return dict(zip(order.split("_"), weights.shape, strict=True))

    def fits(order: str) -> bool:
        visible = tuple(size for axis, size in sizes(order).items() if axis != "hidden")
        return c.shape == (sizes(order)["hidden"],) and b.shape in (visible, (visible[0] * visible[1],))

    fitting = list(filter(fits, AXES[2:]))
    if axes is None or axes not in fitting:
        choice = "``weight_axes='{}'`` for {sites} sites of {values} values"
        choices = " or ".join(choice.format(order, **sizes(order)) for order in fitting)
        remedy = f"Set {choices}." if choices else f"No order fits its biases, {b.shape} and {c.shape}."
        raise InputError(f"The order of the axes of its weights {name}, {weights.shape}, is not known. {remedy}")
    order = axes.split("_")
    sites, values, hidden = (weights := weights.transpose([order.index(axis) for axis in _POTTS_AXES])).shape
    b = b.reshape(values, sites).T if order.index("values") < order.index("sites") else b
    units = Categorical((tuple(range(values)),) * sites)
    return RBM(weights.reshape(-1, hidden), b.ravel(), c, visible_units=units)  # type: ignore[arg-type]


def _biases(naming: _Naming, names: Sequence[str]) -> list[str]:
    both = [[name for name in options if name in names][:1] for options in (naming.visible, naming.hidden)]
    return [*both[0], *both[1]] if all(both) else []


def _axes_by_size(name: str, weights: np.ndarray, b: np.ndarray) -> str:
    if weights.shape == (b.size, b.size):
        raise InputError(
            f"Its weights {name} are square, {b.size} × {b.size}, so their rows could be either layer. Set "
            "``weight_axes='visible_hidden'`` or ``weight_axes='hidden_visible'``."
        )
    return AXES[weights.shape[:1] != (b.size,)]


def _as_vector(bias: np.ndarray) -> np.ndarray:
    """MATLAB has no vectors, so its biases arrive as one row or one column."""
    return bias.ravel() if bias.ndim == 2 and 1 in bias.shape else bias
