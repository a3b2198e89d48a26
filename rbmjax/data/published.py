"""Published data sets: fetched once and checked, or read from a path."""

import dataclasses
import zipfile
from pathlib import Path

import numpy as np

from rbmjax.data.dataset import SPLITS, Dataset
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
# The SHA-256 of the training, validation and test files of each density benchmark.
_BENCHMARKS = {
    "mushrooms": (
        "465c712c066bbbee3ccceded24bbe42b4c379df67b524e28cce9bf3a8b83f27b",
        "5a067e6854df71623415e6adc8e913cbff766637a324788882ba800907aa5385",
        "313c5f04b5d0a18bee2f2ffa264be265d09f5362aad6f714637acd9552f81aa0",
    ),
    "nltcs": (
        "e547a7aedad1dd2f7177030881ab1b92c7e24ae5464c71a0f1f89daecaf52b30",
        "93bbbf5c6febdc9bc6e5b5bfab636f4dc0685ab2896d24b23dd267794c3bfcf6",
        "f9ffa6b74b27dc03bee3203d157ee31079e80b13be40d0c0093d635c25aed523",
    ),
    "plants": (
        "1fb1219ff94068d12a563f9e81f8889a1885f41e867884cff608669300c6848f",
        "47834ed318b2d74f48e4b083226ef47fd446d41986012ceae19d230574821b34",
        "95f53c033cd1d86467aec2610dc5bfe014534206c2da4919f73bcab246ab8755",
    ),
    "baudio": (
        "b1ec73f4aa9d4ce48b465ded865cc3d22b3f68cf6258f9e15fbef8902138add1",
        "7164d8a4943f74953f0e982002d84693fdf483e17f69e7407dc939c5ce5622fe",
        "1474f3206f1f35e099803a0f40b0cd209bdc8d787825095ef6cb23fd87ed0d05",
    ),
    "bnetflix": (
        "73c87cf0635ec734cc0726a5c644b904ff33e81ea51f1049db0e77b787ebad7c",
        "7f0a3e597c6f305f707f9ecd2b2aa523c576cdb17fdc5d902fc832ebea5163de",
        "af73990782fd2f146d96059855c4f3bbb6a7a7caefc417ff620a3ed1415a2395",
    ),
    "accidents": (
        "a76648cf00772c275b4277b21d858e235e3c6d3c5ef30beeb4958189b6bed21c",
        "fd3a80a0f411f157cf3772a057d26980bb166cb89b10cafb818a53f1ec30d46d",
        "df3f1b6c035bf3e306a7d7127320e479d2546ce14a5d6d3043e6be0925b8b414",
    ),
    "dna": (
        "bb8de0ca4b6ad9b610036b7a302962ebecd4b504354b14c02c7d0bee48d207d9",
        "4b0fc89cda5eaf5c75926e281afb6af99de194a546070d5b81b524ba251f4f3f",
        "fec3ae7b26804020a9c43c99828441c5e08bb76b23719368a74ad2b09af99100",
    ),
    "nips": (
        "4d744cb1f2c725405bff6ef6878df06eafbbc2a91f0510e0f3d8a508b05ec7bb",
        "b06acd8e6a701d63d4e58b5076c11c59bcd0343fb9b1fbb5997459d3e6b8ca96",
        "48711bdaffbd43aa439679785e19d9cc80c64a157fa84eadc5dce60ee4edf7bc",
    ),
}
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
_TEST_FRACTION, _LATTICE_TEST_ROWS = 0.1, 10_000


def genomes(path: str | Path | None = None, url: str | None = None, split: str = "auto") -> Dataset:
    """5,008 haplotypes of the 1000 Genomes Project at 805 SNPs (Yelmen et al. 2021). A fixed tenth is the test set.

    `path` is the file or its folder. Without it, the file is fetched once into the user's cache, from `url` if given.
    `split` is as in `from_file`.
    """
    (file,) = _files(_GENOMES, path, url)
    with zipfile.ZipFile(file) as archive, archive.open(_GENOME_TABLE) as table:
        rows = np.loadtxt(table, np.uint8, usecols=range(2, 807))
    return Dataset(rows, rows, "1000 Genomes, 805 SNPs", split=split).with_test(_TEST_FRACTION)


def silhouettes(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """Caltech 101 silhouettes in their published splits (Marlin et al. 2010). `path` and `url` are as for `genomes`."""
    (file,) = _files(_SILHOUETTES, path, url)
    rows = from_file(file, key="train_data", valid_key="val_data", test_key="test_data", image_shape=(28, 28))
    return dataclasses.replace(rows, description="Caltech 101 silhouettes")


def spikes(path: str | Path | None = None, url: str | None = None, split: str = "auto") -> Dataset:
    """50 neurons in 40,000 time bins (Maoz and Schneidman), split like `genomes`, with the same arguments."""
    (file,) = _files(_SPIKES, path, url)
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
    return _benchmark("baudio", path, url, "Audio")


def netflix(path: str | Path | None = None, url: str | None = None) -> Dataset:
    """Which films viewers liked, in the splits of Lowd and Davis (2010). `path` and `url` are as for `genomes`."""
    return _benchmark("bnetflix", path, url, "Netflix")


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
    (file,) = _files(_KUNITZ, path, url)
    data = from_file(file, row_weights=row_weights, split=split)
    return dataclasses.replace(data, description="; ".join(["Kunitz domains", *data.description.split("; ")[1:]]))


def lattice_proteins(
    path: str | Path | None = None, url: str | None = None, row_weights: str | None = None, split: str = "auto"
) -> Dataset:
    """46,265 sequences that fold on a 3 × 3 × 3 lattice (the same authors). The last 10,000 are the test set.

    `path`, `url`, `row_weights` and `split` are as for `kunitz`.
    """
    (file,) = _files(_LATTICE, path, url)
    whole = from_file(file, test_fraction=0, row_weights=row_weights, split=split)
    kept, held = np.split(np.arange(len(whole.train)), [-_LATTICE_TEST_ROWS])
    return dataclasses.replace(whole.moved("test", kept, held), description="Lattice proteins")


def _benchmark(name: str, path: str | Path | None, url: str | None, description: str) -> Dataset:
    checksums = dict(zip((f"{name}.{split}.data" for split in SPLITS), _BENCHMARKS[name], strict=True))
    train, valid, test = _files(_Source(name, f"{_DENSITY}/{name}", checksums), path, url)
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
