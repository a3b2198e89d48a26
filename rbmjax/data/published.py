"""Published data sets: fetched once and checked, or read from a path."""

import dataclasses
import zipfile
from pathlib import Path

import numpy as np

from rbmjax.data.dataset import Dataset, split_row_numbers
from rbmjax.data.downloads import cache_folder
from rbmjax.data.files import from_file
from rbmjax.errors import InputError

_HOST = "https://raw.githubusercontent.com"
_DENSITY = f"{_HOST}/UCLA-StarAI/Density-Estimation-Datasets/37d53c1a8ba488d0a39e8c64bd3387577080b143/datasets"
_GENOME_TABLE = "805_SNP_1000G_real.hapt"
_TIMEOUT_SECONDS = 20


@dataclasses.dataclass(frozen=True)
class _Source:
    """`checksums` holds the SHA-256 of each file under `url`, the training rows' first."""

    name: str
    url: str
    checksums: dict[str, str]


_GENOMES = _Source(
    "genomes",
    f"{_HOST}/dianamJLAB/DS6050/a44530ca526966315f03a9a8bf2083f9e72126a4/artificial_genomes/1000G_real_genomes",
    {"805_SNP_1000G_real.hapt.zip": "f580db0d9a3694ffb5cb0ae1db4c835ee3f3dd5eb49c71a6901b0984e01a6759"},
)
_SILHOUETTES = _Source(
    "silhouettes",
    f"{_HOST}/Boltzxuann/RP-iRBM/ed15a4b3fa1e3ff8d6ff682402dc45ba3e889560",
    {"caltech101_silhouettes_28_split1.mat": "eb6735e8d84b1850fabc5590124aab1755e90c9fd28123585324398405e1e42a"},
)
_SPIKES = _Source(
    "spikes",
    f"{_HOST}/orimaoz/maxent_toolbox/82b4528675fed43beb1d90a1c06b43189afe023e",
    {"example50.mat": "ea6943833e6fb6a0f2194bf712eefffbea842dd82de7097bc9be46dc965fa664"},
)
_MUSHROOMS = _Source(
    "mushrooms",
    f"{_DENSITY}/mushrooms",
    {
        "mushrooms.train.data": "465c712c066bbbee3ccceded24bbe42b4c379df67b524e28cce9bf3a8b83f27b",
        "mushrooms.valid.data": "5a067e6854df71623415e6adc8e913cbff766637a324788882ba800907aa5385",
        "mushrooms.test.data": "313c5f04b5d0a18bee2f2ffa264be265d09f5362aad6f714637acd9552f81aa0",
    },
)
_NLTCS = _Source(
    "nltcs",
    f"{_DENSITY}/nltcs",
    {
        "nltcs.train.data": "e547a7aedad1dd2f7177030881ab1b92c7e24ae5464c71a0f1f89daecaf52b30",
        "nltcs.valid.data": "93bbbf5c6febdc9bc6e5b5bfab636f4dc0685ab2896d24b23dd267794c3bfcf6",
        "nltcs.test.data": "f9ffa6b74b27dc03bee3203d157ee31079e80b13be40d0c0093d635c25aed523",
    },
)
_PROTEINS = f"{_HOST}/jertubiana/PGM/f68dfe39486686c8e4e3595237d27c082d673849/data"
_KUNITZ = _Source(
    "kunitz",
    f"{_PROTEINS}/Kunitz",
    {"Kunitz_domain_MSA.fasta": "5035465dd607e71694141630e2369205fa22cb4e4f2a387ee191eab0533cfc26"},
)
_LATTICE = _Source(
    "lattice_proteins",
    f"{_PROTEINS}/Lattice_Proteins",
    {"Lattice_Proteins_MSA.fasta": "f31662132e1893fc82d0e872074aa4790fa914caa1c77d18c23f196795193655"},
)
_LATTICE_TEST_ROWS = 10_000


