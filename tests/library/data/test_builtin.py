import dataclasses
import functools
import gzip
import hashlib
import http.server
import threading

import numpy as np
import pytest

import rbmjax
from rbmjax.data import downloads


def test_mnist_is_whole():
    data = rbmjax.data.mnist()
    assert (data.train.shape, data.test.shape) == ((60_000, 784), (10_000, 784))
    assert (data.train.sum(), data.test.sum()) == (6_221_431, 1_052_359)
    assert (list(data.train_labels[:5]), list(data.test_labels[:5])) == ([5, 0, 4, 1, 9], [7, 2, 1, 0, 4])
    tuning = data.with_validation(0.1)
    assert (len(tuning.train), len(tuning.valid), len(tuning.valid_labels)) == (54_000, 6000, 6000)
    assert (tuning.train.sum(0) + tuning.valid.sum(0) == data.train.sum(0)).all()


def test_bars_and_stripes_has_the_published_best_likelihood():
    rows = rbmjax.data.bars_and_stripes(3).train
    counts = np.unique(rows, axis=0, return_counts=True)[1]
    assert (counts * np.log(counts / 16)).sum() == pytest.approx(-41.59, abs=0.005)
    assert all((image == image[0]).all() or (image.T[0] == image.T).all() for image in rows.reshape(16, 3, 3))


def test_the_shifting_bar_wraps_around():
    assert rbmjax.data.shifting_bar(4, 2).train.tolist() == [[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1], [1, 0, 0, 1]]


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server with a tiny stand-in for both image sets, all of whose pixels are 51."""
    served, checksums = tmp_path / "served", []
    served.mkdir()
    for name in downloads._FILES:
        content = bytes(16) + bytes([51]) * 784 * 20 if "images" in name else bytes(8) + bytes(range(20))
        (served / f"{name}.gz").write_bytes(gzip.compress(content))
        checksums.append(hashlib.sha256(content).hexdigest())
    server = http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for name in ("_MNIST", "_FASHION"):
        source = dataclasses.replace(
            getattr(downloads, name), url=f"http://127.0.0.1:{server.server_port}", checksums=checksums
        )
        monkeypatch.setattr(downloads, name, source)
    monkeypatch.setenv("RBMJAX_DATA", str(tmp_path / "cache"))
    yield served
    server.shutdown()
    server.server_close()


def test_a_download_is_cached_and_its_draw_is_fixed(mirror):
    first = rbmjax.data.mnist_stochastic()
    assert first.train.mean() == pytest.approx(0.2, abs=4.5 * 0.4 / np.sqrt(first.train.size))
    assert not np.array_equal(first.train, first.test) and "rbmjax's own" in first.description
    assert rbmjax.data.mnist_stochastic(url="http://127.0.0.1:9").fingerprint == first.fingerprint
    assert rbmjax.data.mnist_stochastic(path=mirror).fingerprint == first.fingerprint
    assert not rbmjax.data.fashion_mnist().train.any()


def test_download_failures_say_what_to_do(mirror, tmp_path):
    with pytest.raises(rbmjax.InputError, match=r"Put train-images-idx3-ubyte.gz.* in .*cache.*with path"):
        rbmjax.data.fashion_mnist(url="http://127.0.0.1:9")
    with pytest.raises(rbmjax.InputError, match="has no train-images"):
        rbmjax.data.fashion_mnist(path=tmp_path)
    (mirror / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(b"something else"))
    with pytest.raises(rbmjax.InputError, match="checksum"):
        rbmjax.data.fashion_mnist()
    assert not list((tmp_path / "cache" / "fashion_mnist").iterdir())
