"""Published data sets: fetched once and checked, or read from a path."""

import dataclasses
import hashlib
import tomllib
import zipfile
from importlib import resources
from pathlib import Path

import numpy as np

from rbmjax.data.dataset import Dataset
from rbmjax.data.downloads import cache_folder, fetch
from rbmjax.data.files import from_file
from rbmjax.errors import InputError

_SOURCES = tomllib.loads((resources.files(__package__) / "published.toml").read_text())
_GENOME_TABLE = "805_SNP_1000G_real.hapt"
_TEST_FRACTION, _LATTICE_TEST_ROWS = 0.1, 10_000


def genomes(path: str | Path | None = None, url: str | None = None, split: str = "auto") -> Dataset:
    """5,008 haplotypes of the 1000 Genomes Project at 805 SNPs (Yelmen et al. 2021). A fixed tenth is the test set.

    `path` is the file or its folder. Without it, the file is fetched once into the user's cache, from `url` if given.
    `split` is as in `from_file`.
    """
    (file,) = _files("genomes", path, url)
    with zipfile.ZipFile(file) as archive, archive.open(_GENOME_TABLE) as table:
        rows = np.loadtxt(table, np.uint8, usecols=range(2, 807))
    return Dataset(rows, rows, "1000 Genomes, 805 SNPs", split=split).with_test(_TEST_FRACTION)


def silhouettes(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """Caltech 101 silhouettes in their published splits (Marlin et al. 2010). `path` and `url` are as for `genomes`."""
    (file,) = _files("silhouettes", path, url)
    rows = from_file(file, key="train_data", valid_key="val_data", test_key="test_data", image_shape=(28, 28))
    return dataclasses.replace(rows, description="Caltech 101 silhouettes")


def spikes(path: str | Path | None = None, url: str | None = None, split: str = "auto") -> Dataset:
    """50 neurons in 40,000 time bins (Maoz and Schneidman), split like `genomes`, with the same arguments.

    `path` is the published file or its folder, and `url` another place to download it from.
    """
    (file,) = _files("spikes", path, url)
    return dataclasses.replace(from_file(file, row_axis=1, split=split), description="Spikes of 50 neurons")


def mushrooms(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """The UCI mushrooms in the splits of Larochelle and Murray (2011). `path` and `url` are as for `genomes`."""
    return _benchmark("mushrooms", path, url, "UCI mushrooms")


def nltcs(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """The long-term care survey in the splits of Lowd and Davis (2010). `path` and `url` are as for `genomes`."""
    return _benchmark("nltcs", path, url, "NLTCS")


def plants(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """Where plants grow, in the splits of Lowd and Davis (2010). `path` and `url` are as for `genomes`."""
    return _benchmark("plants", path, url, "Plants")


def audio(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """Whom listeners play, in the splits of Lowd and Davis (2010). `path` and `url` are as for `genomes`."""
    return _benchmark("audio", path, url, "Audio")


def netflix(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """Which films viewers liked, in the splits of Lowd and Davis (2010). `path` and `url` are as for `genomes`."""
    return _benchmark("netflix", path, url, "Netflix")


def accidents(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """Traffic accidents in the splits of Van Haaren and Davis (2012). `path` and `url` are as for `genomes`."""
    return _benchmark("accidents", path, url, "Accidents")


def dna(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """Splice junctions in the splits of Van Haaren and Davis (2012). `path` and `url` are as for `genomes`."""
    return _benchmark("dna", path, url, "DNA")


def nips(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """The words of papers, split by Larochelle and Murray (2011). `path` and `url` are as for `genomes`."""
    return _benchmark("nips", path, url, "NIPS")


def kunitz(
    path: str | Path | None = None, url: str | None = None, row_weights: str | None = None, split: str = "auto"
) -> Dataset:
    """11,819 aligned Kunitz domains of 53 sites (Tubiana, Cocco and Monasson 2019). A tenth is the test set.

    `path` and `url` are as for `genomes`, and `row_weights` and `split` as in `from_file`.
    """
    (file,) = _files("kunitz", path, url)
    data = from_file(file, row_weights=row_weights, split=split)
    return dataclasses.replace(data, description="; ".join(["Kunitz domains", *data.description.split("; ")[1:]]))


def lattice_proteins(
    path: str | Path | None = None, url: str | None = None, row_weights: str | None = None, split: str = "auto"
) -> Dataset:
    """46,265 sequences that fold on a 3 × 3 × 3 lattice (the same authors). The last 10,000 are the test set.

    `path`, `url`, `row_weights` and `split` are as for `kunitz`.
    """
    (file,) = _files("lattice_proteins", path, url)
    whole = from_file(file, test_fraction=0, row_weights=row_weights, split=split)
    kept, held = np.split(np.arange(len(whole.train)), [-_LATTICE_TEST_ROWS])
    return dataclasses.replace(whole.moved("test", kept, held), description="Lattice proteins")


def _benchmark(name: str, path: str | Path | None, url: str | None, description: str) -> Dataset:
    train, valid, test = _files(name, path, url)
    return dataclasses.replace(from_file(train, valid_path=valid, test_path=test), description=description)


def _files(data_set: str, path: str | Path | None, url: str | None) -> list[Path]:
    origin, checksums = (url or _SOURCES[data_set]["url"]).rstrip("/"), _SOURCES[data_set]["files"]
    given = cache_folder(data_set) if path is None else Path(path).expanduser()
    is_folder = path is None or given.is_dir()
    files = [(given if is_folder else given.parent) / name for name in checksums]
    if not is_folder and given not in files:
        files[0] = given
    for file, (name, checksum) in zip(files, checksums.items(), strict=True):

        def is_intact(file: Path, checksum: str = checksum) -> bool:
            return file.is_file() and hashlib.sha256(file.read_bytes()).hexdigest() == checksum

        if is_intact(file):
            continue
        if path is None:
            fetch(f"{origin}/{name}", file, is_intact, "Put it")
        elif file.is_file():
            raise InputError(f"{file} fails the checksum of {name}. Replace it, or read it as a file of your own.")
        else:
            raise InputError(f"There is no {file}. Get {origin}/{name}, or leave ``path`` out to have it fetched.")
    return files
