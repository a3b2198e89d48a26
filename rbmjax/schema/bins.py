"""A column of numbers as a few bins, with a density inside each.

The model sees only a number's bin. A bin is made of pieces, and the density is flat on a piece, so p(x) is p(bin)
times the share of x's piece in that bin, over the piece's width. The outer bins also have a tail each.
"""

import dataclasses
import decimal
import functools
import itertools
from typing import Self

import numpy as np
from scipy.special import xlogy

_FEWEST_BINS, _MOST_BINS, _ROWS_PER_BIN = 4, 16, 30
# An atom is a value that ten rows share, and three times as many as either neighbour. It gets a bin of its own.
_ATOM_ROWS, _ATOM_CONTRAST, _MOST_ATOMS = 10, 3, 48
# In a very short or long column, those rows are no more and no less than these shares of it.
_ATOM_SHARES, _FEWEST_ATOM_ROWS = (0.0002, 0.05), 4
_NEW_SHARE, _LISTED_ROWS, _MOST_LISTED = 0.1, 3, 128
# A piece is cut again, at most so many times, where that gains its rows so many nats.
_CUT_DEPTH, _CUT_NATS = 3, 6
# A gap between values that is so many times the usual one may be cut at its ends.
_WIDE_GAP = 10
_MOST_DECIMALS, _LARGEST_EXACT = 9, 1e13
INTERVAL = 0.9


