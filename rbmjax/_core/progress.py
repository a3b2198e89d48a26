"""Progress bars, for a terminal or a notebook alone."""

import os
from collections.abc import Iterable

from tqdm.auto import tqdm


def progress_bar(label: str, wanted: bool, steps: Iterable | None = None, **options: object) -> tqdm:
    # tqdm reads its own variable only when `disable` is left out. None turns the bar off in a pipe.
    is_off = not wanted or os.environ.get("TQDM_DISABLE", "0") not in ("", "0")
    return tqdm(steps, label, disable=is_off or None, **{"leave": False} | options)
