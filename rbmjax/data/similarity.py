"""Which rows agree at a given share of their sites. Every pair is compared, 64 sites at a time, as packed bits.

With missing cells, the share is of the sites that both rows know. Those must be at least half of the sites that each
one knows, or else a fragment would agree with many families by chance, and join them.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike
from scipy import sparse

from rbmjax._core.progress import progress_bar
from rbmjax._core.rows import has_gaps, known_cells, row_blocks

# Pairs are compared in squares of this many rows. With the sites at a time, that fixes the compiled program's shape.
_TILE, _SITES = 1024, 64


def neighbour_counts(codes: np.ndarray, identity: float) -> np.ndarray:
    """For each row, how many rows agree with it at the share `identity` of the sites or more, itself included."""
    packed, inverse = _distinct(codes)
    copies = np.bincount(inverse).astype(np.int32)
    counts = copies.copy()
    for rows, columns, is_near in _near_pairs(packed, codes, identity):
        counts[rows] += np.einsum("rc,c->r", is_near, copies[columns])
        counts[columns] += np.einsum("rc,r->c", is_near, copies[rows])
    return counts[inverse]


def families(codes: np.ndarray, identity: float) -> np.ndarray:
    """Each row's family, numbered from 0. Rows that agree at the share `identity` of the sites are in one family."""
    packed, inverse = _distinct(codes)
    labels = np.arange(len(packed), dtype=np.int32)
    links: list[np.ndarray] = []

    def is_one_family(rows: slice, columns: slice) -> bool:
        return np.ptp(np.r_[labels[rows], labels[columns]]) == 0

    for rows, columns, is_near in _near_pairs(packed, codes, identity, is_one_family):
        left, right = labels[rows], labels[columns]
        first, second = np.divmod(np.flatnonzero(is_near & (left[:, None] != right)), len(right))
        links.append(np.stack([left[first], right[second]]))
        # Joining costs time for every row, so it waits for many links. Then they go, which bounds the memory.
        if len(links) > _TILE or sum(link.size for link in links) > len(labels):
            labels, links = _joined(labels, links), []
    return (_joined(labels, links) if links else labels)[inverse]


def _joined(labels: np.ndarray, links: list[np.ndarray]) -> np.ndarray:
    ends = np.hstack(links)
    graph = sparse.coo_array((np.ones(ends.shape[1], bool), ends), (labels.max() + 1,) * 2)
    return sparse.csgraph.connected_components(graph, directed=False)[1][labels]


def _distinct(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows as (rows, groups of sites, bits of a code, 32-bit words), and each row's place among them.

    If any cell is missing, the first bit says which are known.
    """
    known = known_cells(codes) if has_gaps(codes) else None
    if codes.dtype.kind != "u":
        codes = np.searchsorted(values := np.unique(codes), codes)
        codes = (codes if known is None else 2 * codes + known).astype(np.min_scalar_type(2 * len(values)))
    bits = range(max(1, int(codes.max()).bit_length()))

    def planes(block: np.ndarray) -> np.ndarray:
        groups = np.pad(block, ((0, 0), (0, -block.shape[1] % _SITES))).reshape(len(block), -1, _SITES)
        return np.stack([np.packbits(groups & (1 << bit), axis=-1) for bit in bits], axis=2)

    packed = np.concatenate([planes(np.ascontiguousarray(block)) for block in row_blocks(codes)])
    whole_rows = packed.reshape(len(packed), -1).view(f"V{packed[0].size}").ravel()
    _, firsts, inverse = np.unique(whole_rows, return_index=True, return_inverse=True)
    return packed[firsts].view(np.uint32), inverse


def _near_pairs(
    packed: np.ndarray, codes: np.ndarray, identity: float, is_settled: Callable[[slice, slice], bool] | None = None
) -> Iterator[tuple[np.ndarray, slice, np.ndarray]]:
    """Each near pair once, in blocks: some rows, a stretch of later ones, and which of those pairs are near."""
    sites, is_masked = codes.shape[1], has_gaps(codes)
    most = int(_most_differences(sites, identity))
    if most == 0 and not is_masked:
        return
    stretches = [slice(start, start + _TILE) for start in range(0, len(packed), _TILE)]
    tiles = [[jnp.asarray(group) for group in _tile(packed[stretch])] for stretch in stretches]
    pairs = itertools.combinations_with_replacement(zip(stretches, tiles, strict=True), 2)
    none = jnp.zeros((_TILE, _TILE), np.min_scalar_type(most + _SITES + 1))
    bar = progress_bar("Finding relatives", True, pairs, total=math.comb(len(tiles) + 1, 2), delay=2)
    for (rows, left), (columns, right) in bar:
        if is_settled and is_settled(rows, columns):
            continue
        differences = none
        for groups in zip(left, right, strict=True):
            differences = _with_differences(differences, most + 1, *groups, is_masked)
            is_near = np.asarray(differences)[: len(packed[rows]), : len(packed[columns])] <= most
            if not is_near.any():
                break
        else:
            is_near = np.triu(is_near, 1) if rows == columns else is_near
            if is_masked:
                _keep_near(is_near, np.asarray(differences), packed[rows, :, 0], packed[columns, :, 0], sites, identity)
            found = np.flatnonzero(is_near.any(1))
            yield rows.start + found, columns, is_near[found]


def _most_differences(sites: ArrayLike, identity: float) -> np.ndarray:
    return sites - np.ceil(np.multiply(identity, sites) - 1e-9)


def _keep_near(
    is_near: np.ndarray, differences: np.ndarray, left: np.ndarray, right: np.ndarray, sites: int, identity: float
) -> None:
    """Judge the near pairs again that have a missing cell. `left` and `right` are the rows' known sites, as bits."""
    left_count, right_count = (np.bitwise_count(known).sum((1, 2)) for known in (left, right))
    first, second = np.nonzero(is_near & ((left_count < sites)[:, None] | (right_count < sites)))
    shared = np.bitwise_count(left[first] & right[second]).sum((1, 2))
    is_enough = 2 * shared >= np.maximum(left_count[first], right_count[second])
    is_near[first, second] = is_enough & (differences[first, second] <= _most_differences(shared, identity))


def _tile(packed: np.ndarray) -> np.ndarray:
    """With the rows last, where the processor takes several at once."""
    return np.pad(np.moveaxis(packed, 0, -1), [(0, 0)] * 3 + [(0, _TILE - len(packed))])


@functools.partial(jax.jit, static_argnames="is_masked")
def _with_differences(total: Array, cap: Array, left: Array, right: Array, is_masked: bool) -> Array:
    """`total`, up to `cap`, plus the sites of a group at which each pair differs. XLA shares it among the cores."""
    by_bit = [first[:, :, None] ^ second[:, None, :] for first, second in zip(left, right, strict=True)]
    differs = functools.reduce(jnp.bitwise_or, by_bit)
    if is_masked:
        differs &= left[0][:, :, None] & right[0][:, None, :]
    return jnp.minimum(total, cap) + sum(jnp.bitwise_count(word).astype(total.dtype) for word in differs)
