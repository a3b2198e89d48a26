"""Which cells `inpaint` hides."""

import contextlib
import warnings
from pathlib import Path

import numpy as np

import rbmjax
from experiments.settings.suggestions import nearest
from rbmjax.errors import InputError

NAMED = ("half", "box", "random")


def hidden_cells(
    mask: str, total: int, shape: tuple[int, int], image: tuple[int, int] | None, fraction: float, seed: int
) -> np.ndarray:
    """True where hidden, for the first `shape[0]` of `total` rows."""
    if mask == "random":
        ranks = np.random.default_rng(seed).permuted(np.tile(np.arange(shape[1]), (shape[0], 1)), axis=1)
        return ranks < max(1, round(fraction * shape[1]))
    if mask not in NAMED:
        return _from_file(mask, total, shape, image)
    if image is None:
        raise InputError(f"mask={mask} needs images. Set data.image_shape=[height,width], or use mask=random.")
    hidden, (height, width) = np.zeros(image, bool), image
    if mask == "half":
        hidden[height // 2 :] = True
    else:
        hidden[height // 4 : height - height // 4, width // 4 : width - width // 4] = True
    return np.broadcast_to(hidden.ravel(), shape)


def _from_file(path: str, total: int, shape: tuple[int, int], image: tuple[int, int] | None) -> np.ndarray:
    if not Path(path).expanduser().exists():
        raise InputError(f"mask={path} is neither {', '.join(NAMED)} nor a file.{nearest(path, NAMED)}")
    cells, (rows, width) = _read(Path(path).expanduser()), shape
    if cells.shape in (image, (1, width)):
        return np.broadcast_to(cells.ravel(), shape)
    if cells.shape in (shape, (total, width)):
        return cells[:rows]
    allowed = f"{image[0]} × {image[1]}, " if image else ""
    raise InputError(
        f"The mask {path} has shape {cells.shape[0]} × {cells.shape[1]}, but this data needs {allowed}1 × {width}, "
        f"or a row of {width} for each of its {rows} rows."
    )


def _read(path: Path) -> np.ndarray:
    with contextlib.suppress(ValueError):  # A vector is no table, so the readers of data would refuse it.
        if (array := np.lib.format.open_memmap(path, "r")).ndim == 1:
            return rbmjax.data.from_array(array[None]) > 0
    with warnings.catch_warnings(action="ignore", category=rbmjax.DataWarning):  # One wide row is no turned table.
        return rbmjax.data.from_file(path, test_fraction=0, keep_labels=True).train > 0
