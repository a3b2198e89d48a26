"""What the user probably meant."""

import difflib
from collections.abc import Iterable


def nearest(typed: str, valid: Iterable[str]) -> str:
    """ " Did you mean X?" for the closest valid name, or nothing if none is close."""
    names = list(valid)
    same_ending = [name for name in names if name.rsplit(".", 1)[-1] == typed.lower().rsplit(".", 1)[-1]]
    matches = same_ending or difflib.get_close_matches(typed.lower(), names, n=1, cutoff=0.5)
    return f" Did you mean {matches[0]}?" if matches else ""
