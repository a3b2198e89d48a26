"""Which cells `inpaint` hides."""

from pathlib import Path

import numpy as np

from experiments.settings.suggestions import nearest
from rbmjax.data.tables import numbers_in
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
    values, (rows, width) = numbers_in(path), shape
    if not any(np.isin(values, pair).all() for pair in ((0, 1), (0, 255), (-1, 1))):
        raise InputError(f"The mask {path} must hold 1 where a cell is to be hidden, and 0 elsewhere.")
    cells = values > 0
    if cells.shape in (image, (1, width)):
        return np.broadcast_to(cells.ravel(), shape)
    if cells.shape in (shape, (total, width)):
        return cells[:rows]
    allowed = f"{image[0]} × {image[1]}, " if image else ""
    raise InputError(
        f"The mask {path} has shape {cells.shape[0]} × {cells.shape[1]}, but this data needs {allowed}1 × {width}, "
        f"or a row of {width} for each of its {rows} rows."
    )
