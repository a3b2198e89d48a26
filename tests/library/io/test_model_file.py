import pickle

import numpy as np
import pytest

import rbmjax
from tests.helpers import random_rbm, same_model

GOOD = {"W": np.ones((5, 3)), "b": np.zeros(5), "c": np.zeros(3)}


def test_a_round_trip_keeps_everything(tmp_path):
    model = rbmjax.SavedModel(random_rbm(0, 4), np.float32([0, 0.5, 0.25, 1]), (2, 2), ("é", "<script>", "=1+1", "d"))
    rbmjax.save_model(tmp_path / "model.npz", model)
    loaded = rbmjax.load_model(tmp_path)
    assert same_model(loaded.rbm, model.rbm) and (loaded.marginals == model.marginals).all()
    assert (loaded.image_shape, loaded.columns) == (model.image_shape, model.columns)
    assert np.load(tmp_path / "model.npz")["format_version"] == 3


def test_a_foreign_file_may_have_column_vectors_and_other_arrays(tmp_path):
    np.savez(tmp_path / "m.npz", W=GOOD["W"], b=np.ones((5, 1)), c=np.ones((1, 3), int), columns=np.array([{}]))
    assert rbmjax.load_model(tmp_path / "m.npz").rbm.b.shape == (5,)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"c": None}, "no array 'c'. It holds: W, b"),
        ({"b": np.zeros(4)}, "shapes disagree"),
        ({"W": np.ones((3, 5))}, "transposed"),
        ({"W": np.full((5, 3), np.nan)}, "W has 15 NaN"),
        ({"W": np.full((5, 3), "a")}, "real numbers"),
        ({"W": np.array([{}])}, "pickled objects"),
        ({"format_version": 2}, "no array 'hidden_units'"),
        ({"format_version": 3, "schema": "{}"}, "columns is damaged"),
        ({"format_version": 4}, "version 4.*Upgrade"),
    ],
)
def test_bad_arrays_are_named(tmp_path, changes, words):
    np.savez(tmp_path / "m.npz", **{name: x for name, x in (GOOD | changes).items() if x is not None})
    with pytest.raises(rbmjax.InputError, match=words):
        rbmjax.load_model(tmp_path / "m.npz")


def test_bad_files_are_named(tmp_path):
    path = tmp_path / "m.npz"
    np.savez(path, **GOOD)
    whole = path.read_bytes()
    flipped = whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]
    for content, words in (
        (pickle.dumps(GOOD), "pickle"),
        (whole[:-40], "truncated"),
        (flipped, "corrupt"),
        (b"", "empty"),
    ):
        path.write_bytes(content)
        with pytest.raises(rbmjax.InputError, match=words):
            rbmjax.load_model(path)
