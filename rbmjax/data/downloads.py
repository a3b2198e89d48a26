"""Grey image sets that are too large to ship: downloaded once, checked, and cached."""

import dataclasses
import functools
import gzip
import hashlib
import os
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import platformdirs

from rbmjax.data.dataset import Dataset
from rbmjax.errors import InputError
from rbmjax.schema.bits import Bits
from rbmjax.schema.columns import Columns

_FILES = ("train-images-idx3-ubyte", "train-labels-idx1-ubyte", "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte")
_LARGEST_FILE = 16 + 60_000 * 784
_TIMEOUT_SECONDS = 20


@dataclasses.dataclass(frozen=True)
class _Source:
    """Checksums are SHA-256 of the unpacked files, so that any mirror's compression will do."""

    name: str
    url: str
    checksums: tuple[str, ...]


_MNIST = _Source(
    "mnist",
    "https://ossci-datasets.s3.amazonaws.com/mnist",
    (
        "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
        "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
        "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
        "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
    ),
)
_FASHION = _Source(
    "fashion_mnist",
    "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
    (
        "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
        "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
        "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
        "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
    ),
)


def mnist_stochastic(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """MNIST with each pixel drawn once, on with probability grey / 255.

    The draw is fixed and our own. It is not the one of Salakhutdinov and Murray (2008), so figures differ a little.
    `path` is a folder with the four IDX files; without it they are fetched from `url` into the user's cache.
    """
    return _load(_MNIST, path, url, "stochastic", "MNIST, rbmjax's own fixed stochastic binarization")


def fashion_mnist(path: str | Path | None = None, url: str | None = None, binarize: str = "threshold") -> Dataset:
    """Fashion-MNIST (Xiao, Rasul and Vollgraf 2017; MIT licence), with `path` and `url` as for `mnist_stochastic`.

    `binarize` is "threshold", for pixel > 127, or "stochastic", for one fixed draw.
    """
    if binarize not in ("threshold", "stochastic"):
        raise InputError(f"``binarize`` must be threshold or stochastic, not {binarize!r}.")
    how = " at pixel > 127" if binarize == "threshold" else ", rbmjax's own fixed stochastic binarization"
    return _load(_FASHION, path, url, binarize, f"Fashion-MNIST{how}")


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("RBMJAX_DATA") or platformdirs.user_cache_path("rbmjax") / "data") / name


def _load(source: _Source, path: str | Path | None, url: str | None, binarize: str, description: str) -> Dataset:
    folder = cache_folder(source.name) if path is None else Path(path).expanduser()
    contents = []
    for name, checksum in zip(_FILES, source.checksums, strict=True):
        file = next((file for file in (folder / f"{name}.gz", folder / name) if file.is_file()), None)
        if file is None and path is not None:
            raise InputError(f"{folder} has no {name}.gz. {_what_to_fetch(source.url)} in that folder.")
        if file is None:
            file, origin = folder / f"{name}.gz", (url or source.url).rstrip("/")
            fetch(
                f"{origin}/{file.name}", file, functools.partial(_verified, checksum=checksum), _what_to_fetch(origin)
            )
        if (content := _verified(file, checksum)) is None:
            raise InputError(
                f"{file} fails its checksum: it is corrupt, or is not from {source.name}. Delete or replace it."
            )
        contents.append(np.frombuffer(content, np.uint8))
    rule = Bits(binarize=binarize, threshold=127.0, grey_range=(0, 255))
    train, test = (rule.rows(Columns(x[16:].reshape(-1, 784)), seed) for seed, x in enumerate(contents[::2]))
    return Dataset(
        train, test, description, image_shape=(28, 28), train_labels=contents[1][8:], test_labels=contents[3][8:]
    )


def _verified(file: Path, checksum: str) -> bytes | None:
    with file.open("rb") as raw:
        is_packed = raw.peek(2).startswith(b"\x1f\x8b")
        try:
            content = (gzip.GzipFile(fileobj=raw) if is_packed else raw).read(_LARGEST_FILE + 1)
        except (OSError, EOFError, zlib.error):
            return None
    return content if hashlib.sha256(content).hexdigest() == checksum else None


def fetch(url: str, target: Path, is_intact: Callable[[Path], object], by_hand: str) -> None:
    """Download to `target`, or not at all. `by_hand` begins the advice for those who are offline."""
    import pooch
    import requests

    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        partial = Path(scratch, target.name)
        try:
            pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT_SECONDS)(url, str(partial), None)
        except requests.RequestException as error:
            raise InputError(
                f"Cannot download {url} ({type(error).__name__}). {by_hand} in {target.parent}, or in a folder that "
                "you name with ``path``."
            ) from error
        if not is_intact(partial):
            raise InputError(f"{url} fails its checksum, and was not kept. Try again, or name a mirror with ``url``.")
        partial.replace(target)


def _what_to_fetch(url: str) -> str:
    return f"Put {', '.join(f'{name}.gz' for name in _FILES)} from {url}"
