"""A numeric column's density, draws and intervals."""

import numpy as np
import pytest

from rbmjax.schema.bins import Bins

_RANDOM = np.random.default_rng(0)
_IS_ZERO = _RANDOM.random(3000) < 0.7
COLUMNS = {
    "real": _RANDOM.normal(size=500),
    "tiny": _RANDOM.normal(size=7) * 1e-12,
    "counts": _RANDOM.poisson(3, 2000),
    "cents": np.where(_IS_ZERO, 0, _RANDOM.lognormal(1, 1, 3000).round(2)),
    "real with an atom": np.where(_IS_ZERO, 0, _RANDOM.normal(size=3000)),
    "grams": 25 * _RANDOM.integers(100, 250, 300),
    "doses": _RANDOM.choice([0.5, 1, 2.5, 10], 100),
    "float32": _RANDOM.normal(40, 5, 300).round(1).astype(np.float32),
    "timestamps": 1.7e9 + _RANDOM.integers(0, 5000, 400),
    "two clusters": np.r_[_RANDOM.normal(size=530), _RANDOM.normal(1000, size=470)],
    "constant": np.full(9, 2.5),
}


@pytest.fixture(params=COLUMNS)
def column(request):
    values = COLUMNS[request.param].astype(np.float64)
    return values, Bins.of(values)


def test_the_density_of_each_bin_integrates_to_one_and_reaches_beyond_the_range(column):
    values, bins = column
    if bins.step:
        places = np.round(values.min() / bins.step) + np.arange(-1_000_000, 1_000_000)
        points, widths = places * bins.step, bins.step
    else:
        outward = np.ptp(values) * np.geomspace(1e-9, 1e6, 5000)
        edges = np.unique(np.r_[bins.edges[0] - outward, bins.edges, bins.edges[-1] + outward])
        is_atom = np.diff(edges) < 1e-100
        points, widths = np.where(is_atom, edges[:-1], edges[:-1] + np.diff(edges) / 2), np.diff(edges) + is_atom
    masses = np.bincount(bins.encode(points), np.exp(bins.log_density(points)) * widths)
    np.testing.assert_allclose(masses, np.ones(bins.size), atol=1e-6)
    assert np.isfinite(bins.log_density(np.array([-1e30, 1e30]))).all()


def test_draws_keep_the_range_the_precision_the_atoms_and_the_mean(column):
    values, bins = column
    codes = np.tile(bins.encode(values), 20)
    draws = bins.draw(codes, np.random.default_rng(0))
    assert np.array_equal(bins.encode(draws), codes)
    assert values.min() - 1e-5 * bins.step <= draws.min() <= draws.max() <= values.max() + 1e-5 * bins.step
    if bins.step:
        np.testing.assert_allclose(draws / bins.step, np.round(draws / bins.step), rtol=1e-12)
    assert (draws == 0).mean() == (values == 0).mean()
    assert abs(draws.mean() - values.mean()) <= (0.03 if len(values) > 99 else 0.3) * values.std()
    assert len(bins.edges) <= 80


def test_the_step_is_found_and_a_void_stays_nearly_empty():
    steps = {name: Bins.of(values.astype(np.float64)).step for name, values in COLUMNS.items()}
    expected = {"counts": 1, "cents": 0.01, "grams": 25, "doses": 0.5, "float32": 0.1, "timestamps": 1, "constant": 0.1}
    assert {name: step for name, step in steps.items() if step} == expected
    bins = Bins.of(values := COLUMNS["two clusters"])
    draws = bins.draw(np.tile(bins.encode(values), 20), np.random.default_rng(0))
    assert (np.abs(draws - 500) < 490).mean() < 0.004
    bins = Bins.of(values := np.r_[np.arange(399) % 60 + 20, 9_999_999.0])
    assert (bins.draw(np.tile(bins.encode(values), 20), np.random.default_rng(0)) > 79).mean() < 0.005
    doses = Bins.of(COLUMNS["doses"])
    assert set(doses.draw(np.arange(4).repeat(50), np.random.default_rng(0))) == {0.5, 1, 2.5, 10}


@pytest.mark.parametrize("name", ["real", "counts", "cents", "real with an atom", "grams"])
def test_an_interval_holds_nine_tenths_and_the_prediction(name):
    bins = Bins.of(values := COLUMNS[name].astype(np.float64))
    shares = np.bincount(bins.encode(values)) / len(values)
    (mean,), (low,), (high,) = bins.predicted(shares[None])
    assert ((low <= values) & (values <= high)).mean() == pytest.approx(0.9, abs=0.025)
    assert low <= mean <= high and abs(mean - values.mean()) <= 0.03 * values.std() + bins.step / 2
