"""Exact answers for incomplete rows, from every value of their unknown cells or every state of the hidden layer."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from rbmjax._core.numerics import contract
from rbmjax._core.random import next_key
from rbmjax._core.rows import known_cells
from rbmjax.model import RBM
from rbmjax.units.base import Choices, Units
from rbmjax.units.clamped import Clamped

# Work is counted in multiply-adds. A unit's draw, or its term of a free energy, costs about this many.
UNIT_WORK = 50
# The most fields that either sum holds at once, and how many a block of rows takes where it has the choice.
_MOST_CELLS, _BLOCK_CELLS = 2**24, 2**20
_FIELDS_PER_CALL = 2**18

# The numbers of some rows, and the same padded to a size that compiles nothing new.
Block = tuple[np.ndarray, np.ndarray]


class Solved(NamedTuple):
    """For the rows with these `numbers`: F of their known cells, their units' `means`, and `draws` of them."""

    numbers: np.ndarray
    free_energies: np.ndarray
    means: np.ndarray
    draws: np.ndarray


def exact_ways(rbm: RBM, known: np.ndarray, allowance: float, any_hidden: bool) -> tuple[np.ndarray, np.ndarray]:
    """Which rows to sum over their unknown cells, and which over the hidden layer.

    Each takes the cheaper way, if its work is within the `allowance`. One unknown cell always is, and with `any_hidden`
    so is every hidden layer that fits into memory.
    """
    states, unknown = rbm.hidden_units.count(rbm.hidden), (~known).sum(1)
    hidden_work = states * (2 * rbm.visible + UNIT_WORK) if states <= _MOST_CELLS // rbm.visible else math.inf
    by_cells = np.zeros(len(known), bool)
    if rbm.visible_units.is_discrete:
        fields = completions(rbm.visible_units.choices(rbm.visible), known) * rbm.hidden
        by_cells = (unknown == 1) | (fields <= min(_MOST_CELLS, allowance / UNIT_WORK, hidden_work / UNIT_WORK))
    has_hidden_way = hidden_work < (math.inf if any_hidden else allowance)
    return by_cells & (unknown > 0), ~by_cells & (unknown > 0) & has_hidden_way


def solved(
    rbm: RBM, rows: np.ndarray, ways: tuple[np.ndarray, np.ndarray], draws: int, generator: np.random.Generator
) -> Iterator[Solved]:
    """The rows that the `exact_ways` name, a block at a time."""
    for solve, is_own in zip((_over_cells, _over_hidden), ways, strict=True):
        if is_own.any():
            yield from solve(rbm, rows, np.flatnonzero(is_own), draws, generator)


def even_blocks(numbers: np.ndarray, size: int) -> list[Block]:
    return [(own, np.resize(own, size)) for own in np.split(numbers, range(size, len(numbers), size))]


def clamped_rows(units: Units, rows: np.ndarray) -> Clamped:
    return Clamped.of(units, units.with_placeholders(rows), known_cells(rows))


def completions(choices: Choices, known: np.ndarray) -> np.ndarray:
    """How many complete rows agree with each row, up to more than can ever be listed."""
    return np.round(np.exp2(np.minimum(np.einsum("rc,c->r", ~known, np.log2(choices.sizes)), 40)))