def genomes(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """5,008 haplotypes of the 1000 Genomes Project at 805 SNPs (Yelmen et al. 2021). A fixed tenth is the test set.

    `path` is the file or its folder. Without it, the file is fetched once into the user's cache, from `url` if given.
    """
    (file,) = _files(_GENOMES, path, url)
    with zipfile.ZipFile(file) as archive, archive.open(_GENOME_TABLE) as table:
        rows = np.loadtxt(table, np.uint8, usecols=range(2, 807))
    train, test = (rows[numbers] for numbers in split_row_numbers(len(rows), 0.1, 0, "test_fraction"))
    return Dataset(train, test, description="1000 Genomes, 805 SNPs")


def silhouettes(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """Caltech 101 silhouettes in their published splits (Marlin et al. 2010). `path` and `url` are as for `genomes`."""
    (file,) = _files(_SILHOUETTES, path, url)
    rows = from_file(file, key="train_data", valid_key="val_data", test_key="test_data", image_shape=(28, 28))
    return dataclasses.replace(rows, description="Caltech 101 silhouettes")


def spikes(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """50 neurons in 40,000 time bins (Maoz and Schneidman), split like `genomes`, with its `path` and `url`."""
    (file,) = _files(_SPIKES, path, url)
    return dataclasses.replace(from_file(file, row_axis=1), description="Spikes of 50 neurons")


def mushrooms(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """The UCI mushrooms in the splits of Larochelle and Murray (2011). `path` and `url` are as for `genomes`."""
    return _three_splits(_files(_MUSHROOMS, path, url), "UCI mushrooms")


def nltcs(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """The long-term care survey in the splits of Lowd and Davis (2010). `path` and `url` are as for `genomes`."""
    return _three_splits(_files(_NLTCS, path, url), "NLTCS")


def kunitz(path: str | Path | None = None, url: str | None = None, row_weights: str | None = None) -> Dataset:
    """11,819 aligned Kunitz domains of 53 sites (Tubiana, Cocco and Monasson 2019), split like `genomes`.

    `path` and `url` are as there, and `row_weights` as in `from_file`.
    """
    (file,) = _files(_KUNITZ, path, url)
    data = from_file(file, row_weights=row_weights)
    return dataclasses.replace(data, description="; ".join(["Kunitz domains", *data.description.split("; ")[2:]]))


def lattice_proteins(path: str | Path | None = None, url: str | None = None, row_weights: str | None = None) -> Dataset:
    """46,265 sequences that fold on a 3 × 3 × 3 lattice (the same authors). The last 10,000 are the test set.

    `path`, `url` and `row_weights` are as for `kunitz`.
    """
    (file,) = _files(_LATTICE, path, url)
    whole, edge = from_file(file, test_fraction=0, row_weights=row_weights), [-_LATTICE_TEST_ROWS]
    train, test = np.split(whole.train, edge)
    weights = [None, None] if whole.train_weights is None else np.split(whole.train_weights, edge)
    return Dataset(
        train, test, "Lattice proteins", units=whole.units, train_weights=weights[0], test_weights=weights[1]
    )


def in_file_order(loader: str, data: Dataset) -> np.ndarray | None:
    """Every row of a set that the function named `loader` split from one table, with no validation rows held out."""
    if loader not in ("genomes", "spikes", "kunitz", "lattice_proteins"):
        return None
    rows = np.concatenate([data.train, data.test])
    if loader == "lattice_proteins":
        return rows
    return rows[np.argsort(np.concatenate(split_row_numbers(len(rows), 0.1, 0, "test_fraction")))]


def _three_splits(files: list[Path], description: str) -> Dataset:
    train, valid, test = files
    return dataclasses.replace(from_file(train, valid_path=valid, test_path=test), description=description)


def _files(source: _Source, path: str | Path | None, url: str | None) -> list[Path]:
    import pooch

    if path is None:
        return [_fetched(source, name, (url or source.url).rstrip("/")) for name in source.checksums]
    given = Path(path).expanduser()
    files = [(given if given.is_dir() else given.parent) / name for name in source.checksums]
    if not given.is_dir() and given not in files:
        files[0] = given
    for file, (name, checksum) in zip(files, source.checksums.items(), strict=True):
        if not file.is_file():
            raise InputError(f"There is no {file}. Get {source.url}/{name}, or leave ``path`` out to have it fetched.")
        if pooch.file_hash(str(file)) != checksum:
            raise InputError(f"{file} fails the checksum of {name}. Replace it, or read it as a file of your own.")
    return files


def _fetched(source: _Source, name: str, url: str) -> Path:
    import pooch
    import requests

    folder, downloader = cache_folder(source.name), pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    try:
        return Path(pooch.retrieve(f"{url}/{name}", source.checksums[name], name, folder, downloader=downloader))
    except requests.RequestException as error:
        raise InputError(
            f"Cannot download {url}/{name} ({type(error).__name__}). Put it in {folder}, or name it with ``path``."
        ) from error
    except ValueError as error:
        raise InputError(f"{url}/{name} fails its checksum, and was not kept. Name a mirror with ``url``.") from error
