"""The arrays of an HDF5 file, which a MATLAB 7.3 file is too."""

from pathlib import Path

import numpy as np

from rbmjax._core.extras import import_extra
from rbmjax.errors import InputError
from rbmjax.io.storage import MAX_CELLS, reporting_damage, require_within_limit


class HDF5File:
    """`names` are the paths of its arrays. Links to other files are not followed."""

    def __init__(self, path: Path, is_matlab: bool) -> None:
        self.path, self._is_matlab, self._h5py = path, is_matlab, import_extra("h5py", "hdf5", path)
        with reporting_damage(path, KeyError), self._h5py.File(path, "r") as file:
            # By link, since rbms gives each array two names, and a visit by object would find only one.
            links: dict[str, object] = {}
            file.visititems_links(links.__setitem__)
            own = [name for name, link in links.items() if isinstance(link, self._h5py.HardLink)]
            self.names = [name for name in own if isinstance(file[name], self._h5py.Dataset)]

    def read(self, name: str) -> np.ndarray:
        if name not in self.names:
            raise InputError(f"It has no array {name!r}.")
        with reporting_damage(self.path, KeyError, TypeError), self._h5py.File(self.path, "r") as file:
            stored = file[name]
            if stored.external or stored.is_virtual:
                raise InputError(f"Its array {name!r} lies in another file, which is not read.")
            require_within_limit(self.path, stored.shape, MAX_CELLS)
            array = np.asarray(stored.asstr()[()] if self._h5py.check_string_dtype(stored.dtype) else stored[()])
        return array.T if self._is_matlab else array
