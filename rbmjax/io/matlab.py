"""The variables of a MATLAB file up to version 7.2."""

import contextlib
import io
from pathlib import Path
from typing import Any

from rbmjax.errors import InputError
from rbmjax.io.storage import MAX_CELLS, reporting_damage, require_within_limit

_NOT_NUMBERS = ("cell", "struct", "object", "char", "opaque", "function")


class MatFile:
    """`names` are its numeric variables. Each one's size is checked before it is read."""

    def __init__(self, path: Path, contents: Path | io.BytesIO | None = None) -> None:
        import scipy.io

        self.path, self._variables = path, dict[str, tuple]()
        whole = contents if isinstance(contents, io.BytesIO) else io.BytesIO(path.read_bytes())
        with reporting_damage(path, scipy.io.matlab.MatReadError, TypeError, IndexError):
            # SciPy cannot list a file that holds an object, but it can take the file apart.
            has_parts = whole.getbuffer()[:6] == b"MATLAB"
            for _, part in scipy.io.matlab.varmats_from_mat(whole) if has_parts else [("all", whole)]:
                with contextlib.suppress(TypeError):
                    self._variables |= {name: (shape, kind, part) for name, shape, kind in scipy.io.whosmat(part)}
        self.names = [
            name for name, (_, kind, _) in self._variables.items() if kind not in _NOT_NUMBERS and name[:2] != "__"
        ]
        self.other_names = [name for name in self._variables if name not in self.names]

    def read(self, name: str, max_cells: int = MAX_CELLS) -> Any:
        import scipy.io

        shape, kind, part = self._variables[name]
        if kind in _NOT_NUMBERS:
            raise InputError(f"{self.path} ({name}) is a MATLAB {kind}. Save the numeric matrix itself.")
        require_within_limit(self.path, shape, max_cells)
        with reporting_damage(self.path, scipy.io.matlab.MatReadError, TypeError, IndexError):
            return scipy.io.loadmat(part, variable_names=[name])[name]
