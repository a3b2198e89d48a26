"""The kinds of unit by name, and which may face which."""

from rbmjax.errors import InputError
from rbmjax.units.base import Units
from rbmjax.units.binary import Binary
from rbmjax.units.categorical import Categorical
from rbmjax.units.gaussian import Gaussian
from rbmjax.units.relu import DoubleReLU, ReLU
from rbmjax.units.spin import Spin

VISIBLE: dict[str, type[Units]] = {kind.name: kind for kind in (Binary, Spin, Categorical, Gaussian)}
HIDDEN: dict[str, type[Units]] = {kind.name: kind for kind in (Binary, Spin, Gaussian, ReLU, DoubleReLU)}
PAIRS = [(v, h) for v in VISIBLE for h in HIDDEN if VISIBLE[v].is_discrete or HIDDEN[h].is_discrete]


def hidden_kind(kind: type[Units]) -> type[Units]:
    """Decorates a subclass of `Units`. The `kind`'s name then works as `hidden_units`, and in stored models."""
    if not kind.name or any(kind.name in pair for pair in PAIRS):
        raise InputError(f"{kind.__name__} needs a name of its own, not {kind.name!r}. Set its attribute `name`.")
    HIDDEN[kind.name] = kind
    return kind


def require_kind(argument: str, name: object, kinds: dict) -> None:
    if not isinstance(name, str) or name not in kinds:
        raise InputError(f"``{argument}`` must be one of {', '.join(kinds)}, not {name!r}.")


def require_pair(visible: str, hidden: str) -> None:
    require_kind("visible_units", visible, VISIBLE)
    require_kind("hidden_units", hidden, HIDDEN)
    if not (VISIBLE[visible].is_discrete or HIDDEN[hidden].is_discrete):
        raise InputError(
            f"{visible} visible units cannot face {hidden} hidden ones: once the weights outgrow the precisions, such "
            "a model cannot be normalised. Use ``hidden_units='binary'`` or ``hidden_units='spin'``."
        )


def hidden_layer(name: str, size: int) -> Units:
    return HIDDEN[name].standard(size)
