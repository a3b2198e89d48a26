"""Relatives, against a comparison of every pair of cells."""

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from rbmjax.data.similarity import families, neighbour_counts


def descendants(count, sites, values, founders, change):
    """Rows with copies, close relatives and distant ones."""
    generator = np.random.default_rng(0)
    rows = generator.choice(values, (founders, sites))[generator.integers(founders, size=count)]
    is_changed = generator.random(rows.shape) < change * generator.random((count, 1))
    return np.where(is_changed, generator.choice(values, rows.shape), rows)


LETTERS = np.arange(21, dtype=np.uint8)
CASES = {
    "many families, over several tiles": (descendants(2300, 53, LETTERS, 300, 0.4), 0.8),
    "one giant family": (descendants(2300, 40, LETTERS, 1, 0.3), 0.8),
    "more differences than a byte holds": (descendants(120, 900, LETTERS, 9, 0.4), 0.8),
    "spins": (descendants(200, 65, np.float32([-1, 1]), 9, 0.5), 0.9),
    "large codes, by columns": (np.asfortranarray(descendants(200, 5, np.int32([-7, 0, 256, 70_000]), 30, 0.5)), 0.8),
    "copies alone": (descendants(200, 10, LETTERS, 9, 0.2), 1.0),
    "one row": (np.zeros((1, 7), np.uint8), 0.8),
}


@pytest.mark.parametrize(("codes", "identity"), CASES.values(), ids=CASES)
def test_counts_and_families_are_those_of_all_pairs(codes, identity):
    agreements = np.array([(codes == row).sum(1) for row in codes])
    is_near = agreements * 10 >= round(identity * 10) * codes.shape[1]
    np.testing.assert_array_equal(neighbour_counts(codes, identity), is_near.sum(1))
    count, expected = connected_components(is_near)
    found = families(codes, identity)
    assert set(found) == set(range(count))
    np.testing.assert_array_equal(found[:, None] == found, expected[:, None] == expected)