@dataclasses.dataclass(frozen=True)
class Bins:
    """Piece n runs from `edges[n]` to the next edge, belongs to the bin `codes[n]`, and held `counts[n]` rows.

    Every training value is a multiple of `step`, and stands for the cell of that width around it. Where values are not
    rounded, `step` is 0, and an atom is a point with a probability of its own.
    """

    edges: tuple[float, ...]
    codes: tuple[int, ...]
    counts: tuple[int, ...]
    step: float

    def __post_init__(self) -> None:
        self.__dict__.update({name: tuple(getattr(self, name)) for name in ("edges", "codes", "counts")})

    @classmethod
    def of(cls, numbers: np.ndarray) -> Self:
        """For these known training `numbers`."""
        values, counts = np.unique(numbers, return_counts=True)
        if step := _step_of(values):  # In steps, edges are exact.
            values, places = np.unique(np.round(values / step), return_inverse=True)
            counts = np.bincount(places, counts).astype(int)
        lows, highs = (values - 0.5, values + 0.5) if step else (values, _just_above(values))
        is_atom = _atoms(values, counts, bool(step))
        rest, rest_counts = values[~is_atom], counts[~is_atom]
        between = np.floor((rest[:-1] + rest[1:]) / 2) + 0.5 if step else (rest[:-1] + rest[1:]) / 2
        cuts = between[np.diff(_quantile_groups(rest_counts)) > 0]
        finer = _finer_cuts(np.r_[lows[0], between, _shores(rest, bool(step)), highs[-1]], rest, rest_counts, cuts)
        alone = is_atom | _on_a_list(values, counts, is_atom, bool(step))
        edges = np.unique(np.r_[lows[0], highs[-1], lows[alone], highs[alone], cuts, finer])
        pieces = np.searchsorted(edges, values, "right") - 1

        # Where every value is an atom, the gap above one belongs to it.
        groups = np.searchsorted(cuts if len(rest) else lows[1:], edges[:-1], "right")
        groups[pieces[is_atom]] = np.arange(is_atom.sum()) + (len(cuts) + 1 if len(rest) else 0)
        means = np.bincount(groups[pieces], counts * values) / np.bincount(groups[pieces], counts)
        ranks = np.argsort(np.argsort(means))
        held = np.bincount(pieces, counts, len(edges) - 1).astype(int)
        edges = np.round(edges * step, _decimals(step) + 1) if step else edges
        return cls(edges.tolist(), ranks[groups].tolist(), held.tolist(), step)

    @property
    def size(self) -> int:
        return max(self.codes) + 1

    @property
    def is_whole(self) -> bool:
        return self.step >= 1 and self.step % 1 == 0

    @property
    def names(self) -> tuple[str, ...]:
        """The range of each bin's training values."""
        held = np.flatnonzero(self.counts)
        lows = self._rounded(self._lefts + self.step / 2)
        highs = np.where(self._is_point, lows, self._rounded(self._rights - self.step / 2))
        pieces = (held[np.take(self.codes, held) == code] for code in range(self.size))
        return tuple(" to ".join(dict.fromkeys([f"{lows[own[0]]:g}", f"{highs[own[-1]]:g}"])) for own in pieces)

    @property
    def deviation(self) -> float:
        """The column's standard deviation, or 1 if it is constant."""
        return float(np.cov((self._lefts + self._rights) / 2, fweights=self.counts, ddof=0)) ** 0.5 or 1.0

    @property
    def neighbours(self) -> np.ndarray:
        """The bins in order, less the atoms that stand out, which may mean something else than the values nearby."""
        widths = self._rights - self._lefts
        densities = np.r_[0, self.counts / widths, 0]
        stands_out = densities[1:-1] >= _ATOM_CONTRAST * np.maximum(densities[:-2], densities[2:])
        is_atom = stands_out & (self._is_point | (widths < 1.5 * self.step))
        return np.unique(np.array(self.codes)[~is_atom & np.greater(self.counts, 0)])

    def encode(self, numbers: np.ndarray) -> np.ndarray:
        return np.take(self.codes, self._pieces_of(numbers))

    def log_density(self, numbers: np.ndarray) -> np.ndarray:
        """log p(x | its bin), per unit of the column. One more row is imagined in each bin, and in each tail."""
        codes, widths = np.array(self.codes), np.where(self._is_point, 0, self._rights - self._lefts)
        rows = self.counts + widths / np.maximum(np.bincount(codes, widths), np.finfo(float).tiny)[codes]
        totals = np.bincount(codes, rows) + np.bincount(codes[[0, -1]], minlength=self.size)
        pieces = self._pieces_of(numbers)
        beyond = np.maximum(self.edges[0] - numbers, numbers - self.edges[-1])
        is_inside = (numbers >= self.edges[0]) & (numbers < self.edges[-1])
        inside = np.log(rows / np.where(self._is_point, 1, widths))[pieces]
        return np.where(is_inside, inside, self._log_tail(np.maximum(beyond, 0))) - np.log(totals[codes[pieces]])

    def draw(self, codes: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """A number from each of these bins. None lies in a tail, or in a piece that held no row."""
        order = np.argsort(self.codes, kind="stable")
        ends, rows = np.cumsum(np.take(self.counts, order)), np.bincount(self.codes, self.counts).astype(int)
        pieces = order[
            np.searchsorted(ends, (np.cumsum(rows) - rows)[codes] + generator.integers(rows[codes]), "right")
        ]
        return self._rounded(self._within(pieces, generator.random(len(codes))))

    def predicted(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From (rows, bins): the mean, kept inside the interval that holds most nearly 90%, and that interval's ends.

        A rounded column cannot always leave 5% on a side. The other side then makes up for that.
        """
        shares = np.array(self.counts) / np.bincount(self.codes, self.counts)[list(self.codes)]
        masses = probabilities.astype(np.float64)[:, self.codes] * shares
        masses /= masses.sum(1, keepdims=True)
        low = self._edge_above(masses, np.full(len(masses), (1 - INTERVAL) / 2))
        high = self._edge_above(masses, self._mass_below(masses, low) + INTERVAL)
        low = self._edge_above(masses, self._mass_below(masses, high if self.step else _just_above(high)) - INTERVAL)
        low, high = self._rounded(low + self.step / 2), self._rounded(high - self.step / 2)
        mean = np.clip(masses @ (self._lefts + self._rights) / 2, low, high)
        return self._nearest_held(mean), low, high

    @functools.cached_property
    def _lefts(self) -> np.ndarray:
        return np.array(self.edges[:-1])

    @functools.cached_property
    def _rights(self) -> np.ndarray:
        return np.array(self.edges[1:])

    @functools.cached_property
    def _is_point(self) -> np.ndarray:
        return self._rights <= _just_above(self._lefts)

    def _pieces_of(self, numbers: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._lefts[1:], numbers, "right")

    def _within(self, pieces: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return self._lefts[pieces] + shares * np.where(self._is_point, 0, self._rights - self._lefts)[pieces]

    def _rounded(self, numbers: np.ndarray) -> np.ndarray:
        if not self.step:
            return numbers
        return np.round(np.round(numbers / self.step) * self.step, _decimals(self.step)) + 0.0

    def _nearest_held(self, numbers: np.ndarray) -> np.ndarray:
        """Between the atoms of a column that has nothing else, no value is a possible one."""
        held = np.flatnonzero(self.counts)
        lows = self._lefts[held] + self.step / 2
        highs = np.where(self._is_point[held], lows, self._rights[held] - self.step / 2)
        nearest = np.searchsorted((highs[:-1] + lows[1:]) / 2, numbers)
        return self._rounded(np.clip(numbers, lows[nearest], highs[nearest]))

    def _mass_below(self, masses: np.ndarray, limits: np.ndarray) -> np.ndarray:
        inside = np.clip(limits[:, None], self._lefts, self._rights) - self._lefts
        return (masses * inside / (self._rights - self._lefts)).sum(1)

    def _edge_above(self, masses: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """For each row, the edge between two cells that has most nearly this share of its mass below it."""
        totals, rows, shares = masses.cumsum(1), np.arange(len(masses)), np.clip(shares, 1e-9, 1 - 1e-9)
        pieces = (totals < shares[:, None]).sum(1)
        quantiles = self._within(pieces, 1 - (totals[rows, pieces] - shares) / masses[rows, pieces])
        return (np.floor(quantiles / self.step) + 0.5) * self.step if self.step else quantiles

    def _log_tail(self, distances: np.ndarray) -> np.ndarray:
        """(1 + d / scale)⁻² of a tail lies beyond d, so one outlier cannot swamp a mean. Each cell is flat."""
        scale = max((self.edges[-1] - self.edges[0]) / _MOST_BINS, self.step)
        near = scale + (np.floor(distances / self.step) * self.step if self.step else distances)
        far = near + self.step
        return np.log(near + far) + 2 * (np.log(scale) - np.log(near) - np.log(far))


def _just_above(values: np.ndarray) -> np.ndarray:
    return values + 1e-15 * np.maximum(np.abs(values), 1e-200)


def _decimals(step: float) -> int:
    return max(0, -int(decimal.Decimal(repr(step)).normalize().as_tuple().exponent))


def _step_of(values: np.ndarray) -> float:
    """The largest decimal number that all `values` are multiples of, or 0 if they were not rounded."""
    with np.errstate(over="ignore"):
        was_single = (values.astype(np.float32) == values).all() and (values % 1).any()
    for decimals in range(_MOST_DECIMALS + 1):
        scaled = values * 10**decimals
        if np.abs(scaled).max() > (1e6 if was_single else _LARGEST_EXACT if decimals else 2**52):
            break
        if np.allclose(np.round(scaled), scaled, rtol=1e-7 if was_single else 1e-15, atol=0):
            # A few values share a factor by chance.
            factor = np.gcd.reduce(np.round(scaled).astype(np.int64)) if len(values) > 2 else 1
            return int(factor) / 10**decimals
    return 0.0


def _atoms(values: np.ndarray, counts: np.ndarray, is_rounded: bool) -> np.ndarray:
    """Which values get a bin of their own: all of a few, and else those that stand out or would fill one."""
    rows = counts.sum()
    if len(values) <= max(min(_MOST_BINS, rows / _FEWEST_ATOM_ROWS), 1):
        return np.ones(len(values), bool)
    enough = max(np.clip(_ATOM_ROWS, *np.multiply(rows, _ATOM_SHARES)), _FEWEST_ATOM_ROWS)
    is_atom = _stand_out(values, counts, is_rounded) & (counts >= enough) | (counts >= rows / _bin_count(rows))
    return _commonest(counts * is_atom, _MOST_ATOMS)


def _on_a_list(values: np.ndarray, counts: np.ndarray, is_atom: np.ndarray, is_rounded: bool) -> np.ndarray:
    """Which other values get a piece of their own. That is for columns such as prices, where new values are rare."""
    rest = counts * ~is_atom
    is_list = np.count_nonzero(rest == 1) <= _NEW_SHARE * rest.sum()
    return _commonest(rest * is_list * (rest >= _LISTED_ROWS) * _stand_out(values, counts, is_rounded), _MOST_LISTED)


def _stand_out(values: np.ndarray, counts: np.ndarray, is_rounded: bool) -> np.ndarray:
    is_adjacent = (np.diff(values) == 1) & is_rounded
    return counts >= _ATOM_CONTRAST * np.maximum(
        np.r_[0, counts[:-1] * is_adjacent], np.r_[counts[1:] * is_adjacent, 0]
    )


def _commonest(counts: np.ndarray, most: int) -> np.ndarray:
    return (counts > 0) & (np.argsort(np.argsort(-counts, kind="stable")) < most)


def _bin_count(rows: int) -> int:
    return int(np.clip(rows // _ROWS_PER_BIN, _FEWEST_BINS, _MOST_BINS))


def _quantile_groups(counts: np.ndarray) -> np.ndarray:
    """For values in order, a bin each, so that the bins hold equally many rows."""
    return (counts.cumsum() - counts / 2) * _bin_count(counts.sum()) // max(counts.sum(), 1)


def _shores(values: np.ndarray, is_rounded: bool) -> np.ndarray:
    """The edges at both ends of each wide gap, so that an outlier does not spread its neighbours' rows over it."""
    if not len(gaps := np.diff(values)):
        return gaps
    is_wide, margin = gaps > _WIDE_GAP * np.median(gaps), np.median(gaps) / 2
    margin = np.floor(margin) + 0.5 if is_rounded else margin
    return np.r_[values[:-1][is_wide] + margin, values[1:][is_wide] - margin]


def _finer_cuts(edges: np.ndarray, values: np.ndarray, counts: np.ndarray, cuts: np.ndarray) -> list[float]:
    """Those of the `edges` at which the density of the `values` changes within a bin, as in a long tail."""
    edges, found = np.unique(edges), []
    below = np.r_[0, counts.cumsum()][np.searchsorted(values, edges)]

    def log_likelihood(first: int | np.ndarray, last: int | np.ndarray) -> np.ndarray:
        rows = below[last] - below[first]
        return xlogy(rows, rows / np.maximum(edges[last] - edges[first], 1e-200))

    def cut(first: int, last: int, depth: int) -> None:
        if depth and len(inner := np.arange(first + 1, last)):
            gains = log_likelihood(first, inner) + log_likelihood(inner, last) - log_likelihood(first, last)
            if gains.max() > _CUT_NATS:
                found.append(edges[best := inner[gains.argmax()]])
                cut(first, best, depth - 1)
                cut(best, last, depth - 1)

    ends = np.unique(np.r_[0, np.searchsorted(edges, cuts), len(edges) - 1])
    for first, last in itertools.pairwise(ends):
        cut(first, last, _CUT_DEPTH)
    return found