def _over_cells(
    rbm: RBM, rows: np.ndarray, numbers: np.ndarray, draws: int, generator: np.random.Generator
) -> Iterator[Solved]:
    units, known = rbm.visible_units, known_cells(rows[numbers])
    choices, unknown = units.choices(rbm.visible), (~known).sum(1)
    cells = completions(choices, known) * rbm.hidden + rbm.visible
    # With b as one more column of W, one sum gives both the hidden field and b·v.
    weights, start = np.column_stack([rbm.W, rbm.b]), np.append(rbm.c, np.float32(0))
    terms = weights[choices.units] * choices.features[:, None].astype(np.float32)
    for count in np.unique(unknown):
        places = np.flatnonzero(unknown == count)
        for block in np.split(places, np.flatnonzero(np.diff(np.cumsum(cells[places]) // _BLOCK_CELLS)) + 1):
            own, columns = rows[numbers[block]], np.nonzero(~known[block])[1].reshape(-1, count)
            features = np.nan_to_num(units.features(own))
            owners, picks, sums = _listed(choices.sizes, terms, columns, start + features @ weights)
            log_weights = sums[:, -1] + _log_partitions(rbm.hidden_units, sums[:, :-1])
            firsts = np.searchsorted(owners, np.arange(len(own)))
            peaks = np.maximum.reduceat(log_weights, firsts)
            masses = np.add.reduceat(shares := np.exp(log_weights - peaks[owners]), firsts)
            shares /= masses[owners]

            means = features.astype(np.float32)
            added = (shares[:, None] * choices.features[picks]).ravel()
            slots = (owners[:, None] * rbm.visible + choices.units[picks]).ravel()
            means += np.bincount(slots, added, means.size).reshape(means.shape)
            # Each row's shares add up to 1, so row r owns the stretch from r to r + 1 of their running sum.
            marks = np.arange(len(own)) + generator.random((draws, len(own)))
            chosen = np.clip(np.searchsorted(np.cumsum(shares), marks), firsts, np.append(firsts[1:], len(owners)) - 1)
            drawn = np.repeat(own[None], draws, axis=0)
            drawn[:, np.arange(len(own))[:, None], columns] = choices.cells[picks[chosen]]
            yield Solved(numbers[block], -peaks - np.log(masses), means, drawn)


def _listed(
    sizes: np.ndarray, terms: np.ndarray, columns: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every completion of rows with these unknown `columns`: its row, its choices, and `sums` plus their `terms`."""
    owners, picks, starts = np.arange(len(columns)), np.empty((len(columns), 0), int), np.cumsum(sizes) - sizes
    for column in columns.T:
        counts = sizes[column[owners]]
        parents = np.repeat(np.arange(len(owners)), counts)
        picked = np.arange(len(parents)) + (starts[column[owners]] - np.cumsum(counts) + counts)[parents]
        owners, picks, sums = owners[parents], np.column_stack([picks[parents], picked]), sums[parents]
        sums += terms[picked]
    return owners, picks, sums


def _log_partitions(units: Units, fields: np.ndarray) -> np.ndarray:
    """In calls of one shape."""
    room, parts = np.zeros((-(-_FIELDS_PER_CALL // fields.shape[1]), fields.shape[1]), np.float32), []
    for first in range(0, len(fields), len(room)):
        part = fields[first : first + len(room)]
        room[: len(part)] = part
        parts.append(np.array(_log_partition(units, room), np.float64)[: len(part)])
    return np.concatenate(parts)


@jax.jit
def _log_partition(units: Units, field: Array) -> Array:
    return units.log_partition(field)


def _over_hidden(
    rbm: RBM, rows: np.ndarray, numbers: np.ndarray, draws: int, generator: np.random.Generator
) -> Iterator[Solved]:
    # Every block finds the fields of all states again, so blocks are large.
    size = max(int(_MOST_CELLS / (rbm.hidden_units.count(rbm.hidden) + (draws + 1) * rbm.visible)), 1)
    for own, padded in even_blocks(numbers, min(size, len(numbers))):
        clamped, known = clamped_rows(rbm.visible_units, rows[padded]), known_cells(rows[padded])
        free_energies, means, drawn = map(np.asarray, _summed(next_key(generator), rbm, clamped, known, draws))
        yield Solved(own, free_energies[: len(own)], means[: len(own)], drawn[:, : len(own)])


@partial(jax.jit, static_argnames="draws")
def _summed(key: Array, rbm: RBM, clamped: Clamped, known: Array, draws: int) -> tuple[Array, Array, Array]:
    """From p(h | the known cells) for every h."""
    units, hidden = rbm.visible_units, rbm.hidden_units
    h = hidden.numbered(jnp.arange(hidden.count(rbm.hidden)), rbm.hidden)
    field = rbm.visible_field(h)
    evidence = contract(clamped.known * units.features(clamped.values), field, right_axis=1)
    log_p = evidence + contract(1.0 - known, units.column_log_partitions(field), right_axis=1) + contract(h, rbm.c)
    free_energies = (known * units.column_potentials(clamped.values)).sum(-1) - jax.nn.logsumexp(log_p, axis=-1)
    shares, (hidden_key, visible_key) = jax.nn.softmax(log_p), jax.random.split(key)
    picks = jax.vmap(lambda key, p: jax.random.choice(key, len(h), (draws,), p=p), out_axes=1)(
        jax.random.split(hidden_key, len(shares)), shares
    )
    drawn = units.rows(clamped.sample(visible_key, field[picks])) if draws else jnp.zeros((0, *known.shape))
    return free_energies, clamped.held(contract(shares, units.mean(field))), drawn
