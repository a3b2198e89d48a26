import itertools

import numpy as np
import pytest

import rbmjax
from rbmjax.applications.couplings import RankedPairs, read_contacts
from rbmjax.diagnostics.small_models import random_model
from tests.unit_oracle import UnitOracle


def ising_rows(side, coupling, count, seed=0):
    """Independent chains of checkerboard heat baths on a torus."""
    generator, is_black = np.random.default_rng(seed), np.indices((side, side)).sum(0) % 2 == 0
    spins = generator.choice([-1, 1], (count, side, side))
    for sweep in range(200):
        field = coupling * sum(np.roll(spins, shift, axis) for shift in (1, -1) for axis in (1, 2))
        drawn = np.where(generator.random(spins.shape) < 1 / (1 + np.exp(-2 * field)), 1, -1)
        spins = np.where(is_black == sweep % 2, drawn, spins)
    return spins.reshape(count, -1)


def ising_bonds(side):
    site, bonds = np.arange(side**2).reshape(side, side), np.zeros((side**2, side**2), bool)
    for axis in (0, 1):
        bonds[site, np.roll(site, 1, axis)] = True
    return bonds | bonds.T


@pytest.mark.thorough
def test_an_ising_model_gives_back_its_bonds():
    rows, bonds = ising_rows(4, 0.3, 6000), ising_bonds(4)
    rbm = rbmjax.train(rows, 32, visible_units="spin", hidden_units="spin", sampler="pcd", updates=4000)
    found = rbmjax.couplings(rbm, rows)
    assert RankedPairs.of(np.asarray(found), 1).precision(bonds)[31] == 1
    assert found.couplings[bonds].mean() == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize(("visible", "hidden"), [("categorical", "drelu"), ("binary", "binary"), ("spin", "relu")])
def test_couplings_are_second_differences_of_the_oracle(visible, hidden):
    oracle = UnitOracle(rbm := random_model(visible, hidden, 2.0))
    every = oracle.all_rows()
    rows, weights = every[[1, 20, 33]], np.array([1, 2, 5])
    found = rbmjax.couplings(rbm, rows, row_weights=weights)
    options = [np.unique(column) for column in every.T[:3]]
    table = np.zeros((len(options[0]), len(options[2])))
    for (a, first), (b, second) in itertools.product(enumerate(options[0]), enumerate(options[2])):
        changed = rows.copy()
        changed[:, 0], changed[:, 2] = first, second
        table[a, b] = np.average(oracle.log_weights(changed), weights=weights)
    table += table.mean() - table.mean(0) - table.mean(1, keepdims=True)
    if visible == "categorical":
        np.testing.assert_allclose(found.couplings[:3, 5:9], table, atol=2e-3)
        assert found.norms[0, 2] == pytest.approx(np.linalg.norm(table), rel=1e-3)
    else:
        assert found.couplings[0, 2] == pytest.approx(4 * table[1, 1] / np.ptp(every) ** 2, abs=1e-3)
    assert np.array_equal(found.scores, found.scores.T) and not found.scores.diagonal().any()


def test_contacts_come_as_half_a_matrix_or_as_pairs(tmp_path):
    np.save(tmp_path / "half.npy", np.triu(bonds := ising_bonds(3)) * 7)
    np.savetxt(tmp_path / "pairs.txt", np.argwhere(np.triu(bonds)) + 1, "%d", header="i j")
    assert all(np.array_equal(read_contacts(tmp_path / name, 9), bonds) for name in ("half.npy", "pairs.txt"))
    with pytest.raises(rbmjax.InputError, match="a 5 × 5 matrix, or two columns"):
        read_contacts(tmp_path / "half.npy", 5)
