"""The kinds of unit by name, and which may face which."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rbmjax._core.words import values_in, word_matrix
from rbmjax.errors import InputError
from rbmjax.units.base import Units
from rbmjax.units.binary import Binary
from rbmjax.units.categorical import Categorical
from rbmjax.units.double_relu import DoubleReLU
from rbmjax.units.gaussian import Gaussian, real_rows
from rbmjax.units.real import Real
from rbmjax.units.relu import ReLU
from rbmjax.units.spin import Spin

VISIBLE: dict[str, type[Units]] = {kind.name: kind for kind in (Binary, Spin, Categorical, Gaussian)}
HIDDEN: dict[str, type[Units]] = {kind.name: kind for kind in (Binary, Spin, Gaussian, ReLU, DoubleReLU)}
PAIRS = [(v, h) for v in VISIBLE for h in HIDDEN if VISIBLE[v].is_discrete or HIDDEN[h].is_discrete]


def require_kind(argument: str, name: object, kinds: dict[str, type[Units]]) -> None:
    if not isinstance(name, str) or name not in kinds:
        raise InputError(f"``{argument}`` must be one of {', '.join(kinds)}, not {name!r}.")


def require_pair(visible: str, hidden: str) -> None:
    require_kind("visible_units", visible, VISIBLE)
    require_kind("hidden_units", hidden, HIDDEN)
    if (visible, hidden) not in PAIRS:
        raise InputError(
            f"{visible} visible units cannot face {hidden} hidden ones: once the weights outgrow the precisions, such "
            "a model cannot be normalised. Use ``hidden_units='binary'`` or ``hidden_units='spin'``."
        )


def hidden_layer(name: str, size: int) -> Units:
    kind = HIDDEN[name]
    return kind.standard(size) if issubclass(kind, Real) else kind()


def visible_layer(name: str, splits: Sequence[ArrayLike], label: Callable[[int], str] = str) -> Units:
    """The layer for some data, with its training rows first. `label` names a column in a message.

    A categorical site has the values of all splits, so that every row has a probability.
    """
    require_kind("visible_units", name, VISIBLE)
    if name == "gaussian":
        return Gaussian.fitted(real_rows(splits[0]), label)
    if name != "categorical":
        return VISIBLE[name]()
    matrices = [word_matrix(split, splits_text=True) for split in splits]
    cells = np.concatenate([matrix for matrix in matrices if matrix.shape[1] == matrices[0].shape[1]])
    if np.ndim(splits[0]) == 1:
        return Categorical.of_alphabet("".join(np.unique(cells)), cells.shape[1])
    return Categorical(values_in(cells, label))
