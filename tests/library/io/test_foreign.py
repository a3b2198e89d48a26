"""Files laid out as other libraries write them, against the energies that those libraries define."""

import itertools

import h5py
import numpy as np
import pytest
import scipy.io
from scipy.special import logsumexp

import rbmjax
from tests.helpers import ROOT
from tests.unit_oracle import HALF_LINE, HALF_WEIGHTS

GENERATOR = np.random.default_rng(0)
W, B, C = (GENERATOR.normal(size=shape) for shape in ((4, 3), 4, 3))
BITS = np.array(list(itertools.product((0, 1), repeat=4)))


def write_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def write_mat_73(path, arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update({name: np.atleast_2d(array).T for name, array in arrays.items()})
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


@pytest.mark.parametrize(
    "arrays",
    [
        {"vishid": W, "visbiases": B, "hidbiases": C},
        {"components_": W.T, "intercept_visible_": B, "intercept_hidden_": C},
        {"W": W.T, "vbias": B, "hbias": C},
        {"weights": W, "visible_bias": B, "hidden_bias": C},
    ],
    ids=lambda arrays: next(iter(arrays)),
)
@pytest.mark.parametrize(
    "write", [lambda path, arrays: np.savez(path, **arrays), scipy.io.savemat, write_mat_73], ids=["npz", "mat", "7.3"]
)
def test_the_usual_names(tmp_path, arrays, write):
    write(path := tmp_path / "model.npz", arrays)
    rbm = rbmjax.load_model(path).rbm
    np.testing.assert_allclose(-rbm.free_energy(BITS), BITS @ B + np.logaddexp(0, C + BITS @ W).sum(1), rtol=1e-5)


def test_ambiguous_arrays_name_the_setting_that_settles_them(tmp_path, command):
    np.savez("square.npz", W=W[:3], vbias=B[:3], hbias=C)
    assert "weight_axes=hidden_visible" in command("evaluate", "model=square.npz", "data=none").refusal()
    assert command("evaluate", "model=square.npz", "data=none", "weight_axes=hidden_visible", "out=out").summary()
    np.testing.assert_allclose(rbmjax.load_model("square.npz", weight_axes="hidden_visible").rbm.W, W[:3].T, rtol=1e-6)
    np.savez("deep.npz", vishid=W, visbiases=B, hidrecbiases=C, hidpen=W.T, hidgenbiases=C, penrecbiases=B)
    with pytest.raises(rbmjax.InputError, match=r"2 model\(s\): vishid, hidpen\. Name one with model_key"):
        rbmjax.load_model("deep.npz")
    assert rbmjax.load_model("deep.npz", model_key="hidpen").rbm.hidden == 4


def rbms_file(path, kind, weights, b):
    arrays = {"weight_matrix": weights, "vbias": b, "hbias": C}
    updates = {f"update_{n}/params/{name}": n / 10 * array for n in (9, 10) for name, array in arrays.items()}
    write_hdf5(path, updates | {"model_type": kind})
    with h5py.File(path, "a") as file:  # rbms links each array under its older name too.
        for name in updates:
            file[name.replace("params/", "")] = file[name]
    return path


def test_rbms_archives(tmp_path):
    weights, b = GENERATOR.normal(size=(2, 21, 3)), GENERATOR.normal(size=(2, 21))
    path = rbms_file(tmp_path / "potts.h5", "PBRBM", weights, b)
    with pytest.warns(rbmjax.DataWarning, match=r"2 models \(update_9, update_10\)\. This is the last; model_key"):
        rbm = rbmjax.load_model(path).rbm
    expected = b[0, 0] + b[1, 2] + np.logaddexp(0, C + weights[0, 0] + weights[1, 2]).sum()
    np.testing.assert_allclose(rbmjax.log_probability(rbm, ["-C"], log_z=0), [expected], rtol=1e-5)
    np.testing.assert_allclose(rbmjax.load_model(path, model_key=9).rbm.c, 0.9 * C, rtol=1e-5)
    assert rbmjax.load_model(rbms_file(tmp_path / "i.h5", "IIRBM", W, B), model_key=9).rbm.hidden_units.name == "spin"
    with pytest.raises(rbmjax.InputError, match="may be: update_9, update_10"):
        rbmjax.load_model(path, model_key=3)
    with pytest.raises(rbmjax.InputError, match="model_type is BGRBM"):
        rbmjax.load_model(rbms_file(tmp_path / "g.h5", "BGRBM", W, B))


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
@pytest.mark.parametrize("names", [("update_1/weight_matrix", "update_1/vbias", "update_1/hbias"), ("W", "b", "c")])
def test_the_axes_of_a_potts_model_are_never_guessed(tmp_path, order, names):
    weights, b = GENERATOR.normal(size=(2, 5, 3)), GENERATOR.normal(size=(2, 5))
    arrays = weights.transpose(order), b.transpose([axis for axis in order if axis != 2]), C
    path = write_hdf5(tmp_path / "potts.h5", dict(zip(names, arrays, strict=True)))
    axes = "_".join(["sites", "values", "hidden"][axis] for axis in order)
    with pytest.raises(rbmjax.InputError, match=f"weight_axes='{axes}' for 2 sites of 5 values"):
        rbmjax.load_model(path)
    expected = b[0, 4] + b[1, 2] + np.logaddexp(0, C + weights[0, 4] + weights[1, 2]).sum()
    found = rbmjax.log_probability(rbmjax.load_model(path, weight_axes=axes).rbm, [[4, 2]], log_z=0)
    np.testing.assert_allclose(found, [expected], rtol=1e-5)


def test_files_with_known_figures(command):
    model = f"model={ROOT}/tests/library/io/potts_values_first.h5"
    assert "weight_axes=values_sites_hidden for 8 sites of 3" in command("evaluate", model, "data=none").refusal()
    summary = command("evaluate", model, "data=none", "weight_axes=values_sites_hidden", "out=out").summary()
    assert summary["log_z"] == pytest.approx(8.3906, abs=1e-4)
    rbm = rbmjax.load_model(ROOT / "tests/library/io/julia_nsrelu.h5").rbm
    assert rbmjax.log_probability(rbm, np.ones((1, 4))) == pytest.approx([-2.6592], abs=1e-4)


def julia_potential(name, parameters, x):
    if name in ("Gaussian", "ReLU"):
        return np.where((x > 0) | (name == "Gaussian"), abs(parameters[1]) * x**2 / 2 - parameters[0] * x, np.inf)
    if name == "dReLU":
        return np.where(
            x > 0, abs(parameters[2]) * x**2 / 2 - parameters[0] * x, abs(parameters[3]) * x**2 / 2 - parameters[1] * x
        )
    theta, gamma, delta, xi = np.insert(parameters, 1, 1) if name == "nsReLU" else parameters
    factor = (1 + abs(xi)) / (1 + np.maximum(2 * xi * np.sign(x), 0))
    return abs(gamma) * factor * x**2 / 2 - theta * x - delta * factor * abs(x)


@pytest.mark.parametrize(("name", "count"), [("Gaussian", 2), ("ReLU", 2), ("dReLU", 4), ("xReLU", 4), ("nsReLU", 3)])
def test_julia_files_with_standardised_potts_units(tmp_path, name, count):
    generator = np.random.default_rng(1)
    weights, theta, offset, scale = 0.3 * generator.normal(size=(3, 2, 4)), *generator.uniform(0.5, 1, (3, 2, 4))
    hidden = generator.uniform(0.8, 1.2, (3, count)) * generator.choice([-1, 1], (3, count))
    arrays = {"weights": weights, "visible_par": theta[..., None], "hidden_par": hidden, "rbm_type": "StandardizedRBM"}
    arrays |= {"offset_v": offset, "scale_v": scale, "offset_h": C, "scale_h": np.full(3, 2.0)}
    path = write_hdf5(tmp_path / "m.h5", arrays | {"visible_type": "Potts", "hidden_type": name})
    v, x, measure = np.eye(4)[[3, 1]], np.append(-HALF_LINE, HALF_LINE), np.append(HALF_WEIGHTS, HALF_WEIGHTS)
    inputs = (weights * (v - offset) / scale).sum((1, 2))
    terms = [inputs[j] * (x - C[j]) / 2 - julia_potential(name, hidden[j], x) for j in range(3)]
    expected = (theta * v).sum() + logsumexp(terms, 1, measure).sum()
    # Offsets leave a constant that depends on no state.
    constant = (weights * offset / scale).sum((1, 2)) @ C / 2
    found = rbmjax.log_probability(rbmjax.load_model(path).rbm, [[3, 1]], log_z=0)
    np.testing.assert_allclose(found + constant, [expected], rtol=1e-4)


def test_julia_files_that_misstate_their_hidden_layer(tmp_path):
    arrays = {"weights": W.T, "visible_par": B[:, None], "visible_type": "Binary", "hidden_type": "Binary"}
    with pytest.warns(rbmjax.DataWarning, match="read as Binary; hidden_type"):
        rbm = rbmjax.load_model(write_hdf5(tmp_path / "a.h5", arrays | {"hidden_par": C[:, None]})).rbm
    np.testing.assert_allclose(rbm.W, W, rtol=1e-6)
    path = write_hdf5(tmp_path / "b.h5", arrays | {"hidden_par": np.ones((3, 2))})
    with pytest.raises(rbmjax.InputError, match="hidden_type: Gaussian or ReLU"):
        rbmjax.load_model(path)
    assert rbmjax.load_model(path, hidden_type="relu").rbm.hidden_units.name == "relu"
    with pytest.raises(rbmjax.InputError, match="hidden layer is Softplus"):
        rbmjax.load_model(
            write_hdf5(tmp_path / "c.h5", arrays | {"hidden_par": np.ones((3, 3)), "hidden_type": "Softplus"})
        )
