import functools
import hashlib
import http.server
import threading

import numpy as np
import pytest

import rbmjax
from experiments.settings.configs import options
from experiments.settings.data import build_data
from rbmjax.data import published
from tests.helpers import random_bits

SPLITS = {split: random_bits(seed, 9, 16) for seed, split in enumerate(("train", "valid", "test"))}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A stand-in for NLTCS, with its own checksums."""
    (served := tmp_path / "served").mkdir()
    for split, rows in SPLITS.items():
        np.savetxt(served / f"nltcs.{split}.data", rows, "%d", ",")
    names = published._SOURCES["nltcs"]["files"]
    sums = {name: hashlib.sha256((served / name).read_bytes()).hexdigest() for name in names}
    monkeypatch.setitem(published._SOURCES["nltcs"], "files", sums)
    monkeypatch.setenv("RBMJAX_DATA", str(tmp_path / "cache"))
    return served


@pytest.fixture
def url(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def is_whole(data):
    return all(np.array_equal(getattr(data, split), rows) for split, rows in SPLITS.items())


def test_a_set_is_fetched_once(folder, url):
    assert is_whole(rbmjax.data.nltcs(url=url))
    for file in folder.iterdir():
        file.unlink()
    assert is_whole(rbmjax.data.nltcs(url=url))


def test_a_path_names_the_folder_or_any_of_its_files(folder):
    assert all(is_whole(rbmjax.data.nltcs(path)) for path in (folder, *folder.iterdir()))


def test_wrong_and_missing_files_are_refused(folder, url):
    (folder / "nltcs.valid.data").write_text("0,1")
    for source in ({"path": folder}, {"url": url}):
        with pytest.raises(rbmjax.InputError, match=r"nltcs\.valid\.data fails"):
            rbmjax.data.nltcs(**source)
    with pytest.raises(rbmjax.InputError, match="There is no"):
        rbmjax.data.nltcs(folder / "elsewhere")
    with pytest.raises(rbmjax.InputError, match="Cannot download"):
        rbmjax.data.nltcs(url=f"{url}/elsewhere")


@pytest.mark.parametrize("name", ["mushrooms", "plants", "audio", "netflix", "accidents", "dna", "nips"])
def test_each_benchmark_is_a_named_option(folder, monkeypatch, name):
    names = published._SOURCES[name]["files"]
    for own, split in zip(names, SPLITS, strict=True):
        assert own.endswith(f"{name}.{split}.data")
        (folder / f"nltcs.{split}.data").rename(folder / own)
    sums = published._SOURCES["nltcs"]["files"].values()
    monkeypatch.setitem(published._SOURCES[name], "files", dict(zip(names, sums, strict=True)))
    assert is_whole(build_data(options("data")[name] | {"path": str(folder)}))
