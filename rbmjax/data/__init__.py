"""Data sets, and readers for your own files."""

from rbmjax.data.builtin import bars_and_stripes, mnist, shifting_bar
from rbmjax.data.clusters import clusters
from rbmjax.data.dataset import Dataset
from rbmjax.data.downloads import fashion_mnist, mnist_stochastic
from rbmjax.data.files import from_array, from_file
from rbmjax.data.published import (
    accidents,
    audio,
    dna,
    genomes,
    kunitz,
    lattice_proteins,
    mushrooms,
    netflix,
    nips,
    nltcs,
    plants,
    silhouettes,
    spikes,
)

__all__ = [
    "Dataset",
    "accidents",
    "audio",
    "bars_and_stripes",
    "clusters",
    "dna",
    "fashion_mnist",
    "from_array",
    "from_file",
    "genomes",
    "kunitz",
    "lattice_proteins",
    "mnist",
    "mnist_stochastic",
    "mushrooms",
    "netflix",
    "nips",
    "nltcs",
    "plants",
    "shifting_bar",
    "silhouettes",
    "spikes",
]
